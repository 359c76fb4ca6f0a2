"""Prints a file's warnings, each with its place."""

from collections import Counter
from collections.abc import Iterable

from tolka.cli.terminal import printable, say
from tolka.results import TranslationWarning

_MOST_IN_FULL = 5  # of one code


def is_of_run(warning: TranslationWarning) -> bool:
    """Whether it is about the flags, and so the same for every file and line."""
    return warning.code == "context_ignored"


def print_warnings(warnings: Iterable[TranslationWarning], file: str | None = None) -> None:
    """Of a long list with the same code, the later ones are only counted."""
    prefix = f"{printable(file)}: " if file else ""
    counts: Counter[str] = Counter()
    for warning in warnings:
        counts[warning.code] += 1
        if counts[warning.code] <= _MOST_IN_FULL:
            where = "" if warning.where is None else f"{printable(warning.where)}: "
            _print(prefix + where + warning.message, warning.code)
    for code, count in counts.items():
        if count > _MOST_IN_FULL:
            _print(f"{prefix}{count - _MOST_IN_FULL:,} more with this code.", code)


def _print(message: str, code: str) -> None:
    say(*f"tolka: warning: {message} [{code}]".split("\n"))  # a quote may have several lines
