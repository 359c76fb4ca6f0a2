"""Code that people write in Markdown without backticks, and that CommonMark takes for prose."""

import re

# `__very__` is bold, so a plain word must be a name that Python, JavaScript or C has.
_WORDS = """
    all annotations author bases bool builtins bytes call class closure code contains copy debug
    deepcopy defaults dict dir doc enter eq exit file float format func future ge globals gt hash
    index init int iter le len line loader lt main metaclass missing mocks module mro name ne neg
    new next package path proto pycache qualname reduce repr reversed round self sizeof slots
    snapshots spec str tablename tests typename version weakref wrapped abs cause context traceback
    aenter aexit aiter anext await dev
"""
_FAMILIES = (
    r"(?:get|set|del)(?:attr|attribute|item|state)?|(?:instance|subclass)check"
    r"|[ri]?(?:add|sub|mul|matmul|truediv|floordiv|mod|pow|xor|[lr]shift)"
)
_NAMES = "|".join([*_WORDS.split(), *_WORDS.upper().split(), _FAMILIES])
_BODY = r"[A-Za-z][A-Za-z\d]{0,40}+"
DUNDER = (
    rf"(?<!\w)(?:__(?:{_NAMES})__"
    rf"|__{_BODY}(?:_{_BODY}){{1,8}}+__"  # __post_init__
    rf"|__{_BODY}__(?=\(|\.[a-z]|/\w| = )|(?<=\w[./])__{_BODY}__)(?!\w)"  # a call, a path
)

# MDX has JavaScript's statements. `import the data` and `export default settings` are English.
_NAME = r"[\w$]++"
_MODULE = r"""["'][^\s"']++["'](?:;|\s*$)"""
MODULE_STATEMENT = re.compile(
    rf"""import\ (?: {_MODULE}
                   | (?:type\ )? (?: (?:{_NAME},\ ?)? (?: \{{ | \*\ as\  )
                                  | {_NAME}\ from\ {_MODULE} ) )
       | export\ (?: \{{ | \*\ (?:from|as)\x20
                   | (?:const|let|var)\ (?: [{{\[] | {_NAME}\ ?[=:] )
                   | default\ (?: [{{(\[<"'] | [\w$.]++ (?:[;(]|$) )
                   | (?:default\ )? (?: (?:async\ )?function\*?\ ?[\w$]*+\ ?\(
                                      | class\ {_NAME}\ (?:extends\ |\{{) ) )""",
    re.VERBOSE,
)
