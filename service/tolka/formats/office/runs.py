"""A paragraph of runs: pieces of text that each carry their whole formatting.

Runs are a flat list, which editors cut at arbitrary points, but placement works on nested elements.
So the commonest formatting becomes the plain text, and each stretch that differs an element:

    [The ][lar](bold)[ge](bold)[ house]    is read as    The <bold>large</bold> house

The translation comes back as nested nodes, which are flattened into runs again.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from tolka.formats.inline.flow import split_passages
from tolka.formats.inline.nodes import Break, Element, Fold, Kept, Mark, Node, Text, literal
from tolka.formats.inline.run import Run, Style
from tolka.formats.limits import check_depth
from tolka.formats.markup import tags
from tolka.formats.office.code import may_be_code, warn_of_code
from tolka.formats.template import Part, Template, Translations, fill, join
from tolka.text.words import has_letters

_PUNCTUATION = re.compile(r"""[\s.,;:!?'"‘’“”„«»()/…–—-]*""")
_ORDINAL = re.compile(r"(?:st|nd|rd|th|e|er|re|ère|ème)\s*")
_BLANK = re.compile(r"\s{3,}")
_MAX_NESTED_RANGES = 20  # a heading gathers a bookmark for each table of contents ever made
_MAY_BE_EMPTY = ""  # placement may leave an element with this name without words
_RARE = 4  # formatting is not the plain text's if another is this many times as common


@dataclass(frozen=True)
class RunFormat:
    open: str  # the XML before a run's text
    close: str
    appearance: str = ""  # equal for runs that look the same; the shorter, the plainer
    is_raised: bool = False  # or lowered, as in m² and H₂O
    is_hidden: bool = False
    is_link: bool = False  # on a slide; elsewhere a link is a `Container`
    is_fixed_width: bool = False


@dataclass(frozen=True)
class TextRun:
    text: str  # as a reader sees it
    format: RunFormat
    xml: str = ""  # if the source has more than text in a run for it, as for a soft hyphen


@dataclass(frozen=True)
class Container:
    """XML around some of the runs, such as a link."""

    open: Part
    items: Sequence["Item"]
    close: Part
    needs_words: bool = True  # a link does, and a bookmark does not


@dataclass(frozen=True)
class RangeEdge:
    """An end of a bookmark or a comment's range. The other may be in another paragraph."""

    part: Part
    id: str
    is_start: bool


@dataclass(frozen=True)
class LineBreak:
    """It ends the sentence, unless the next line plainly continues it."""

    part: str


# The part of a `Kept`, `Mark` or `Break` is XML that may stand between two runs.
Item = TextRun | Container | RangeEdge | LineBreak | Kept | Mark | Break


@dataclass(frozen=True, kw_only=True)
class _Text(Text):
    format: RunFormat | None  # None if `raw` is a whole run


@dataclass(frozen=True)
class _Blank(Kept):
    """Formatted spaces, such as an underlined gap in a form."""

    format: RunFormat


@dataclass(frozen=True)
class _Element(Element):
    format: RunFormat  # of the translated text directly inside it


def with_code_kept(items: Sequence[Item], template: Template) -> list[Item]:
    """A paragraph's items, with its text in a fixed-width font kept, unless that is sentences."""
    runs = list(_text_runs(items))
    text = "".join(run.text for run in runs if run.format.is_fixed_width)
    if not may_be_code(text):
        return list(items)
    if not has_text(run for run in runs if not run.format.is_fixed_width):
        warn_of_code(text, template)  # within a sentence it is plainly code
    return list(_fixed_width_kept(items))


def _fixed_width_kept(items: Sequence[Item]) -> Iterator[Item]:
    for is_code, group in groupby(
        items, lambda i: isinstance(i, TextRun) and i.format.is_fixed_width
    ):
        stretch = list(group)
        if is_code and any(run.text.strip() for run in _text_runs(stretch)):
            runs = list(_text_runs(stretch))
            text = "".join(run.text for run in runs)
            # The model must see that the code is a word of its own.
            yield from [TextRun(" ", runs[0].format)] * text.startswith(" ")
            if text.startswith(" "):
                runs[0] = replace(runs[0], text=runs[0].text[1:])
            if text.endswith(" "):
                runs[-1] = replace(runs[-1], text=runs[-1].text[:-1])
            yield Kept(as_xml(run for run in runs if run.text or run.xml))
            yield from [TextRun(" ", runs[-1].format)] * text.endswith(" ")
            continue
        for item in stretch:
            yield (
                replace(item, items=list(_fixed_width_kept(item.items)))
                if isinstance(item, Container)
                else item
            )


def has_text(items: Iterable[Item]) -> bool:
    return any(has_letters(run.text) for run in _text_runs(items))


def read_runs(
    items: Sequence[Item], template: Template, escape: Callable[[str], str] = tags.escape
) -> Part:
    """The XML of a paragraph's content."""
    root = _NodeBuilder(template, escape).element(Container("", items, ""))
    pieces = [
        (piece, Run(piece.nodes, template, _show) if piece.is_passage else None)
        for piece in split_passages([root], separates_items=False)
    ]

    def render(translations: Translations) -> str:
        flat: list[tuple[RunFormat | None, Part]] = []
        for (nodes, parent, _), run in pieces:
            new = run.translated_nodes(translations, Style(escape)) if run else []
            flat += _flatten(new or nodes, parent.format if isinstance(parent, _Element) else None)
        written = []
        for format, group in groupby((each for each in flat if each[1]), lambda each: each[0]):
            text = "".join(fill(part, translations) for _, part in group)
            written.append(format.open + text + format.close if format else text)
        return "".join(written)

    return render


def as_xml(items: Iterable[Item]) -> Part:
    """The XML of these items, untranslated."""
    parts: list[Part] = []
    for item in items:
        if isinstance(item, Container):
            parts += item.open, as_xml(item.items), item.close
        elif isinstance(item, TextRun):
            parts.append(item.xml or item.format.open + tags.escape(item.text) + item.format.close)
        else:
            parts.append(item.part)
    return join(parts)


def _flatten(
    nodes: Iterable[Node], outer: RunFormat | None
) -> Iterator[tuple[RunFormat | None, Part]]:
    """Each text with its format, and the XML between runs with None. New text gets `outer`."""
    for node in nodes:
        if isinstance(node, Element):
            yield None, node.open
            yield from _flatten(node.children, node.format if isinstance(node, _Element) else outer)
            yield None, node.close
        elif isinstance(node, _Text):
            yield node.format, node.raw
        elif isinstance(node, Text):
            yield None if isinstance(node, Fold) else outer, node.raw
        else:
            yield node.format if isinstance(node, _Blank) else None, node.part


def _show(nodes: Sequence[Node]) -> Part:
    """Their text, with `[…]` in place of XML."""
    return join(part if format else "[…]" for format, part in _flatten(nodes, None) if part)


class _NodeBuilder:
    def __init__(self, template: Template, escape: Callable[[str], str]) -> None:
        self._template = template
        self._escape = escape

    def element(self, container: Container, depth: int = 0) -> Node:
        check_depth(depth)
        opening, closing = container.open, container.close
        items = _with_ranges(_with_ordinals(container.items))
        plain = _plain_format(items)
        if plain is None:  # no text, so nothing to translate
            xml = join([opening, as_xml(items), closing])
            if any(isinstance(item, Break | LineBreak) for item in items):
                return Break(xml)
            return Mark(xml) if all(isinstance(item, Mark) for item in items) else Kept(xml)
        nodes = list(self._nodes(items, plain, depth))
        self._template.count_copies(plain.open, sum(not isinstance(n, Text) for n in nodes))
        name = "a" if container.needs_words else _MAY_BE_EMPTY
        return _Element(name, opening, nodes, closing, plain)

    def _nodes(self, items: Sequence[Item], plain: RunFormat, depth: int) -> Iterator[Node]:
        formats = _stretch_formats(items, plain)
        for _, group in groupby(range(len(items)), lambda index: formats[index].appearance):
            indexes = list(group)
            nodes = [node for index in indexes for node in self._read(items, index, plain, depth)]
            format = formats[indexes[0]]
            if format.appearance == plain.appearance:
                yield from nodes
                continue
            # Spaces at its edges stay outside, so that a raised "2 " still counts as a note sign.
            inner = [n for n, node in enumerate(nodes) if not _is_space(node)] or [0]
            start, end = inner[0], inner[-1] + 1
            self._template.count_copies(format.open, sum(not isinstance(n, Text) for n in nodes))
            name = "sup" if format.is_raised else "a" if format.is_link else _MAY_BE_EMPTY
            yield from nodes[:start]
            yield _Element(name, "", nodes[start:end], "", format)
            yield from nodes[end:]

    def _read(self, items: Sequence[Item], index: int, plain: RunFormat, depth: int) -> list[Node]:
        item = items[index]
        if isinstance(item, TextRun):
            if item.xml:
                return [_Text(item.xml, item.text, format=None)]
            if _BLANK.fullmatch(item.text) and item.format.appearance != plain.appearance:
                return [_Blank(self._escape(item.text), item.format)]
            pieces = (node.plain for node in literal(item.text) if isinstance(node, Text))
            return [_Text(self._escape(piece), piece, format=item.format) for piece in pieces]
        if isinstance(item, Container):
            return [self.element(item, depth + 1)]
        if isinstance(item, LineBreak):
            return [Fold(item.part) if _continues_sentence(items, index) else Break(item.part)]
        return [Mark(item.part) if isinstance(item, RangeEdge) else item]


def _is_space(node: Node) -> bool:
    return isinstance(node, Text) and node.plain.isspace()


def _text_runs(items: Iterable[Item]) -> Iterator[TextRun]:
    for item in items:
        if isinstance(item, Container):
            yield from _text_runs(item.items)
        elif isinstance(item, TextRun):
            yield item


def _plain_format(items: Sequence[Item]) -> RunFormat | None:
    """For the words that belong to no stretch: the plainest formatting that is common."""
    runs = [item for item in items if isinstance(item, TextRun)] or list(_text_runs(items))
    lengths: Counter[str] = Counter()
    for run in runs:
        lengths[run.format.appearance] += sum(map(str.isalnum, run.text))
    most = max(lengths.values(), default=0)
    common = (run.format for run in runs if lengths[run.format.appearance] * _RARE >= most)
    return min(common, key=lambda f: (len(f.appearance), -lengths[f.appearance]), default=None)


def _stretch_formats(items: Sequence[Item], plain: RunFormat) -> list[RunFormat]:
    """For each item, the formatting of the stretch that it lies in.

    Objects, marks and stray formatting on punctuation join a stretch that goes on after them.
    """
    formats: list[RunFormat] = []
    undecided = 0
    for item in items:
        format = item.format if isinstance(item, TextRun) else plain
        is_stray = (
            isinstance(item, TextRun)
            and format.appearance != plain.appearance
            and _PUNCTUATION.fullmatch(item.text)
            and not (formats and not undecided and formats[-1].appearance == format.appearance)
        )
        if is_stray or isinstance(item, Kept | Mark):
            undecided += 1
            continue
        goes_on = formats and formats[-1].appearance == format.appearance
        formats += [format if goes_on else plain] * undecided + [format]
        undecided = 0
    return formats + [plain] * undecided


def _with_ordinals(items: Sequence[Item]) -> list[Item]:
    """Editors raise the ending of "1st". It is a part of the word, unlike other raised signs."""
    done = list(items)
    for index, (number, item) in enumerate(pairwise(items), 1):
        if not (isinstance(number, TextRun) and number.text[-1:].isdecimal()):
            continue
        if isinstance(item, TextRun) and item.format.is_raised and _ORDINAL.fullmatch(item.text):
            source = item.format.open + item.text + item.format.close
            done[index] = TextRun(item.text, number.format, source)
    return done


def _with_ranges(items: Sequence[Item]) -> list[Item]:
    """Make a container of each range that lies within a line and crosses no other."""
    done: list[Item] = []
    starts: dict[str, tuple[int, Part]] = {}  # by id: where in `done` the open ranges begin
    for item in _longest_ranges_first(items):
        if isinstance(item, RangeEdge) and not item.is_start and item.id in starts:
            index, opening = starts[item.id]
            while starts.popitem()[0] != item.id:  # these began inside it, and end outside
                pass
            inner = done[index + 1 :]
            if not any(isinstance(each, RangeEdge) for each in inner):
                is_empty = all(isinstance(each, Mark) for each in inner)
                whole = Container(opening, inner, item.part, needs_words=False)
                done[index:] = [Mark(as_xml([whole])) if is_empty else whole]
                continue
        if isinstance(item, RangeEdge) and item.is_start and len(starts) < _MAX_NESTED_RANGES:
            starts[item.id] = len(done), item.part
        elif isinstance(item, Break | LineBreak):
            starts.clear()
        done.append(item)
    return done


def _longest_ranges_first(items: Sequence[Item]) -> Iterator[Item]:
    """Sorts ranges that start together, so that a comment and its reply nest and do not cross."""
    edges = ((index, item) for index, item in enumerate(items) if isinstance(item, RangeEdge))
    ends = {edge.id: index for index, edge in edges if not edge.is_start}
    starts: list[RangeEdge] = []
    for item in (*items, None):
        if isinstance(item, RangeEdge) and item.is_start:
            starts.append(item)
            continue
        yield from sorted(starts, key=lambda start: -ends.get(start.id, len(items)))
        starts.clear()
        yield from [item] if item else ()


def _continues_sentence(items: Sequence[Item], index: int) -> bool:
    """Across the line break at this index."""
    before, after = items[index - 1] if index else None, items[index + 1 : index + 2]
    if not (isinstance(before, TextRun) and after and isinstance(after[0], TextRun)):
        return False
    last, words = before.text.rstrip()[-1:], after[0].text.split()
    is_word = bool(words) and words[0].rstrip(".,;:!?").isalpha()  # and not an address
    return (last.isalpha() or last == ",") and is_word and words[0].islower()
