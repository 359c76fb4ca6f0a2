"""printf's directives, as C, Java, Python, Apple, Go, Ruby and PHP write them."""

import re

from tolka.text.draft import Draft
from tolka.text.words import pattern

_NUMBER = r"(?: \d{1,4} | \*(?:\d{1,2}\$)? )"
_FLAGS = r"(?: '[*._](?=\d) | [-+\#0',] ){0,4}"
_WIDTH = rf"{_NUMBER}? (?:\.(?:{_NUMBER}|(?=f)))?"  # and precision
_TYPE = r"(?: (?: hh | ll | I32 | I64 | [hlLqzZjt] )? [diuoxXeEfFgGcrspvqSb@] | <PRI\w{2,9}> )"
_RARE_TYPE = r"(?: [tT][A-Za-z] | L?[aA] | [BCDhHOtTUw] )"  # Java's `tH` is the hour of a date
_ANY_TYPE = rf"(?: {_TYPE} | {_RARE_TYPE} )"
_POSITION = r"(?: \d{1,2}\$ | \[\d{1,2}\] )"
_NAME = r"(?: \([\w.\-][\w.\-\ ]{0,59}+\) | <(?!PRI)\w{1,60}+> )"

# Both are what follows the `%`. The first says which argument it takes, and so may move.
NAMED = rf"""(?: {_POSITION}? \#@\w{{1,60}}@
  | {_POSITION}? {_NAME} {_FLAGS} {_WIDTH} {_ANY_TYPE}
  | {_POSITION} [-+\#0',(\ ]{{0,4}} {_FLAGS} {_WIDTH} {_ANY_TYPE}
  | {_FLAGS} {_WIDTH} (?: \[\d{{1,2}}\] | <(?!PRI)\w{{1,60}}+> ) {_ANY_TYPE} )"""
# A bracket, a space or a rare letter may begin prose, so with those the directive must end a word.
UNNAMED = rf"""(?! {NAMED} ) <? (?: {_FLAGS} {_WIDTH} {_TYPE}
  | (?: {_FLAGS} \( {_FLAGS} {_WIDTH} [deEfgG] (?!\)\w)
      | (?![A-Za-z]\b) {_FLAGS} (?: {_WIDTH} [tT][A-Za-z] | (?=[\d.]) {_WIDTH} L?[aA] )
      | (?<=<) {_RARE_TYPE}
      | (?<!\d\s%|[\w%]%) \ {_FLAGS} {_WIDTH} [df] (?!['’.]\w)
    ) (?![\p{{L}}\d]) )"""

_DIRECTIVE = rf"% (?: {NAMED} | (?<!\d%) {UNNAMED} | [sd@](?!\w) )"
_SIGN = pattern(rf"""(?=%) (?:
    (?<=://\S{{0,200}}) %\p{{AHex}}{{2}}                 # an escape in a URL
  | %%\p{{L}}\w{{0,60}}+%%                               # %%NAME%%
  | (?P<directive> %% | {_DIRECTIVE} (?!\p{{Ll}}{{3}}) )  # not Drupal's %site
  | {_DIRECTIVE} | %[nm]                                 # %n is Qt's count too
  | (?P<other> % ) )""")
_SIGNS = pattern(rf"%% | {_DIRECTIVE} | %[nm]")
_UNNAMED = pattern(rf"%% (*SKIP)(*FAIL) | %{UNNAMED}")


def is_format_string(text: str) -> bool:
    """Whether it has a directive, and no sign that printf would refuse: `%{count}`, `%1`, `50%`."""
    kinds = {found.lastgroup for found in _SIGN.finditer(text)} if "%" in text else set()
    return "directive" in kinds and "other" not in kinds


def count_unnamed(text: str) -> int:
    return len(_UNNAMED.findall(text))


def with_signs_doubled(translation: Draft, source: Draft) -> Draft:
    """Doubles each percent sign that is no part of a directive or a protected span of `source`."""
    text = translation.text
    if "%" not in text:
        return translation
    spans = (source.text[m.start : m.end] for m in source.marks if m.kind != "term")
    known = {*_SIGNS.findall(source.text), *(span for span in spans if "%" in span)}
    copied = "".join(f"{re.escape(each)}|" for each in sorted(known, key=len, reverse=True))
    # In `%%s` from a source with `%s`, the first sign is the model's.
    pair = rf"%(?!{copied}(?!))%"
    characters = list(text)
    for found in re.finditer(f"{copied}{pair}|(%)", text):
        if found[1]:
            characters[found.start()] = "%%"
    return translation.respelt(characters)
