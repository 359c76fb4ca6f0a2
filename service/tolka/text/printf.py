"""printf's directives, as C, Java, Python, Apple, Go, Ruby and PHP write them."""

_NUMBER = r"(?: \d{1,3} | \*(?:\d{1,2}\$)? )"
_FLAGS = r"(?: '[*._](?=\d) | [-+\#0',] ){0,4}"
_WIDTH = rf"{_NUMBER}? (?:\.(?:{_NUMBER}|(?=f)))?"  # and precision
_TYPE = r"(?: (?: hh | ll | I32 | I64 | [hlLqzjt] )? [diuoxXeEfFgGcrspvqSb@] | <PRI\w{2,9}> )"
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
