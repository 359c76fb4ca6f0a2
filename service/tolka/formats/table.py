"""Every format. A new one is a module with a reader, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tolka.formats import txt
from tolka.formats.entries import po_entries, xcstrings_entries, xliff_entries
from tolka.formats.entries.entry import Catalogue
from tolka.formats.locales import arb, json, po, properties, xliff, xml_file, yaml
from tolka.formats.locales.apple import strings, stringsdict, xcstrings
from tolka.formats.markup import html, markdown, xml
from tolka.formats.office import docx, epub, opendocument, pptx, workbook
from tolka.formats.office.document import PackageReader
from tolka.formats.subtitles import ass, srt
from tolka.formats.template import Reader


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    read: Reader
    markup_signs: str  # the characters that may begin a piece of markup
    sent_as_text: bool = False  # a request may give its name as `format`
    declared_charset: Callable[[bytes], str | None] = lambda _: None
    keeps_encoding: bool = False  # a page's server may state it; other formats change to UTF-8
    keyed: bool = False  # it holds one language's strings, so a translation pairs with it by key
    catalogue: Catalogue | None = None  # for --update, if a file holds sources and translations


@dataclass(frozen=True)
class PackageFormat:
    """One whose file is a zip archive."""

    name: str
    extensions: tuple[str, ...]
    read: PackageReader


def _xml_file(name: str, extensions: tuple[str, ...], read: Reader, **more: Any) -> Format:
    return Format(name, extensions, read, "<", declared_charset=xml.declared_charset, **more)


FORMATS = (
    Format("txt", (".txt",), txt.read_file, ""),
    Format("markdown", (".md", ".markdown"), markdown.read, "<|*_[`{", sent_as_text=True),
    Format("mdx", (".mdx",), markdown.read_mdx, "<|*_[`{"),
    Format(
        "html",
        (".html", ".htm"),
        html.read,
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
        catalogue=po_entries.CATALOGUE,
    ),
    Format("json", (".json",), json.read, "<,", keyed=True),
    Format("arb", (".arb",), arb.read, "<,", keyed=True),
    Format("yaml", (".yml", ".yaml"), yaml.read, "<,", keyed=True),
    Format("properties", (".properties",), properties.read, "<", keyed=True),
    Format("strings", (".strings",), strings.read, "<;", keyed=True),
    Format(
        "xcstrings", (".xcstrings",), xcstrings.read, "<,", catalogue=xcstrings_entries.CATALOGUE
    ),
    _xml_file("stringsdict", (".stringsdict",), stringsdict.read, keyed=True),
    _xml_file("xliff", (".xlf", ".xliff"), xliff.read, catalogue=xliff_entries.CATALOGUE),
    _xml_file("xml_file", (".xml",), xml_file.read, keyed=True, catalogue=xliff_entries.CATALOGUE),
)

PACKAGE_FORMATS = (
    PackageFormat("docx", (".docx", ".docm", ".dotx"), docx.read),
    PackageFormat("pptx", (".pptx", ".pptm", ".potx", ".ppsx"), pptx.read),
    PackageFormat("xlsx", (".xlsx", ".xltx"), workbook.read),
    PackageFormat("opendocument", (".odt", ".ott", ".odp", ".otp"), opendocument.read),
    PackageFormat("epub", (".epub",), epub.read),
)
