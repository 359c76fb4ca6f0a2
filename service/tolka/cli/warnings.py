"""Prints a file's warnings, each with its place."""

from collections import defaultdict
from collections.abc import Iterable

from tolka.cli.terminal import printable, say
from tolka.results import TranslationWarning

_MOST_IN_FULL = 20  # of one code


def print_warnings(warnings: Iterable[TranslationWarning], file: str | None = None) -> None:
    """Of a long list with the same code, the later ones are given by their places alone."""
    prefix = f"{printable(file)}: " if file else ""
    places: defaultdict[str, list[str]] = defaultdict(list)
    for warning in warnings:
        if warning.where is None:
            _print(prefix + warning.message, warning.code)
            continue
        places[warning.code].append(where := printable(warning.where))
        if len(places[warning.code]) <= _MOST_IN_FULL:
            _print(f"{prefix}{where}: {warning.message}", warning.code)
    for code, found in places.items():
        if rest := found[_MOST_IN_FULL:]:
            listed = ", ".join(dict.fromkeys(rest))
            _print(f"{prefix}{len(rest)} more with this code, at {listed}.", code)


def _print(message: str, code: str) -> None:
    say(*f"tolka: warning: {message} [{code}]".split("\n"))  # a quote may have several lines
