"""Writes a script's own punctuation where a translation has ASCII.

Most tokenisers turn `，` into `,` before a model sees it, so the model never learns to write it.
They also split a vowel of Thai and Lao in two, which is put together again here.
"""

from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.rules import Rules, rules_for
from tolka.text.words import OBJECT, pattern

_IN_WORD = rf"[\p{{L}}\p{{N}}{OBJECT}]"
_NEXT = pattern(rf"{_IN_WORD} | \p{{M}}")
_PREVIOUS = pattern(rf"(?r){_IN_WORD}")  # the letter, and not a vowel sign on it
# Signs as prose has them: not those of `!=`, `::`, `.NET`, `U.S.`, `...` or `[text](address)`.
_SIGN = pattern(rf"""
    (?<!:) [,;:?!] (?= [?!]*+ (?: {_IN_WORD} | [\s"'()\p{{Pi}}\p{{Pf}}「」『』《》（）] | $ ) )
  | (?<! \. | \.\p{{Latin}} ) (?: \.{{6}} (?!\.) | \. (?= [\s"')\p{{Pf}}」』）] | $ ) )
  | [()]
""")
_SPACES, _SPACES_BEFORE = pattern(r"\ *+"), pattern(r"(?r)\ *+")


def punctuate(translation: Draft, language: str) -> Draft:
    """Marks, numbers and runs of another script stay as they are.

    Nothing depends on text past the next word, so this can be done to a stream's words as well.
    """
    script = rules_for(language)
    if not script.signs and not script.split_vowels:
        return translation
    text, characters = translation.blanked(), list(translation.text)
    for parts, vowel in script.split_vowels.items():
        for found in pattern(parts).finditer(text):
            characters[found.start() : found.end()] = "", vowel
    for start, end in _own_signs(text, script):
        sign = script.signs[text[start:end]]
        characters[start:end] = sign, *[""] * (end - start - 1)
        if script.wide_signs:
            for spaces in (_SPACES_BEFORE.match(text, 0, start), _SPACES.match(text, end)):
                assert spaces is not None
                characters[spaces.start() : spaces.end()] = [""] * len(spaces[0])
    return translation.respelt(characters)


def _own_signs(text: str, script: Rules) -> list[Span]:
    """The ASCII signs that belong to words of the script."""
    letters = {found.start() for found in pattern(script.letter).finditer(text)}
    spans = []
    brackets: list[bool] = []  # for each that is open, whether it is the script's
    for sign in _SIGN.finditer(text) if letters else ():
        if sign[0] not in script.signs:
            continue
        before, after = _PREVIOUS.search(text, 0, sign.start()), _NEXT.search(text, sign.end())
        follows = before is not None and before.start() in letters
        precedes = after is not None and after.start() in letters
        if sign[0] == "(":
            is_own = (follows or precedes) and not text.endswith("]", 0, sign.start())
            brackets.append(is_own)
        elif sign[0] == ")":
            is_own = brackets.pop() if brackets else follows
        else:  # the last sign closes the whole sentence, and the dot of `J. 罗琳` is the initial's
            is_own = follows or after is None or (precedes and sign[0] != ".")
        if is_own:
            spans.append(sign.span())
    return spans
