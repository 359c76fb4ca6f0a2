"""What a format's reader builds: the source text, with gaps where the translations go."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from tolka.formats.document import (
    Hints,
    Passage,
    Place,
    Position,
    ReadOptions,
    Unit,
    describe_place,
)
from tolka.formats.document import Translations as Translations
from tolka.formats.limits import MAX_MARKUP_SIZE, check_size
from tolka.results import TranslationWarning

Part = str | Callable[[Translations], str]
Edit = tuple[int, int, Part]  # a span of the source, and what replaces it


class Label(NamedTuple):
    """Says that a gap is a unit."""

    place: Place
    passages: Sequence[Passage]
    source: str | None = None  # without escapes, if that is not as it is spelled
    note: str = ""


@dataclass(slots=True)
class Gap:
    """A part that knows what it stands for in the source, so that its units can be located."""

    render: Callable[[Translations], str]
    layout: Iterable[Part]  # the source, end to end; it is read once
    label: Label | None = None
    to_source: Callable[[int], int] | None = None  # maps offsets, if the layout leaves text out

    def __call__(self, translations: Translations) -> str:
        return self.render(translations)


def fill(part: Part, translations: Translations) -> str:
    return part if isinstance(part, str) else part(translations)


def join(parts: Iterable[Part]) -> Part:
    pieces = list(parts)
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(map(str, pieces))
    return Gap(lambda translations: "".join(fill(piece, translations) for piece in pieces), pieces)


def then(part: Part, change: Callable[[str], str]) -> Gap:
    """What `part` writes, changed."""
    return Gap(lambda translations: change(fill(part, translations)), [part])


@dataclass(slots=True)
class _Splice:
    source: str
    edits: list[Edit]

    def __call__(self, translations: Translations) -> str:
        pieces: list[str] = []
        done = 0
        for start, end, part in self.edits:
            pieces += self.source[done:start], fill(part, translations)
            done = end
        return "".join([*pieces, self.source[done:]])


def splice(source: str, edits: Iterable[Edit]) -> Part:
    """The source, with each span replaced. The spans are disjoint."""
    listed = sorted(edits, key=lambda edit: edit[0])
    return _Splice(source, listed) if listed else source


@dataclass(slots=True)
class _Setting:
    """Gives an attribute a value for a while. A generator for each string would slow reading."""

    owner: object
    name: str
    value: object

    def __enter__(self) -> None:
        outer = getattr(self.owner, self.name)
        setattr(self.owner, self.name, self.value)
        self.value = outer

    def __exit__(self, *_: object) -> None:
        setattr(self.owner, self.name, self.value)


class Template:
    """A format's reader adds passages to this, and returns the body.

    The reader keeps `place` at what it is reading. Units, passages and warnings take it.
    """

    def __init__(self, read: "Reader", source: str, options: ReadOptions | None = None) -> None:
        self.options = options or ReadOptions()
        self.target_lang, self.tag_rules = self.options.target_lang, self.options.tag_rules
        self.place: Place = 1
        self.title = ""
        self.hints = Hints()
        self.sections = count(1)
        self.passages: list[Passage] = []
        self.messages: set[str] = set()
        self.warnings: dict[TranslationWarning, None] = {}  # of reading
        self.warning_positions: dict[TranslationWarning, Position] = {}  # of the last rendering
        # A reader sets these if its file holds translations.
        self.units: list[Unit] | None = None  # otherwise they are the labelled gaps of the body
        self.is_bilingual = self.has_translations = self.shares_forms = False
        self._kept: list[Sequence[Part]] = []  # for each passage
        self._copied = 0
        self._headings: dict[str, str] = {}  # by column
        self._is_printf: bool | None = None
        self.body = read(source, self)

    def add(self, passage: Passage, kept: Sequence[Part] = ()) -> int:
        """Ask for a translation, which will be at this index. `kept` spells its kept spans."""
        places, is_printf = passage.places or ((0, self.place),), self._is_printf
        self.passages.append(  # `dataclasses.replace` takes twice as long
            Passage(
                passage.text,
                passage.kept,
                passage.align,
                places,
                is_printf,
                passage.tags,
                self.hints,
            )
        )
        self._kept.append(kept)
        return len(self.passages) - 1

    def is_known(self, message: str) -> bool:
        self.messages.add(message)
        return message in self.options.known

    def reading_printf(self, is_printf: bool | None) -> AbstractContextManager[None]:
        """Says whether the passages added meanwhile are of a format string. The outermost holds."""
        outer = self._is_printf
        return _Setting(self, "_is_printf", is_printf if outer is None else outer)

    def reading_section(
        self,
        key: str = "",
        note: str = "",
        counts: tuple[int, ...] = (),
        max_length: int = 0,
        section: int = 0,
    ) -> AbstractContextManager[None]:
        """The passages added meanwhile are a section. They and their units get these `Hints`.

        Those that are empty come from the section around it. `section` is from `self.sections`,
        for one that is read in several goes.
        """
        outer = self.hints
        hints = Hints(
            key or outer.key,
            note or outer.note,
            counts or outer.counts,
            max_length or outer.max_length,
            section or next(self.sections),
        )
        return _Setting(self, "hints", hints)

    def reading_cell(self, column: str) -> AbstractContextManager[None]:
        """`column` is any name for one of a table's columns, or empty outside a table."""
        if column in self._headings:
            return _Setting(self, "hints", self.hints._replace(column=self._headings[column]))
        return self._reading_heading(column) if column else nullcontext()

    @contextmanager
    def _reading_heading(self, column: str) -> Iterator[None]:
        first = len(self.passages)
        yield
        if text := self._text_since(first):
            self._headings[column] = text

    def offer_title(self, first: int) -> None:
        """The passages from `first` to now are the title, unless there is one already."""
        self.title = self.title or self._text_since(first)

    def _text_since(self, first: int) -> str:
        section = self.hints.section
        return " ".join(p.text for p in self.passages[first:] if p.hints.section == section).strip()

    def count_copies(self, markup: str, copies: int) -> None:
        """Call before markup is repeated. A small file could otherwise grow without bound."""
        self._copied += len(markup) * copies
        check_size(self._copied, MAX_MARKUP_SIZE, "The formatting that would be repeated")

    def kept_texts(self, index: int, translated: Translations) -> Sequence[str]:
        return [fill(part, translated) for part in self._kept[index]]

    def unless_unchanged(self, first: int, raw: str, part: Part, source: str | None = None) -> Part:
        """A unit, of the passages from `first` to now. If they come back the same, `raw` stays."""
        label = self.label(first, source)

        def render(translations: Translations) -> str:
            same = all(translations[i].text == p.text for i, p in enumerate(label.passages, first))
            return raw if same else fill(part, translations)

        return Gap(render, [raw], label)

    def label(self, first: int, source: str | None = None) -> Label:
        passages = self.passages[first:]
        is_named = isinstance(self.place, str) or not passages  # a line may have moved on by now
        place = self.place if is_named else passages[0].places[0][1]
        return Label(place, passages, source, self.hints.note)

    def warn(self, code: str, message: str) -> None:
        """About the place that is being read."""
        self.warnings[TranslationWarning(code, message, describe_place(self.place))] = None

    def warn_at(self, index: int, offset: int, code: str, message: str) -> None:
        """About the translation of a passage, while it is being rendered."""
        warning = TranslationWarning(code, message, self.passages[index].where(offset))
        self.warning_positions[warning] = index, offset


Reader = Callable[[str, Template], Part]
_Located = tuple[int, int, Label]


def locate_units(source: str, body: Part) -> list[Unit]:
    """In order. Of units inside one another, such as a paragraph and its image, the outer one."""
    found: list[_Located] = []
    _locate(body, 0, found)
    uses = Counter(id(each) for _, _, label in found for each in label.passages)
    is_keyed = all(isinstance(label.place, str) for _, _, label in found)
    units = []
    for start, end, label in found:
        text, place = source[start:end], describe_place(label.place)
        # A sentence of a subtitle may go on in the next cue.
        shared = "".join(each.text for each in label.passages if uses[id(each)] > 1)
        unit = Unit(
            key=place if is_keyed else None,
            place=place,
            source=text if label.source is None else label.source,
            note=label.note,
            passages=tuple(each.text for each in label.passages),
            is_open=bool(label.passages),
            span=(start, end),
            text=text,
            basis=text + shared,
        )
        units.append(unit)
    return units


def _locate(part: Part, start: int, found: list[_Located]) -> int:
    """Adds the units of a part that begins at `start` in the source, and gives its end."""
    if isinstance(part, str):
        return start + len(part)
    if isinstance(part, _Splice):
        for offset, _, inner in part.edits:
            _locate(inner, start + offset, found)
        return start + len(part.source)
    if not isinstance(part, Gap):
        raise TypeError("A reader's function must stand in a unit or in a Gap.")
    first, end = len(found), start
    for inner in part.layout:
        end = _locate(inner, end, found)
    if move := part.to_source:
        inside = found[first:]
        found[first:] = [
            (start + move(a - start), start + move(b - start), c) for a, b, c in inside
        ]
        end = start + move(end - start)
    if label := part.label:
        if nested := [each for _, _, inner_label in found[first:] for each in inner_label.passages]:
            label = label._replace(passages=[*label.passages, *nested])
        found[first:] = [(start, end, label)]
    return end
