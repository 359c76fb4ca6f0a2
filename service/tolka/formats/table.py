"""Every format. A new one is a module with a reader, and a row here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Protocol

from tolka.formats.limits import FileSize
from tolka.formats.office.package import Package
from tolka.formats.template import Edit, Part, Reader, Template, then

if TYPE_CHECKING:
    from tolka.formats.locales.removal import Spans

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
    remove: Callable[[str, "Spans"], Iterable[Edit]] = lambda source, spans: ()


class Container(Protocol):
    """An open file that is not text: a zip archive or a PDF."""

    def measure(self) -> FileSize: ...

    def write(self, parts: Mapping[str, str]) -> bytes: ...


@dataclass(frozen=True)
class PackageFormat:
    """One whose file is a `Container`."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[[Any, Template], Mapping[str, Part]]  # gives each part that has text
    open: Callable[[bytes], Container] = Package


def _lazy(function: str) -> Callable[..., Any]:
    """A function of this package, imported when it is called: few runs need many formats."""
    return lambda *arguments: resolve_name(f"tolka.formats.{function}")(*arguments)


def _xml_file(name: str, extensions: tuple[str, ...], read: Reader, **more: Any) -> Format:
    def reader(source: str, template: Template) -> Part:
        return then(read(source, template), _lazy("markup.xml:declaring_unicode"))

    charset = _lazy("markup.xml:declared_charset")
    return Format(name, extensions, reader, "<", declared_charset=charset, **more)


FORMATS = (
    Format("txt", (".txt",), _lazy("txt:read_file"), ""),
    Format(
        "markdown",
        (".md", ".markdown"),
        _lazy("markup.markdown:read"),
        "<|*_[`{",
        sent_as_text=True,
    ),
    Format("mdx", (".mdx",), _lazy("markup.markdown:read_mdx"), "<|*_[`{"),
    Format(
        "html",
        (".html", ".htm"),
        _lazy("markup.html:read_page"),
        "<",
        sent_as_text=True,
        declared_charset=_lazy("markup.html:declared_charset"),
        keeps_encoding=True,
    ),
    Format("xml", (), _lazy("markup.xml:read"), "<", sent_as_text=True),
    Format("srt", (".srt",), _lazy("subtitles.srt:read_srt"), "<"),
    Format("vtt", (".vtt",), _lazy("subtitles.srt:read_vtt"), "<"),
    Format("ass", (".ass", ".ssa"), _lazy("subtitles.ass:read"), "{\\"),
    Format(
        "po",
        (".po", ".pot"),
        _lazy("locales.po:read"),
        "<",
        declared_charset=_lazy("locales.po:declared_charset"),
        kind="bilingual",
        carry_over=_lazy("locales.po_merge:carry_over"),
        remove=_lazy("locales.removal:from_po"),
    ),
    Format(
        "json",
        (".json",),
        _lazy("locales.json:read"),
        "<,",
        kind="keyed",
        remove=_lazy("locales.removal:from_json"),
    ),
    Format(
        "arb",
        (".arb",),
        _lazy("locales.arb:read"),
        "<,",
        kind="keyed",
        remove=_lazy("locales.removal:from_json"),
    ),
    Format(
        "yaml",
        (".yml", ".yaml"),
        _lazy("locales.yaml:read"),
        "<,",
        kind="keyed",
        remove=_lazy("locales.removal:from_yaml"),
    ),
    Format(
        "properties",
        (".properties",),
        _lazy("locales.properties:read"),
        "<",
        kind="keyed",
        remove=_lazy("locales.properties:remove"),
    ),
    Format(
        "strings",
        (".strings",),
        _lazy("locales.apple.strings:read"),
        "<;",
        kind="keyed",
        remove=_lazy("locales.apple.strings:remove"),
    ),
    Format(
        "xcstrings",
        (".xcstrings",),
        _lazy("locales.apple.xcstrings:read"),
        "<,",
        kind="multilingual",
        carry_over=_lazy("locales.apple.xcstrings:carry_over"),
    ),
    _xml_file(
        "stringsdict", (".stringsdict",), _lazy("locales.apple.stringsdict:read"), kind="keyed"
    ),
    _xml_file(
        "xliff",
        (".xlf", ".xliff"),
        _lazy("locales.xliff:read"),
        kind="bilingual",
        carry_over=_lazy("locales.xliff:carry_over"),
        remove=_lazy("locales.removal:from_xml"),
    ),
    _xml_file(
        "xml_file",
        (".xml",),
        _lazy("locales.xml_file:read"),
        kind="keyed",
        carry_over=_lazy("locales.xliff:carry_over"),
        remove=_lazy("locales.removal:from_xml"),
    ),
)

PACKAGE_FORMATS = (
    PackageFormat("docx", (".docx", ".docm", ".dotx"), _lazy("office.docx:read")),
    PackageFormat("pptx", (".pptx", ".pptm", ".potx", ".ppsx"), _lazy("office.pptx:read")),
    PackageFormat("xlsx", (".xlsx", ".xltx"), _lazy("office.workbook:read")),
    PackageFormat(
        "opendocument", (".odt", ".ott", ".odp", ".otp"), _lazy("office.opendocument:read")
    ),
    PackageFormat("epub", (".epub",), _lazy("office.epub:read")),
    PackageFormat("pdf", (".pdf",), _lazy("pdf:read"), _lazy("pdf.document:open_pdf")),
)
