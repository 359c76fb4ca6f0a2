"""Every format. A new one is a module with a reader, and a row here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tolka.formats import txt
from tolka.formats.locales import (
    arb,
    json,
    po,
    po_merge,
    properties,
    removal,
    xliff,
    xml_file,
    yaml,
)
from tolka.formats.locales.apple import strings, stringsdict, xcstrings
from tolka.formats.markup import html, markdown, xml
from tolka.formats.office import docx, epub, opendocument, pptx, workbook
from tolka.formats.office.package import Package
from tolka.formats.subtitles import ass, srt
from tolka.formats.template import Edit, Part, Reader, Template, then

# What a file holds, which says how it serves as a memory or as training data.
Kind = Literal[
    "document",
    "keyed",  # one language's strings, which pair with those of a translation by key
    "bilingual",  # each source beside its translation
    "multilingual",  # the same for many languages, so that its units depend on the target
]


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    read: Reader
    markup_signs: str  # the characters that may begin a piece of markup
    sent_as_text: bool = False  # a request may give its name as `format`
    declared_charset: Callable[[bytes], str | None] = lambda _: None
    keeps_encoding: bool = False  # a page's server may state it; other formats change to UTF-8
    kind: Kind = "document"
    # In a file with translations: from a unit as the translated file spells it, the same in the
    # source file, and the language, gives the one that `--update` writes.
    carry_over: Callable[[str, str, str], str] = lambda old, new, language: old
    # Gives the edits that take the units with these spans out of a file, for `--omit-key`.
    remove: Callable[[str, removal.Spans], Iterable[Edit]] = lambda source, spans: ()


@dataclass(frozen=True)
class PackageFormat:
    """One whose file is a zip archive."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[[Package, Template], Mapping[str, Part]]  # gives each part that has text


def _xml_file(name: str, extensions: tuple[str, ...], read: Reader, **more: Any) -> Format:
    def reader(source: str, template: Template) -> Part:
        return then(read(source, template), xml.declaring_unicode)

    return Format(name, extensions, reader, "<", declared_charset=xml.declared_charset, **more)


FORMATS = (
    Format("txt", (".txt",), txt.read_file, ""),
    Format("markdown", (".md", ".markdown"), markdown.read, "<|*_[`{", sent_as_text=True),
    Format("mdx", (".mdx",), markdown.read_mdx, "<|*_[`{"),
    Format(
        "html",
        (".html", ".htm"),
        html.read_page,
        "<",
        sent_as_text=True,
        declared_charset=html.declared_charset,
        keeps_encoding=True,
    ),
    Format("xml", (), xml.read, "<", sent_as_text=True),
    Format("srt", (".srt",), srt.read_srt, "<"),
    Format("vtt", (".vtt",), srt.read_vtt, "<"),
    Format("ass", (".ass", ".ssa"), ass.read, "{\\"),
    Format(
        "po",
        (".po", ".pot"),
        po.read,
        "<",
        declared_charset=po.declared_charset,
        kind="bilingual",
        carry_over=po_merge.carry_over,
        remove=removal.from_po,
    ),
    Format("json", (".json",), json.read, "<,", kind="keyed", remove=removal.from_json),
    Format("arb", (".arb",), arb.read, "<,", kind="keyed", remove=removal.from_json),
    Format("yaml", (".yml", ".yaml"), yaml.read, "<,", kind="keyed", remove=removal.from_yaml),
    Format(
        "properties", (".properties",), properties.read, "<", kind="keyed", remove=properties.remove
    ),
    Format("strings", (".strings",), strings.read, "<;", kind="keyed", remove=strings.remove),
    Format(
        "xcstrings",
        (".xcstrings",),
        xcstrings.read,
        "<,",
        kind="multilingual",
        carry_over=xcstrings.carry_over,
    ),
    _xml_file("stringsdict", (".stringsdict",), stringsdict.read, kind="keyed"),
    _xml_file(
        "xliff",
        (".xlf", ".xliff"),
        xliff.read,
        kind="bilingual",
        carry_over=xliff.carry_over,
        remove=removal.from_xml,
    ),
    _xml_file(
        "xml_file",
        (".xml",),
        xml_file.read,
        kind="keyed",
        carry_over=xliff.carry_over,
        remove=removal.from_xml,
    ),
)

PACKAGE_FORMATS = (
    PackageFormat("docx", (".docx", ".docm", ".dotx"), docx.read),
    PackageFormat("pptx", (".pptx", ".pptm", ".potx", ".ppsx"), pptx.read),
    PackageFormat("xlsx", (".xlsx", ".xltx"), workbook.read),
    PackageFormat("opendocument", (".odt", ".ott", ".odp", ".otp"), opendocument.read),
    PackageFormat("epub", (".epub",), epub.read),
)
