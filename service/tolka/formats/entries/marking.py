"""Finds the entries of any format by its own reader, which is asked to write marks around them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from tolka.errors import TolkaError
from tolka.formats.document import Passage, Place, TranslatedPassage, describe_place
from tolka.formats.entries.entry import Entry
from tolka.formats.template import Part, Reader, Template, fill

# Unicode reserves these for a program's own use. They are no letters, so they change no anchor.
_MARK = re.compile("\ufdd0([\ufde0-\ufde9]+)\ufdd1|\ufdd2")
_HIDDEN = {ord(str(digit)): 0xFDE0 + digit for digit in range(10)}
_DIGITS = {hidden: digit for digit, hidden in _HIDDEN.items()}
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_CONTEXTS = (40, 20, 10, 5, 2, 1)  # characters

_Unit = tuple[Place, tuple[Passage, ...]]


class _MarkingTemplate(Template):
    def __init__(self, read: Reader, source: str) -> None:
        self.units: list[_Unit] = []
        self._covered: set[int] = set()
        super().__init__(read, source)  # with no target language, so it adds no plural form

    def entry(self, first: int, part: Part) -> Part:
        passages = self.passages[first:]
        self._covered.update(range(first, len(self.passages)))
        is_named = isinstance(self.place, str) or not passages  # a line may have moved on by now
        mark = self._marker(self.place if is_named else passages[0].places[0][1], passages)
        if isinstance(part, str):
            return mark(part)
        return lambda translations: mark(fill(part, translations))

    def marked(self) -> str:
        return self.render([self._stand_in(*each) for each in enumerate(self.passages)])

    def _stand_in(self, index: int, passage: Passage) -> TranslatedPassage:
        """Each line of a passage that is in no entry, as in plain text, is an entry itself."""
        if index in self._covered or passage.kept:
            return TranslatedPassage(passage.text, passage.kept)
        place = passage.places[0][1]
        if isinstance(place, str):
            return TranslatedPassage(self._marker(place, [passage])(passage.text))
        lines = dict(passage.places)  # by the offset of their first letter

        def mark(line: re.Match[str]) -> str:
            return self._marker(lines.get(line.start(), place), [Passage(line[0])])(line[0])

        return TranslatedPassage(_LINE.sub(mark, passage.text))

    def _marker(self, place: Place, passages: Sequence[Passage]) -> Callable[[str], str]:
        number = str(len(self.units)).translate(_HIDDEN)
        self.units.append((place, tuple(passages)))
        return lambda text: f"\ufdd0{number}\ufdd1{text}\ufdd2"


def find_entries(read: Reader, source: str) -> Iterator[Entry]:
    """In order. Of entries inside one another, such as a paragraph and its image, the outer one."""
    template = _MarkingTemplate(read, source)
    marked = template.marked()
    found = list(_outermost(marked, template.units))
    uses = Counter(id(each) for _, _, (_, passages) in found for each in passages)
    texts = (each.text for _, _, (_, passages) in found for each in passages)
    inside = {line for text in texts for line in _LINE.findall(text)}
    if any(set(_LINE.findall(passage.text)) - inside for passage in template.passages):
        raise _lost()

    is_keyed = all(isinstance(place, str) for _, _, (place, _) in found)
    done = 0
    for gap, text, (place, passages) in found:
        start = done + len(gap)
        if not source.startswith(gap + text, done):  # the reader changes something, such as `lang`
            start = _search(source, done, gap, text)
        done, where = start + len(text), describe_place(place)
        own = tuple(each.text for each in passages)
        shared = "".join(each.text for each in passages if uses[id(each)] > 1)
        yield Entry(where if is_keyed else None, where, (start, done), text, own, shared)


def filled_in(read: Reader, source: str, target_lang: str) -> str:
    """A catalogue with its sources copied into its gaps, which shows where its reader sees gaps."""
    template = Template(read, source, target_lang=target_lang)
    return template.render([TranslatedPassage(each.text, each.kept) for each in template.passages])


def _outermost(marked: str, units: list[_Unit]) -> Iterator[tuple[str, str, _Unit]]:
    """What lies before each entry, its text, and its unit with the passages of those inside it."""
    gap, done, depth = "", 0, 0
    inside: list[_Unit] = []
    for mark in _MARK.finditer(marked):
        number = int(mark[1].translate(_DIGITS)) if mark[1] else -1
        if number >= len(units):
            raise _lost()
        if mark[1] and not depth:
            gap, done, inside = marked[done : mark.start()], mark.end(), []
        inside += [units[number]] if mark[1] else []
        depth += 1 if mark[1] else -1
        if depth < 0:
            raise _lost()
        if not depth:
            passages = tuple({id(each): each for _, of in inside for each in of}.values())
            yield gap, _MARK.sub("", marked[done : mark.start()]), (inside[0][0], passages)
            done = mark.end()


def _search(source: str, start: int, before: str, text: str) -> int:
    """Where `text` is, after as much of `before` as can be found."""
    for context in (*(before[-size:] for size in _CONTEXTS), ""):
        if (found := source.find(context + text, start)) >= 0:
            return found + len(context)
    raise _lost()


def _lost() -> TolkaError:
    return TolkaError(
        "--update cannot tell where each text of this file begins and ends.", "bad_document"
    )
