"""EPUB 2 and 3: the pages are read as HTML, and the title and contents as plain text."""

import posixpath
import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.limits import MAX_BOOK_SIZE, check_size
from tolka.formats.markup import html
from tolka.formats.markup.page_language import PageLanguage
from tolka.formats.markup.tags import STYLE, TagReader, escape
from tolka.formats.office.drawing import attribute_edits
from tolka.formats.office.package import Package, damaged
from tolka.formats.office.xml_parts import descendants, read_plain, read_tree
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit, Part, Template, fill, join, splice

_PAGE_TYPES = ("application/xhtml+xml", "text/html")
_BOOK_TYPE = "application/oebps-package+xml"
_CONTENTS_TYPE = "application/x-dtbncx+xml"
# These only scramble a font with the book's identifier, which stays the same.
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
# HTML has no end tag for these, so `<br></br>` would be read as two things.
_VOID_PAIR = re.compile(
    r"(<(area|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)\b[^<>]*+)(?<!/)>\s*+</\2\s*+>"
)
_SVG_TEXT = re.compile(r"<(?:svg:)?text[\s>]")
_PAGE_LIST = re.compile(
    r"""(<nav\s(?>[^<>]*?type=["']page-list["'])(?:[^<]++|<(?!/?nav\b))*+</nav>)"""
)


def read(package: Package, template: Template) -> dict[str, Part]:
    _check_no_drm(package)
    container = read_tree(package, "META-INF/container.xml")
    # A book may have several renditions, which may share pages.
    pending = [
        (_resolve(package, "", each.get("full-path")), _BOOK_TYPE)
        for each in descendants(container, "rootfile")
        if each.get("media-type") == _BOOK_TYPE
    ]
    if not pending:
        raise damaged("it holds no book")
    language = PageLanguage(template.target_lang)
    parts: dict[str, Part] = {}
    size = 0
    for name, kind in pending:  # each rendition appends its pages
        if name.lower() in parts:
            continue
        template.place = posixpath.basename(name)
        source = package.text(name)
        check_size(size := size + len(source), MAX_BOOK_SIZE, "The book's markup")
        if kind in _PAGE_TYPES:
            with template.reading_section():
                parts[name.lower()] = _read_page(source, template)
            continue
        root = read_tree(package, name)
        read_edits = _book_edits if kind == _BOOK_TYPE else _contents_edits
        parts[name.lower()] = splice(source, read_edits(root, language, template))
        pending += _items(root, posixpath.dirname(name), package)
    return parts


def _items(book: Element, folder: str, package: Package) -> Iterator[tuple[str, str]]:
    """The name and the media type of each part with text, in the order of reading."""
    order = {each.get("idref"): n for n, each in enumerate(descendants(book, "itemref"))}
    for item in sorted(descendants(book, "item"), key=lambda each: order.get(each.get("id"), -1)):
        name, kind = _resolve(package, folder, item.get("href")), item.get("media-type")
        if name in package and kind in (*_PAGE_TYPES, _CONTENTS_TYPE):
            yield name, kind


def _read_page(source: str, template: Template) -> Part:
    """A list of the printed pages' numbers is kept: `xi` and `mix` are no words."""
    reader = TagReader(template)
    if _SVG_TEXT.search(source):
        template.warn("untranslated", "Text in an SVG picture is left as it is.")
    pieces = enumerate(_PAGE_LIST.split(_VOID_PAIR.sub(r"\1/>", source)))
    return join(
        piece if index % 2 else html.read_flow(piece, template, reader).styled(STYLE)
        for index, piece in pieces
    )


def _book_edits(book: Element, language: PageLanguage, template: Template) -> Iterator[Edit]:
    yield _language_edit(book, language)
    for element in descendants(book, "title", "description"):
        yield _language_edit(element, language)
        first = len(template.passages)
        yield *element.inner_span, _read_text(element, template)
        if element.name == "title":
            template.offer_title(first)
    for element in list(descendants(book, "language"))[:1]:  # the first is the main one
        yield *element.inner_span, language.tag if element.close else ""
    for spine in book.children("spine"):
        old = spine.get("page-progression-direction")
        if book.get("version").startswith("3") and "rtl" in (old, language.direction):
            new = language.direction or "default"
            yield *spine.open_span, with_attribute(spine.open, "page-progression-direction", new)
    for reference in descendants(book, "reference"):
        yield from attribute_edits(reference, ("title",), template)


def _contents_edits(ncx: Element, language: PageLanguage, template: Template) -> Iterator[Edit]:
    yield _language_edit(ncx, language)
    for section in ncx.children("docTitle", "navMap", "navList"):
        for label in descendants(section, "text"):
            yield *label.inner_span, _read_text(label, template)


def _read_text(element: Element, template: Template) -> Part:
    """Shops and calibre keep HTML in a description."""
    first, source = len(template.passages), element.inner
    if not all(isinstance(each, str) for each in element.content):
        return source
    if not re.search(r"</\w+>", element.text):
        new = read_plain(" ".join(element.text.split()), template)
        return template.unless_unchanged(first, source, new)
    body = html.read(element.text, template)
    return template.unless_unchanged(first, source, lambda each: escape(fill(body, each)))


def _language_edit(element: Element, language: PageLanguage) -> Edit:
    tag = element.open
    return *element.open_span, (
        with_attribute(tag, "xml:lang", language.tag) if element.get("xml:lang") else tag
    )


def _check_no_drm(package: Package) -> None:
    if "META-INF/encryption.xml" not in package:
        return
    for data in descendants(read_tree(package, "META-INF/encryption.xml"), "EncryptedData"):
        methods = data.children("EncryptionMethod")
        if not any(each.get("Algorithm") in _FONT_OBFUSCATION for each in methods):
            raise TolkaError(
                "The book is encrypted with DRM, so its text cannot be read. Ask its publisher "
                "for a copy without DRM.",
                "bad_document",
            )


def _resolve(package: Package, folder: str, url: str) -> str:
    return package.resolve(folder, url.partition("#")[0])
