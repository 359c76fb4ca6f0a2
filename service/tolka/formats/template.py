"""A document as its own source text, with gaps where the translations go."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tolka.formats.document import Passage, Place, Position, TranslatedPassage, describe_place
from tolka.formats.limits import MAX_MARKUP_SIZE, check_size
from tolka.results import TranslationWarning

Translations = Sequence[TranslatedPassage]  # one for each passage of the document
# Whether a locale file's message is in the translation memory. Then its markup is not parsed.
IsKnown = Callable[[str], bool]
Part = str | Callable[[Translations], str]
Edit = tuple[int, int, Part]  # a span of the source, and what replaces it


def fill(part: Part, translations: Translations) -> str:
    return part if isinstance(part, str) else part(translations)


def join(parts: Iterable[Part]) -> Part:
    pieces = list(parts)
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(map(str, pieces))
    return lambda translations: "".join(fill(piece, translations) for piece in pieces)


def splice(source: str, edits: Iterable[Edit]) -> Part:
    """The source, with each span replaced. The spans are in order and disjoint."""
    parts: list[Part] = []
    done = 0
    for start, end, part in edits:
        parts += source[done:start], part
        done = end
    return join([*parts, source[done:]])


def splice_all(source: str, edits: Iterable[Edit]) -> Part:
    """The same for spans in any order."""
    return splice(source, sorted(edits, key=lambda edit: edit[0]))


@dataclass(frozen=True)
class TagRules:
    """How the caller wants elements treated, by their names in lower case."""

    ignored: frozenset[str] = frozenset()  # kept as they are
    splitting: frozenset[str] = frozenset()  # no sentence goes on across them
    non_splitting: frozenset[str] = frozenset()


class Template:
    """The `Document` of every format. A format's reader adds passages, and returns the body.

    The reader keeps `place` at what it is reading. Passages and warnings take theirs from that.
    """

    is_file = False  # a whole file, which others may link to, and not a piece of markup

    def __init__(
        self,
        read: "Reader",
        source: str,
        tag_rules: TagRules | None = None,
        target_lang: str = "",
        is_known: IsKnown | None = None,
    ) -> None:
        self.is_known = is_known or (lambda message: False)
        self.tag_rules = tag_rules or TagRules()
        self.target_lang = target_lang
        self.passages: list[Passage] = []
        self.strings: dict[str, str] = {}  # of a string file: each text that was read, by its key
        self.has_translations = False  # of a catalogue: some entry came with one, which stays
        self.place: Place = 1
        self.warning_positions: dict[TranslationWarning, Position] = {}
        self._reading_warnings: dict[TranslationWarning, None] = {}
        self._kept: list[Sequence[Part]] = []  # for each passage
        self._copied = 0
        self._is_printf: bool | None = None
        self._body = read(source, self)

    @property
    def warnings(self) -> Sequence[TranslationWarning]:
        return (*self._reading_warnings, *self.warning_positions)

    def add(self, passage: Passage, kept: Sequence[Part] = ()) -> int:
        """Ask for a translation, which will be at this index. `kept` spells its kept spans."""
        if not passage.places:
            passage = replace(passage, places=((0, self.place),))
        if self._is_printf is not None:
            passage = replace(passage, is_printf=self._is_printf)
        self.passages.append(passage)
        self._kept.append(kept)
        return len(self.passages) - 1

    @contextmanager
    def reading_printf(self, is_printf: bool | None) -> Iterator[None]:
        """Says whether the passages added meanwhile are of a format string. The outermost holds."""
        outer = self._is_printf
        self._is_printf = is_printf if outer is None else outer
        yield
        self._is_printf = outer

    def count_copies(self, markup: str, copies: int) -> None:
        """Call before markup is repeated. A small file could otherwise grow without bound."""
        self._copied += len(markup) * copies
        check_size(self._copied, MAX_MARKUP_SIZE, "The formatting that would be repeated")

    def kept_texts(self, index: int, translated: Translations) -> Sequence[str]:
        return [fill(part, translated) for part in self._kept[index]]

    def unless_unchanged(self, first: int, source: str, part: Part) -> Part:
        """The source exactly, if the passages from `first` to now all come back the same."""
        passages = self.passages[first:]

        def render(translations: Translations) -> str:
            same = all(translations[i].text == p.text for i, p in enumerate(passages, first))
            return source if same else fill(part, translations)

        return self.entry(first, render if passages else source)

    def entry(self, first: int, part: Part) -> Part:
        """Says that `part` writes the passages from `first` to now, as one string or paragraph.

        `--update` keeps or replaces such an entry whole. Its own template marks them here.
        """
        return part

    def warn(self, code: str, message: str) -> None:
        """About the place that is being read."""
        self._reading_warnings[TranslationWarning(code, message, describe_place(self.place))] = None

    def warn_at(self, index: int, offset: int, code: str, message: str) -> None:
        """About the translation of a passage, while it is being rendered."""
        warning = TranslationWarning(code, message, self.passages[index].where(offset))
        self.warning_positions[warning] = index, offset

    def render(self, translated: Translations) -> str:
        self.warning_positions.clear()  # they were about other translations
        return fill(self._body, translated)


Reader = Callable[[str, Template], Part]
