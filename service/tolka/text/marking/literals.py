"""Tells a quoted value, as in `Set the mode to "auto"`, from a quoted word of prose.

`He called it "stupid"` has the same form, so it takes the words around the quotes, or a member of
the same list that is no word. `Click "Save"` names a label, which is translated like the button.
"""

from collections.abc import Iterator

from tolka.text.draft import Mark
from tolka.text.words import pattern

_PUNCTUATION = r"""[[[:punct:]]&&\p{ASCII}--["']]"""
_VALUE = rf"""(?: [a-z][A-Za-z\d_]{{0,40}}+ (?:[\-.][A-Za-z\d_]{{1,40}}+){{0,8}}+
                | [A-Z][A-Z\d_]{{0,40}}+
                | [{_PUNCTUATION}--[%{{]]{{2,3}}+ | {_PUNCTUATION} )"""  # `{}` is a placeholder
_QUOTED = rf"""(?P<quoted> ["'“‘„«] (?<![\w"'].) {_VALUE} ["'”’“»] (?!\w) )"""
_LIST = pattern(rf"{_QUOTED} (?: (?: ,?\ \p{{Ll}}{{1,4}}+\  | ,\ ? | \ ?[/|]\ ? ) {_QUOTED} )*+")

_NO_WORD = pattern(r"[_\d] | \p{Ll}\p{Lu} | \b\p{Ll}\p{Ll}-\p{Lu}\p{Lu}\b | true.*false")
_NOUN = """(?: value | option | mode | setting | default | parameter | argument | flag | key | field
             | column | property | attribute | variable | command | keyword | string )"""
# Most of these are words of prose too, so each counts only in the phrases of a manual.
_BEFORE = pattern(rf"""(?ri) (?:
      \b {_NOUN} (?: \ to | s?\ (?: must | can | should )\ be | \ is (?<!key\ is) )?
                 (?: \ one\ of | \ either )?
    | (?: ^ | [,:;]\  | \b (?: please | and | then | or )\  )
      (?: set (?: \ [^\s.,]{{1,40}} ){{0,3}} \ to | type | enter | returns )
) :?\x20
""")
_ARTICLE = pattern(r"(?ri) \b (?: the | an? )\x20")
_AFTER = pattern(rf"\ (?! value | argument | property ) {_NOUN}s?\b")


def find_literals(text: str) -> Iterator[Mark]:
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
                yield Mark(start + curly, end - curly, "name")
