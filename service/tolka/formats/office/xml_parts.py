"""The XML of one part. Only one paragraph at a time is made into a tree, which bounds memory."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from tolka.formats.document import Passage
from tolka.formats.limits import MAX_PARAGRAPH_TOKENS, check_depth, check_size
from tolka.formats.markup.tags import escape
from tolka.formats.office.package import Package
from tolka.formats.office.refusals import damaged
from tolka.formats.syntax.xml_tree import Element, build_tree
from tolka.formats.template import Part, Template, Translations
from tolka.text.words import has_letters

# These rely on the source being well-formed.
_NO_TAG = r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>"
_REST_OF_TAG = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>"""
_TOKEN = re.compile(rf"[^<]++|{_NO_TAG}|<{_REST_OF_TAG}", re.DOTALL)
_CHUNK = 1 << 20


class XmlPart:
    """A part that is well-formed and has no DOCTYPE, and so no entity to expand or to fetch."""

    def __init__(self, package: Package, name: str) -> None:
        self.name = name
        self.source = package.text(name)
        self.root_tag = _check(self.source, name[-100:])  # with its prefix
        self.root = self.root_tag.rpartition(":")[2]

    def find(self, *names: str, tags: tuple[str, ...] = ()) -> Iterator[Element]:
        """The outermost elements with these names, in order, whatever their prefix.

        An element in `tags` comes as its start tag alone, and the search goes on inside it.
        """
        wanted = "|".join(map(re.escape, (*names, *tags)))
        start_tag = rf"<(?:[^\s/>:!?]++:)?({wanted})(?=[\s/>]){_REST_OF_TAG}"
        pattern, position = re.compile(f"{_NO_TAG}|{start_tag}", re.DOTALL), 0
        while match := pattern.search(self.source, position):
            position = match.end()
            if match[1] in tags:
                yield Element(self.source, match[0], *match.span())
            elif match[1]:
                element = build_tree(self.source, self._tokens(match.start()), match.start())
                position = element.end
                yield element

    def _tokens(self, start: int) -> Iterator[str]:
        """Of the element that starts there."""
        depth = 0
        for count, match in enumerate(_TOKEN.finditer(self.source, start)):
            yield (raw := match[0])
            if raw[0] == "<" and raw[1] not in "!?" and raw[-2] != "/":
                depth += -1 if raw[1] == "/" else 1
            if not depth:
                return
            check_size(count, MAX_PARAGRAPH_TOKENS, "A paragraph's list of tags")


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


def _check(source: str, name: str) -> str:
    """Returns the name of the root."""
    root, depth = "", 0

    def on_start(tag: str, attributes: object) -> None:
        nonlocal root, depth
        root, depth = root or tag, depth + 1
        check_depth(depth)

    def on_end(tag: str) -> None:
        nonlocal depth
        depth -= 1

    def on_doctype(*_: object) -> None:
        raise damaged(f"{name} has a DOCTYPE, which documents do not use")

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.StartDoctypeDeclHandler = on_doctype
    try:
        for start in range(0, len(source), _CHUNK):
            parser.Parse(source[start : start + _CHUNK].encode(errors="surrogatepass"))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise damaged(f"{name} is not well-formed XML ({error})") from None
    return root
