"""Places in a sentence where the words of a term are not the thing that the glossary names."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from tolka.results import Span
from tolka.text.rules import any_language, rules_for
from tolka.text.words import pattern

_CONTEXT = 60  # characters on each side
_TERM, _INFLECTED_TERM = "ǂ", "ǁ"  # letters, so that a pattern takes them for words

_WORD = r"[a-z][a-z\d]{0,30}+ (?:[\-_.:][a-z\d]{1,30}+){0,5}+"
_JOINED = r"[a-z][a-z\d]{0,30}+ (?:-[a-z\d]{1,30}+){1,5}+"
_PROGRAM = r"""(?: apt(?:-get)? | brew | cargo | conda | dnf | docker | dpkg | git | gpg | helm
                 | kubectl | npm | pip3? | sudo | systemctl | yarn | yum )"""
_OPEN, _CLOSE = r"""(?<!\w) ["'`“‘„«»]""", r"""["'”’“»«] (?!\w)"""
_FLAG = r"\ \[? --?[a-zA-Z]"
_BEFORE, _AFTER = any_language("before_command"), any_language("after_command")
_COMMAND = pattern(rf"""
    {_OPEN} (?: {_JOINED} {_CLOSE}                                        # 'update-cache'
              | {_PROGRAM} (?:[\ \-]{_WORD}){{1,4}}+                      # "git branch"
              | {_WORD} (?:\ {_WORD}){{0,2}}+ (?: {_FLAG} | {_CLOSE}\ {_AFTER}\b ) )
  | \b(?i:{_BEFORE}) :?\ (?: {_OPEN} {_WORD} (?:\ {_WORD}){{1,3}}+ {_CLOSE}  # run "tool update"
                           | {_PROGRAM} (?:\ {_PROGRAM})? \ {_WORD} | {_JOINED} )
  | \b {_PROGRAM} (?: (?:\ {_WORD}){{1,2}}+ (?= {_FLAG} | \ \[?< ) | -{_WORD} )  # git branch -d
  | (?<![\w\-]) {_JOINED} (?= {_FLAG} | \ {_AFTER}\b )                    # the update-cache command
""")


def find_commands(text: str) -> Iterator[Span]:
    """In order and disjoint."""
    return (found.span() for found in _COMMAND.finditer(text))


def is_verb(text: str, span: Span, inflected: bool, language: str) -> bool:
    """Whether the words around this span leave room only for a verb."""
    start, end = span
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    term = _INFLECTED_TERM if inflected else _TERM
    return _verb_place(language).search(before + term + after) is not None


@lru_cache(maxsize=256)
def _verb_place(language: str) -> regex.Pattern[str]:
    place = rules_for(language).verb_place
    return pattern("(?i)" + place.replace("<term>", _TERM).replace("<terms>", _INFLECTED_TERM))
