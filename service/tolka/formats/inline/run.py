"""One passage with the tags that were taken out of it, and the way to put them back."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tolka.formats.document import Passage, Place
from tolka.formats.inline.nodes import (
    Element,
    Fold,
    Kept,
    Mark,
    Node,
    Text,
    plain,
    verbatim,
)
from tolka.formats.inline.placement import place
from tolka.formats.inline.word_map import WordMap
from tolka.formats.template import Gap, Part, Template, Translations, fill
from tolka.results import Span
from tolka.text.words import OBJECT

_ASIDES = frozenset({"rp", "rt", "sub", "sup"})  # glued to a word, but no part of it
_LINKS = frozenset({"a", "["})
_NOTE_SIGN = re.compile(r"[\[(]?(?:\d{1,4}(?:[,–-] ?\d{1,4})*+|[*†‡]++|[a-z]|[ivx]++)[\])]?")
_NOTE_LINK = re.compile(r"note-?ref|fnref|fnanchor", re.IGNORECASE)  # in its start tag
_CLAUSE_END = re.compile(r"""\D[.,;:!?…。，][”’"'»)]?|\S[”»]""")
_PUNCTUATION = re.compile(r"""\s*+(?:[.,;:!?…'"‘’“”„«»()–—]++\s*+)++""")
_INITIAL = re.compile(r"""[“‘„«"'(¿¡—]*+\s?(\w)""")
_DROP_CAP = re.compile(r"drop|initial|first.?(?:letter|char)|lettrine", re.IGNORECASE)

# None within a placeholder, and none before French punctuation: `: ` begins a Markdown definition.
_SPACE = re.compile(r"\{[^{}]{0,100}\}|(?<=\S)( )(?![\s»]|[:;!?%|](?!\S))")
_SENTENCE_ENDS = ".!?:"
_REACH = 40  # characters that a line may grow or shrink by, to end with a sentence as it did


@dataclass(frozen=True)
class Style:
    """How a format writes a translation."""

    escape: Callable[[str], str]  # so that what the model wrote stays text
    tags: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # other spellings, by name


@dataclass
class _Tag:
    span: Span  # in the passage; empty for a mark
    element: Element | None  # None for a mark
    hidden: list[Node]  # a mark and the spaces after it, which the model does not see
    children: Sequence["_Tag"] = ()

    @property
    def name(self) -> str:
        return self.element.name if self.element else ""


class Run:
    def __init__(
        self,
        nodes: Sequence[Node],
        template: Template,
        show: Callable[[Sequence[Node]], Part] = verbatim,
    ) -> None:
        """`show` gives the text that stands for a kept node in reports."""
        self._template = template
        self._source = verbatim(nodes)
        self._letters: list[str] = []  # of the passage, while it is being read
        self._kept: dict[Span, Node] = {}
        self._folds: list[tuple[int, str]] = []
        self._spellings: dict[str, str] = {}  # such as &nbsp;, to be written as the source does
        self._cuts: list[int] = []  # wherever a tag stands
        self._places: list[tuple[int, Place]] = []
        self._text_end = 0  # of the last `Text` read
        self._tags = self._read(nodes)

        text = "".join(self._letters)
        self._letters.clear()
        self._span = _trim(text, (0, len(text)))
        kept, places, tags = tuple(self._kept), tuple(self._places), tuple(_spans(self._tags))
        self._passage = Passage(text, kept, bool(self._tags), places, tags=tags)
        self._index = template.add(self._passage, [show([node]) for node in self._kept.values()])
        self.unit = Gap(partial(fill, self._source), [self._source], template.label(self._index))

    def _read(self, nodes: Sequence[Node]) -> list[_Tag]:
        letters = self._letters
        tags: list[_Tag] = []
        nodes = list(_with_bare_punctuation(nodes))
        for index, node in enumerate(nodes):
            start, following = len(letters), nodes[index + 1 : index + 2]
            if isinstance(node, Text):
                after_mark = tags and tags[-1].span == (start, start) and not tags[-1].name
                if not self._read_text(node) and after_mark:
                    tags[-1].hidden.append(node)
            elif isinstance(node, Element) and self._is_note(node, following):
                tags.append(_Tag((start, start), None, [node]))
                self._cuts.append(start)
            elif isinstance(node, Kept) or self._is_object(node, following):
                self._kept[start, start + 1] = node
                letters.append(OBJECT)
            elif isinstance(node, Element) and not self._is_mark(node):
                children = self._read(node.children)
                span = _trim(letters, (start, len(letters)))
                tags.append(_Tag(span, replace(node, children=()), [], children))
                self._cuts += span
            else:
                tags.append(_Tag((start, start), None, [node]))
                self._cuts.append(start)
                if plain([node]) != plain([node]).strip(" "):
                    self._read_text(Text("", " "))  # it still parts two words
        return tags

    def _read_text(self, text: Text) -> bool:
        """False if this was a space after a space, which adds nothing."""
        repeated = text.plain == " " and self._letters[-1:] == [" "]
        if isinstance(text, Fold):
            self._folds += [] if repeated else [(len(self._letters), text.raw)]
        elif _is_spelling(text):
            self._spellings[text.plain] = text.raw
        if text.place and not (self._places and self._places[-1][1] == text.place):
            # A new line begins after the last one's text, so with any code before this text.
            self._places.append((self._text_end if self._places else 0, text.place))
        self._letters += "" if repeated else text.plain
        self._text_end = len(self._letters)
        return not repeated

    def _is_note(self, element: Element, following: Sequence[Node]) -> bool:
        """Whether it is the sign of a note or the number of a line, however its tags are nested."""
        if not _NOTE_SIGN.fullmatch(element.plain):
            return False
        layers = list(_layers(element))
        is_link = any(each.name in _LINKS for each in layers)
        is_raised = any(each.name == "sup" for each in layers)
        if not self._follows_word():
            is_declared = any(_says(each, _NOTE_LINK) for each in layers)
            return (is_link and is_raised) or (is_declared and self._ends_clause(before=1))
        is_in_sentence = plain(following)[:1].isalnum() or self._letters[-1] == ":"
        if not is_raised and (is_in_sentence or element.plain.isalpha()):
            return False
        ends_word = self._letters[-1].isalpha() and (is_link or element.name == "span")
        return self._ends_clause() or (is_link and is_raised) or ends_word

    def _ends_clause(self, before: int = 0) -> bool:
        """Of the text so far, without its last `before` characters."""
        text = "".join(self._letters[-3 - before : len(self._letters) - before])
        return any(_CLAUSE_END.fullmatch(text[-length:]) for length in (2, 3))

    def _drop_cap(self) -> int | None:
        """The offset of the passage's first letter, if a tag sets that apart."""
        text = self._passage.text
        initial = _INITIAL.match(text, self._span[0])
        if not initial or not initial[1].isupper():
            return None
        tags, end = self._tags, initial.end()
        while tag := next((each for each in tags if each.span[0] < end <= each.span[1]), None):
            if tag.element and tag.span[1] == end:
                is_in_word = text[end : end + 1].isalpha()
                return end - 1 if is_in_word or _says(tag.element, _DROP_CAP) else None
            tags = list(tag.children)
        return None

    def _is_mark(self, element: Element) -> bool:
        """Whether there is nothing in it for the model to translate, or to align it by."""
        if element.name in _ASIDES and self._follows_word() and " " not in element.plain:
            return True
        return not any(map(str.isalnum, element.plain))

    def _is_object(self, node: Node, following: Sequence[Node]) -> bool:
        if not (isinstance(node, Element) and node.plain.strip() and self._is_mark(node)):
            return False
        return OBJECT in node.plain or not self._follows_word() or plain(following)[:1].isalnum()

    def _follows_word(self) -> bool:
        return bool(self._letters) and not self._letters[-1].isspace()

    def render(self, translations: Translations, style: Style) -> str:
        nodes = self.translated_nodes(translations, style)
        return fill(verbatim(nodes) if nodes else self._source, translations)

    def translated_nodes(self, translations: Translations, style: Style) -> list[Node]:
        """The translation as `Text` and `Fold`, among the source's other nodes.

        Empty if the source stays as it is.
        """
        translated = translations[self._index]
        text = translated.text
        if not text.strip():
            self._warn("untranslated", "No translation for {}.", self._span)
        if text == self._passage.text or not text.strip():
            return []

        inserts = list(zip(translated.kept, self._kept.values(), strict=True))
        inserts += ((at, Fold(raw)) for at, raw in _refold(self._passage.text, self._folds, text))
        inserts.sort(key=lambda insert: insert[0])
        words = None
        if self._tags:
            words = WordMap(self._passage, translated, self._cuts, self._drop_cap())

        def escaped(piece: str) -> Text:
            return Text(self._escape(piece, style), piece)

        def prose(start: int, end: int) -> Iterator[Node]:
            first = bisect_left(inserts, start, key=lambda insert: insert[0][0])
            last = bisect_left(inserts, end, key=lambda insert: insert[0][0])
            for (left, right), node in inserts[first:last]:
                yield from (escaped(text[start:left]), node)
                start = right
            yield escaped(text[start:end])

        def placed(tags: Sequence[_Tag], source: Span, target: Span) -> Iterator[Node]:
            done = target[0]
            spans = [tag.span for tag in tags]
            for spot in place(words, spans, source, target) if words and tags else ():
                tag = tags[spot.index]
                yield from prose(done, spot.span[0])
                done = spot.span[1]
                if spot.guessed:
                    self._warn("tag_misplaced", "Check the markup around {}.", tag.span)
                inner = list(tag.hidden)
                # An empty link or emphasis would be lost, so it keeps its old words.
                if tag.name not in ("", "span") and spot.span[0] == done:
                    yield Text(" ", " ")
                    inner.append(escaped(self._words(tag.span)))
                inner += placed(tag.children, tag.span, spot.span)
                if element := tag.element:
                    opening, closing = style.tags.get(tag.name, (element.open, element.close))
                    inner = [replace(element, open=opening, children=inner, close=closing)]
                yield from inner
            yield from prose(done, target[1])

        left, right = _trim(text, (0, len(text)))
        before, after = (Text(space, space) for space in (text[:left], text[right:]))
        return [before, *placed(self._tags, self._span, (left, right)), after]

    def _escape(self, text: str, style: Style) -> str:
        if not self._spellings:
            return style.escape(text)
        pieces = re.split(f"([{re.escape(''.join(self._spellings))}])", text)
        return "".join(self._spellings.get(piece) or style.escape(piece) for piece in pieces)

    def _words(self, span: Span) -> str:
        return " ".join(self._passage.text[slice(*span)].replace(OBJECT, " ").split())

    def _warn(self, code: str, message: str, span: Span) -> None:
        quote = f"“{self._words(span)[:60]}”"
        self._template.warn_at(self._index, span[0], code, message.format(quote))


def _with_bare_punctuation(nodes: Sequence[Node]) -> Iterator[Node]:
    """Exports give a comma a span of its own. The model must see it, so its tags become marks."""
    for node in nodes:
        if isinstance(node, Element) and node.name == "span" and _PUNCTUATION.fullmatch(node.plain):
            yield from (Mark(node.open), *node.children, Mark(node.close))
        else:
            yield node


def _spans(tags: Sequence[_Tag]) -> Iterator[Span]:
    for tag in tags:
        if tag.element:
            yield tag.span
            yield from _spans(tag.children)


def _layers(element: Element) -> Iterator[Element]:
    yield element
    for child in element.children:
        if isinstance(child, Element):
            yield from _layers(child)


def _says(element: Element, words: re.Pattern[str]) -> bool:
    """Whether its start tag holds these words, as in the name of a class."""
    return isinstance(element.open, str) and words.search(element.open) is not None


def _is_spelling(text: Text) -> bool:
    """A character reference, or a backslash escape that is not there just for a line's start."""
    if text.plain.isascii() and (text.plain.isalnum() or text.plain in " .-"):
        return False
    return len(text.plain) == 1 < len(text.raw) and (text.raw[0] == "\\" or text.raw[-1] == ";")


def _trim(text: Sequence[str], span: Span) -> Span:
    start, end = span
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def _refold(
    source: str, folds: Sequence[tuple[int, str]], target: str
) -> Iterator[tuple[Span, str]]:
    """For each line break at an offset of the source, the space of the target that it replaces."""
    spaces = [match.start() for match in _SPACE.finditer(target) if match[1]] if folds else []
    used = source_done = target_done = 0
    for number, (offset, markup) in enumerate(folds):
        if used == len(spaces):
            return
        share = (offset - source_done) / (len(source) - source_done)
        ideal = target_done + share * (len(target) - target_done)
        limit = max(used + 1, len(spaces) - (len(folds) - number - 1))  # the later folds need some
        first = max(used, bisect_left(spaces, ideal - _REACH, used, limit) - 1)
        last = min(limit, bisect_left(spaces, ideal + _REACH, used, limit) + 1)
        ends = _SENTENCE_ENDS if source[offset - 1] in _SENTENCE_ENDS else ""
        _, chosen = min(
            (abs(spaces[index] - ideal) - _REACH * (target[spaces[index] - 1] in ends), index)
            for index in range(first, last)
        )
        used, source_done, target_done = chosen + 1, offset, spaces[chosen]
        yield (target_done, target_done + 1), markup
