"""A document as its own source text, with gaps where the translations go."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tolka.formats.passage import Passage, TranslatedPassage
from tolka.results import TranslationWarning

Translations = Sequence[TranslatedPassage]  # one for each passage of the document
Part = str | Callable[[Translations], str]


def fill(part: Part, translations: Translations) -> str:
    return part if isinstance(part, str) else part(translations)


def join(parts: Iterable[Part]) -> Part:
    pieces = list(parts)
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(map(str, pieces))
    return lambda translations: "".join(fill(piece, translations) for piece in pieces)


def splice(source: str, edits: Iterable[tuple[int, int, Part]]) -> Part:
    """The source, with each span replaced. The spans are in order and disjoint."""
    parts: list[Part] = []
    done = 0
    for start, end, part in edits:
        parts += source[done:start], part
        done = end
    return join([*parts, source[done:]])


@dataclass(frozen=True)
class TagRules:
    """How the caller wants elements treated, by their names in lower case."""

    ignored: frozenset[str] = frozenset()  # kept as they are
    splitting: frozenset[str] = frozenset()  # no sentence goes on across them
    non_splitting: frozenset[str] = frozenset()


class Template:
    """The `Document` of every format. A format's reader adds passages, and returns the body."""

    def __init__(
        self, read: "Reader", source: str, tag_rules: TagRules | None = None, target_lang: str = ""
    ) -> None:
        self.tag_rules = tag_rules or TagRules()
        self.target_lang = target_lang
        self.passages: list[Passage] = []
        self._warnings: dict[TranslationWarning, None] = {}
        self._body = read(source, self)

    @property
    def warnings(self) -> Sequence[TranslationWarning]:
        return tuple(self._warnings)

    def add(self, passage: Passage) -> int:
        """Ask for a translation, which will be at this index."""
        self.passages.append(passage)
        return len(self.passages) - 1

    def unless_unchanged(self, first: int, source: str, part: Part) -> Part:
        """The source exactly, if the passages from `first` to now all come back the same."""
        passages = self.passages[first:]

        def render(translations: Translations) -> str:
            same = all(translations[i].text == p.text for i, p in enumerate(passages, first))
            return source if same else fill(part, translations)

        return render if passages else source

    def warn(self, code: str, message: str) -> None:
        self._warnings[TranslationWarning(code, message)] = None

    def render(self, translated: Translations) -> str:
        return fill(self._body, translated)


Reader = Callable[[str, Template], Part]
