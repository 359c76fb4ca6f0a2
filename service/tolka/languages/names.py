"""Reads a language's English name."""

import re
from collections.abc import Iterable, Sequence

import langcodes

from tolka.results import Language

_WORD = re.compile(r"[^\s(),]+")


def code_of_name(name: str, served: Iterable[Language]) -> str | None:
    """Every word counts: `Chinese (Traditional)` is `zh-Hant`, and `German verse` is nothing."""
    for language in served:
        if language.name.casefold() == name.casefold():
            return language.code
    words = _WORD.findall(name)
    for order in (words, words[::-1]):
        code = _find(order)
        if code and code != _find(order[:-1]):  # langcodes drops last words that it does not know
            return code
    return None


def _find(words: Sequence[str]) -> str | None:
    try:
        return langcodes.find(" ".join(words), "en").to_tag()
    except LookupError:
        return None
