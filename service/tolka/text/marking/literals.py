"""Tells a quoted value, as in `Set the mode to "auto"`, from a quoted word of prose.

Both look the same: `He called it "stupid"`. So a quoted word is a value only if a manual's phrase
is around it, or if it is listed with an identifier. `Click "Save"` is a label, and is translated.
"""

from collections.abc import Iterator

from tolka.text.draft import ProtectedSpan
from tolka.text.rules import any_language
from tolka.text.words import pattern

_PUNCTUATION = r"""[[[:punct:]]&&\p{ASCII}--["']]"""
_VALUE = rf"""(?: [a-z][A-Za-z\d_]{{0,40}}+ (?:[\-.][A-Za-z\d_]{{1,40}}+){{0,8}}+
                | [A-Z][A-Z\d_]{{0,40}}+
                | [{_PUNCTUATION}--[%{{]]{{2,3}}+ | {_PUNCTUATION} )"""  # `{}` is a placeholder
_QUOTED = rf"""(?P<quoted> ["'“‘„«] (?<![\w"'].) {_VALUE} ["'”’“»] (?!\w) )"""
_LIST = pattern(rf"{_QUOTED} (?: (?: ,?\ \p{{Ll}}{{1,4}}+\  | ,\ ? | \ ?[/|]\ ? ) {_QUOTED} )*+")

_NO_WORD = pattern(r"[_\d] | \p{Ll}\p{Lu} | \b\p{Ll}\p{Ll}-\p{Lu}\p{Lu}\b | true.*false")
_NOUN = any_language("value_nouns")
_BEFORE = pattern(rf"(?ri) {any_language('before_value')} :?\x20".replace("<noun>", _NOUN))
_ARTICLE = pattern(rf"(?ri) \b {any_language('before_named_value')} \x20")
_AFTER = pattern(rf"\x20 {any_language('after_named_value')} \b".replace("<noun>", _NOUN))


def find_literals(text: str) -> Iterator[ProtectedSpan]:
    """In order and disjoint. Straight quotes belong to the value, and others to the language."""
    for found in _LIST.finditer(text):
        spans = found.spans("quoted")
        if (
            _NO_WORD.search(found[0])
            or any(not text[start + 1].isalpha() for start, _ in spans)
            or _BEFORE.match(text, 0, found.start())
            or (_ARTICLE.match(text, 0, found.start()) and _AFTER.match(text, found.end()))
        ):
            for start, end in spans:
                curly = not text[start].isascii()
                yield ProtectedSpan(start + curly, end - curly, "name")
