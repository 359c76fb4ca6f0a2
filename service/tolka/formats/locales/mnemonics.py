"""The sign before a menu item's shortcut letter: `_Open` in GTK, `E&xit` in Qt and Windows."""

from collections.abc import Iterable

import regex

from tolka.formats import txt
from tolka.formats.template import Part, Template, then

# A short label with a capital. Inside a word the sign follows that capital and precedes a small
# letter, which sets it apart from `max_size` and `R&D`.
_LABEL = regex.compile(
    r"(?=[_&]?\p{Lu})(?P<before>(?:[\p{L}'’\-]{1,30}+ ){0,4}(?:\p{Lu}\p{Ll}{0,9}+(?=.\p{Ll}))?)"
    r"(?P<sign>[_&])(?P<after>\p{L}[\p{L}'’\- ]{0,40}+(?:\.\.\.|[…:?])?)"
)


def signs_in(messages: Iterable[str]) -> set[str]:
    """`Max_size` may be an identifier, so `_` is a sign only if some label has it before a word."""
    labels = filter(None, map(_LABEL.fullmatch, messages))
    return {"&", *(label["sign"] for label in labels if not label["before"][-1:].isalpha())}


def read(source: str, template: Template, signs: set[str]) -> Part | None:
    """None if this is no label with a shortcut. The model would copy a word that has the sign."""
    label = _LABEL.fullmatch(source)
    if not label or label["sign"] not in signs or template.is_known(source):
        return None
    first = len(template.passages)
    text = txt.read(label["before"] + label["after"], template)
    signed = then(text, lambda words: _with_sign(words, label["sign"], label["after"][0]))
    return template.unless_unchanged(first, source, signed)


def _with_sign(text: str, sign: str, key: str) -> str:
    """The key stays the same, so that no two items of a menu come to share one."""
    text = text.replace(sign, sign * 2)
    for place in (rf"\b{key}", key):
        if found := regex.search(place, text, regex.IGNORECASE):
            return text[: found.start()] + sign + text[found.start() :]
    words = text.rstrip(".…:?： ")
    return f"{words} ({sign}{key.upper()}){text[len(words) :]}"
