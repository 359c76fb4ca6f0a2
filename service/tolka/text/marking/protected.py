"""Finds what must come back unchanged: addresses, paths, identifiers, placeholders and emoji.

Every repetition here is possessive or bounded, and a token that turns out to be an ordinary word
is skipped whole, so the scan takes linear time on any input.
"""

from collections.abc import Iterator

from tolka.text.draft import Kind, Mark
from tolka.text.words import OBJECT, SPACED, UNSPACED, pattern

_W = rf"[{SPACED}_]"
_CLOSED = rf"[^{{}}\n{OBJECT}]"  # inside braces
# Chinese has no space to end a URL, so its characters belong to one only after a separator.
_URL = rf"""(?: [/=\#]{UNSPACED}++
              | [^\s<>"`{OBJECT}{UNSPACED}[[\p{{P}}\p{{S}}]--\p{{ASCII}}]] )++"""
_FILE = rf"[^\s\\/:*?<>|\"“”,;{OBJECT}，。；：！？]"
_FLAGS = r"[-+\#0']{0,4} (?:\d{1,3}|\*)? (?:\.(?:\d{1,3}|\*))? (?:hh|ll|[hlLqzjt])?"
_CONVERSION = r"(?: [diuoxXeEfFgGcrspvqSb@] )"
_DATE_FIELD = r"(?: y{2,4} | Y{2,4} | M{1,4} | d{1,4} | DD? | HH? | hh? | mm | ss ) \b"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}--[©®™]]"
_JOINS = r"[\p{M}\u200d\U000e0020-\U000e007f]"  # variants, joiners and the tags of flags

_SCANNER = pattern(rf"""
    \p{{Lu}}?\p{{Ll}}{{1,40}}+ (?: [,.]?\ (?=\p{{L}}) | \.?$ ) (*SKIP)(*FAIL)  # the common case
  | \d{{1,3}}+ (?:[,'’\ \u00a0\u202f]\d{{3}}(?!\d))++ (?:[.,]\d++)? (*SKIP)(*FAIL)  # an amount
  | (?: \d++,\d++ | \d\d?h\d\d\b ) (*SKIP)(*FAIL)  # a decimal, or a time in French
  | (?P<emoji> (?: (?: {_PICTURE} | [0-9\#*]\ufe0f?\u20e3 ) {_JOINS}*+ )++
      | (?<!\S) (?: [:;]-?[()DP] | <3 ) (?![^\s.,!?]) )
  | (?P<name> %[A-Za-z_]{_W}{{2,60}}+%(?![\\sd]) )  # before `%path%` passes for `%p`
  | (?<!{_W}) (?P<name>  # a pattern for dates, which begins with more than a unit such as `mm`
        (?= yyyy | YYYY | MMM\ [dDyY] | MMMM | [Hh]{{1,2}}:mm | [dDMm]{{1,2}}[\-/.][dDMmyY]{{2}} )
        {_DATE_FIELD} (?: (?:[\-/.:]|,?\ ) {_DATE_FIELD} ){{0,7}}+ (?![.\-/@]{_W}) )
  | (?P<ordered>
        (?<!\d) %{_FLAGS}{_CONVERSION} | %[sd@](?!\w)
      | \{{ (?:[:!]{_CLOSED}{{1,20}}+)? \}}
      | </? {_W}[{_W}:.\-]{{0,60}}+ (?: \s[^<>=\n]{{1,80}}+=[^<>\n]{{1,400}}+ | \ ?/ )? >
    )
  | (?P<name>
        ``[^`\n]{{1,400}}+`` | `[^`\n]{{1,400}}+`
      | [$%\#]? \{{ (?! \p{{L}}++(?:\ \p{{L}}++){{2}} )  # three words are prose
            (?&braced) \}}
      | %% | %(?:\d{{1,2}}\$|\([\w.\-]{{1,60}}\)|<\w{{1,60}}>){_FLAGS}{_CONVERSION}
      | %\#@\w{{1,60}}@ | (?<!\d)% (?: L?\d{{1,2}}(?!\d) | -?[A-Za-z]\b )  # Qt's, and strftime's
      | \$\$++ | [\[(] [yY]/[nN] [\])]
      | \$\w{{0,2}}\([^()\n]{{1,200}}+\) | \$[A-Za-z_]{_W}*+\$? | \$\d(?![\d.,]|\ ?[a-z])
      | <[%?!][^<>\n]{{1,400}}+> | <\|[^<>\n]{{1,60}}+> | >>\w{{1,20}}<<
      | \[\[[^\[\]\n]{{1,100}}+\]\] | \[/?[A-Z][A-Z_\d]{{1,30}}\]
      | &\#?\w{{1,30}}; | \x1b\[[\d;]{{0,20}}[A-Za-z]
      | \\(?: [nrt] | u\p{{AHex}}{{4}} | x\p{{AHex}}{{2}} )
      | (?<!{_W}) (?: :[a-z][\w+\-]{{1,40}}+:? | [@\#]{_W}++(?:[.\-/@]{_W}++)*+ )
    )
  | (?<!{_W}) (?P<open>  # may have swallowed the punctuation that follows it
        (?i: [a-z][a-z\d+\-]{{1,20}}+:// | www\. | mailto: | tel:(?=[+\d]) | urn:(?=\w)
           | data:(?=\w++/) ) {_URL}
      | (?:[a-z\d\-]{{1,63}}+\.){{1,8}}[a-z\d]{{1,24}}+ (?::\d{{1,5}})? (?=/|\?\w) {_URL}
      | (?: [A-Za-z]:(?:\\|/(?={_W})) | \\\\ | \.{{1,2}}\\ | %{_W}{{2,60}}%\\ )
            (?: {_FILE}{{1,255}}+ (?:\ {_FILE}{{1,60}}+){{0,3}} \\++ | {_FILE}{{0,255}}+/ )*+
            {_FILE}*+
      | (?:~|\.{{1,2}})? (?: /[{_W}.\-~*+@]++ )++ /?
      | (?<=(?:^|[\s(\[/|])["'“‘„«]?) (?<!\b(?:und|oder)\ (?=-\w{{4}}))
            --?[A-Za-z][{_W}\-]*+ (?:={_URL})?
      | (?<![.\p{{Pe}}\p{{Pf}}]) \*?\.[a-z]{_W}*+ (?:[./\-]{_W}++)*+
    )
  | (?<!{_W}) (?P<name> [a-z_][a-z_\d.]{{0,60}}+  # a call or an index; not `file(s)` or `city[1]`
        (?: \( (?:["']|\d++,\ ) [^()\n{OBJECT}]{{0,200}}+ \)
          | \[ (?: ["'][^\[\]\n{OBJECT}]{{1,60}}+ | [0ijk] ) \] )++ )
  | (?P<token> {_W}++
        (?: (?: [.\-/@=+] | :: | -> | :(?=\d) | :(?<=@[\w.\-]{{1,60}}:) | '(?=\w{{1,30}}+@)
              | \\(?![nrt]) | \\(?=\w{{1,60}}+\.\w) ) {_W}++ )*+
        (?: \(\) | \+\+(?!\w) | (?<=\b[A-Z])\# )? )
  | (?P<symbol> (?: [\p{{So}}\p{{Sm}}©®™--[\p{{ASCII}}°{OBJECT}{_PICTURE}]] \p{{M}}*+ )++ )
  (?(DEFINE) (?P<braced>
        (?: {_CLOSED}{{1,200}}+
          | \{{ (?: {_CLOSED}{{1,200}}+ | \{{{_CLOSED}{{0,200}}+\}} ){{0,4}}+ \}}
        ){{1,8}}+ ) )
""")

_IDENTIFIER = pattern(r"""
    [_@=\\\#] | :: | -> | \(\) | \+\+ | ^(?:Ctrl|Alt|Shift|Cmd|Strg)\+
  | \p{L}\d | \d\p{Lu}{2} | \p{Lu}-\d | \p{Ll}:\d{4}     # x86, 2FA, INV-7, host:8000
  | \b\p{Ll}\p{Lu} | (?<!\bM)\p{Ll}\p{Ll}\p{Lu}          # iPhone, userName; not MacLeod
  | \w\w\.\p{Ll}\w | \w{3}\.\p{Ll}$ | \w\.\p{Ll}{2,4}$ | \w\w\.\p{Lu}{3}$  # a.txt; not p.m.
  | \d\.\d++\.\d | \d[\-/]\d++[\-/]\d | ^0\d\d | \d{7}   # versions, dates, serial numbers
  | ^[a-z]++(?:/[a-z\-]++){3}                            # a path; not he/she/they
  | ^.{64}
""")
_COMPOUND = pattern(r"(?<=^\p{Ll}?\p{Lu}[\p{L}\d]{1,30}) -\p{Lu}?\p{Ll}{4,}+$")  # YouTube-Kanal
_CLOSERS = {")": "(", "]": "[", "}": "{"}


def find_protected(text: str) -> Iterator[Mark]:
    """In order and disjoint."""
    for found in _SCANNER.finditer(text):
        start, end = found.span()
        kind: Kind = "name"
        if found["open"]:
            end = start + _without_punctuation(found[0])
        elif found["token"]:
            token = _COMPOUND.sub("", found[0])
            if not _IDENTIFIER.search(token):
                continue
            end = start + len(token)
        elif found["ordered"]:
            kind = "ordered"
        elif found["emoji"]:
            kind = "emoji"
        elif found["symbol"]:
            kind = "symbol"
        yield Mark(start, end, kind)


def _without_punctuation(address: str) -> int:
    """The length of a URL or path, less the marks that belong to the sentence around it."""
    unopened = {shut: address.count(shut) - address.count(pair) for shut, pair in _CLOSERS.items()}
    end = len(address)
    while end > 1:
        last = address[end - 1]
        if unopened.get(last, 0) > 0:
            unopened[last] -= 1
        elif last not in ".,;:!?'":
            break
        end -= 1
    return end
