"""The XML of one part."""

import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.document import Passage
from tolka.formats.markup.tags import escape
from tolka.formats.office.package import Package, damaged
from tolka.formats.syntax.xml_tree import Element, XmlStream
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
