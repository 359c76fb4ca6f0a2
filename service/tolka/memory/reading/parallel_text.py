"""The pairs that the readers find, and a count of what they leave out."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tolka.errors import TolkaError
from tolka.languages.router import is_auto
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region

# Why an entry is left out. Each follows a count, as in "3 fuzzy".
EMPTY = "empty"
FUZZY = "fuzzy"
UNTRANSLATED = "not translated"
OTHER_LANGUAGE = "in other languages"
TOO_LONG = "too long"
UNPAIRED = "in only one of two files"


class ParallelText:
    """Pairs are in the order of their files, as they were written, repeats included."""

    def __init__(self, source_lang: str, target_lang: str) -> None:
        self.source_lang, self.target_lang = language_tags(source_lang, target_lang)
        self.pairs: list[tuple[str, str]] = []
        self.skipped: Counter[str] = Counter()
        self._other_languages: set[str] = set()

    def add(self, source: str, target: str, fault: str | None = None) -> None:
        if not source.strip() or not target.strip():
            fault = EMPTY
        if fault:
            self.skipped[fault] += 1
        else:
            self.pairs.append((source, target))

    def skip_languages(self, codes: Iterable[str], count: int = 1) -> None:
        self._other_languages.update(code[:20] for code in codes if code)
        self.skipped[OTHER_LANGUAGE] += count

    def drop_longer_than(self, characters: int) -> None:
        kept = [pair for pair in self.pairs if max(map(len, pair)) <= characters]
        self.skipped[TOO_LONG] += len(self.pairs) - len(kept)
        self.pairs = kept

    def summary(self) -> str:
        used = f"Used {len(self.pairs):,} translation{'s' * (len(self.pairs) != 1)}"
        return f"{used}, and skipped {self._reasons()}." if self.skipped.total() else f"{used}."

    def checked(self) -> "ParallelText":
        """Itself, unless there is nothing to use."""
        if self.pairs:
            return self
        source = "" if self.source_lang == "auto" else f" from {english_name(self.source_lang)}"
        message = f"Found no translation{source} into {english_name(self.target_lang)}."
        if self.skipped.total():
            message += f" Skipped {self._reasons()}."
        if self._other_languages:
            message += f" The data has {', '.join(sorted(self._other_languages)[:20])}."
        raise bad_data(message)

    def _reasons(self) -> str:
        counts = (+self.skipped).most_common()
        *first, last = (f"{count:,} {reason}" for reason, count in counts)
        return f"{', '.join(first)} and {last}" if first else last


@lru_cache(maxsize=1024)
def closeness(code: str, wanted: str) -> int:
    """3 for the wanted tag, 2 for it without its region, 1 for another region, else 0."""
    tag = standard_tag(code) if len(code) < 40 else None
    if tag is None or wanted == "auto" or without_region(tag) != without_region(wanted):
        return 0
    return 3 if tag == wanted else 2 if tag == without_region(wanted) else 1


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
