"""The pairs that the readers find, and a count of what they leave out."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tolka.errors import TolkaError
from tolka.formats.document import Unit
from tolka.languages.router import is_auto
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region

MAX_FILE_SIZE = 500_000_000  # bytes; a file is read whole

# Why an entry is left out. Each follows a count, as in "3 fuzzy".
EMPTY = "empty"
FUZZY = "fuzzy"
UNTRANSLATED = "not translated"
OTHER_LANGUAGE = "in other languages"
TOO_LONG = "too long"
UNPAIRED = "in only one of two files"
REPEATED = "repeated"
REPLACED = "replaced by a later translation"
ABOVE_HEADER = "above the header"
SYSTEM_DEPENDENT = "with formats such as PRIu64"

EXACT_LANGUAGE = 3  # the highest `closeness`
_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl"}  # by a locale's modifier


class ParallelText:
    """Of two pairs with the same source, the later one counts."""

    def __init__(self, source_lang: str, target_lang: str) -> None:
        self.source_lang, self.target_lang = language_tags(source_lang, target_lang)
        self.skipped: Counter[str] = Counter()
        self.notes: set[str] = set()  # sentences for the summary
        self._targets: dict[str, str] = {}  # by source
        self._other_languages: set[str] = set()

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """As they were written, in the order of their files."""
        return list(self._targets.items())

    def add(self, source: str, target: str, fault: str | None = None) -> None:
        if not source.strip() or not target.strip():
            fault = EMPTY
        if fault:
            self.skipped[fault] += 1
            return
        if earlier := self._targets.pop(source, None):
            self.skipped[REPEATED if earlier == target else REPLACED] += 1
        self._targets[source] = target

    def add_unit(self, unit: Unit, backwards: bool = False) -> None:
        fault = {"fuzzy": FUZZY, "untranslated": UNTRANSLATED}.get(unit.state)
        for pair in filter(None, [(unit.source, unit.target or ""), unit.plural]):
            source, target = pair[::-1] if backwards else pair
            self.add(source, target, fault)

    def skip(self, reason: str, count: int) -> None:
        if count:
            self.skipped[reason] += count

    def skip_languages(self, codes: Iterable[str], count: int = 1) -> None:
        self._other_languages.update(code[:20] for code in codes if code)
        self.skip(OTHER_LANGUAGE, count)

    def drop_longer_than(self, characters: int) -> None:
        kept = [pair for pair in self.pairs if max(map(len, pair)) <= characters]
        self.skip(TOO_LONG, len(self._targets) - len(kept))
        self._targets = dict(kept)

    def summary(self) -> str:
        used = f"Used {len(self._targets):,} translation{'s' * (len(self._targets) != 1)}"
        skipped = f", and skipped {self._reasons()}" if self.skipped.total() else ""
        return " ".join([f"{used}{skipped}.", *sorted(self.notes)])

    def checked(self) -> "ParallelText":
        """Itself, unless there is nothing to use."""
        if self._targets:
            return self
        source = "" if self.source_lang == "auto" else f" from {english_name(self.source_lang)}"
        message = f"Found no translation{source} into {english_name(self.target_lang)}."
        if self.skipped.total():
            message += f" Skipped {self._reasons()}."
        if self._other_languages:
            message += f" The data has {', '.join(sorted(self._other_languages)[:20])}."
        raise bad_data(" ".join([message, *sorted(self.notes)]))

    def _reasons(self) -> str:
        counts = self.skipped.most_common()
        *first, last = (f"{count:,} {reason}" for reason, count in counts)
        return f"{', '.join(first)} and {last}" if first else last


@lru_cache(maxsize=1024)
def closeness(code: str, wanted: str) -> int:
    """3 for the wanted tag, 2 for it without its region, 1 for another region, else 0."""
    tag = standard_tag(code) if len(code) < 40 else None
    if tag is None or wanted == "auto" or without_region(tag) != without_region(wanted):
        return 0
    return EXACT_LANGUAGE if tag == wanted else 2 if tag == without_region(wanted) else 1


def locale_code(locale: str) -> str:
    """A POSIX locale as a language code: `sr_RS.UTF-8@latin` is `sr-Latn-RS`."""
    language, *region = re.split("[@. ]", locale.strip())[0].split("_")
    script = [code for modifier, code in _SCRIPTS.items() if modifier in locale.partition("@")[2]]
    return "-".join([language, *script, *region])


def language_tags(source: str, target: str) -> tuple[str, str]:
    return "auto" if is_auto(source) else _tag(source), _tag(target)


def bad_data(message: str) -> TolkaError:
    return TolkaError(message, "bad_document")


def _tag(code: str) -> str:
    if tag := standard_tag(code):
        return tag
    raise TolkaError(
        f"{code[:40]!r} is no language code. Use codes such as en, de or zh-Hant.",
        "unsupported_language",
    )
