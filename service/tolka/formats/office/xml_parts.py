"""Reads the XML parts of a package, and follows the relationships between them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

from tolka.errors import TolkaError
from tolka.formats.document import Passage
from tolka.formats.limits import check_size
from tolka.formats.markup.tags import escape
from tolka.formats.office.package import Package, damaged
from tolka.formats.syntax.xml_tree import Element, XmlStream, parse
from tolka.formats.template import Part, Template, Translations
from tolka.text.words import has_letters


class XmlPart(XmlStream):
    def __init__(self, package: Package, name: str) -> None:
        self.name, source = name, package.text(name)
        try:
            super().__init__(source, "none", name[-100:])
        except TolkaError as error:
            if error.code != "bad_document":
                raise
            raise damaged(error.message.removesuffix(".")) from None

    def rewritten(self, source: str) -> "XmlPart":
        """With edits inside its root, which keep it well-formed."""
        part = copy(self)
        part.source = source
        return part


def read_tree(package: Package, name: str) -> Element:
    """A small part, such as a manifest. Nothing that its DOCTYPE names is fetched or expanded."""
    source = package.text(name)
    check_size(len(source), what=name[-100:])
    try:
        return parse(source)
    except TolkaError:
        raise damaged(f"{name[-100:]} is not well-formed XML") from None


@dataclass(frozen=True)
class Relationship:
    """How a part of a DOCX, PPTX or XLSX refers to another. Their names are not fixed."""

    id: str
    kind: str  # the end of its type, such as `footer`, which is the same in strict documents
    target: str  # a part's name


def relationships(package: Package, name: str) -> list[Relationship]:
    """From a part, or from "" for the package, to the parts that exist in the package."""
    folder, file = posixpath.split(name)
    listing = posixpath.join(folder, "_rels", f"{file}.rels")
    found = []
    for each in XmlPart(package, listing).find("Relationship") if listing in package else ():
        target = package.resolve(folder, each.get("Target"))
        if each.get("TargetMode") != "External" and target in package:
            kind = each.get("Type").rpartition("/")[2]
            found.append(Relationship(each.get("Id"), kind, package.stored_name(target)))
    return found


def relationship_id(element: Element) -> str:
    """Its `r:id`, whatever the prefix."""
    return next((value for name, _, value in element.attributes() if name.endswith(":id")), "")


def main_part(package: Package, root: str, kind: str) -> XmlPart:
    """`root` is the name of its first element, and `kind` what the message calls such a file."""
    for each in relationships(package, ""):
        if each.kind == "officeDocument" and (part := XmlPart(package, each.target)).root == root:
            return part
    raise damaged(f"it holds no {kind}")


def stated_title(package: Package, name: str) -> str:
    """In a part with the document's properties. Nothing else needs that, so it may be damaged."""
    with suppress(TolkaError):
        return next((each.text.strip() for each in XmlPart(package, name).find("title")), "")
    return ""


def descendants(element: Element, *names: str) -> Iterator[Element]:
    """The outermost elements with these names, below this one."""
    for child in element.children():
        if child.name in names:
            yield child
        else:
            yield from descendants(child, *names)


def read_plain(text: str, template: Template) -> Part:
    """Text with no markup in it, written so that it fits an element or an attribute."""
    if not has_letters(text):
        return _quote(text)
    index = template.add(Passage(text))

    def render(translations: Translations) -> str:
        translated = translations[index].text
        return _quote(translated if translated.strip() else text)

    return render


def _quote(text: str) -> str:
    return re.sub("[\"'\t\n\r]", lambda match: f"&#{ord(match[0])};", escape(text))
