"""Finds what must come back unchanged: addresses, paths, identifiers, placeholders and emoji.

At each position, the first rule of `RULES` that matches wins. Every repetition is possessive or
bounded, and an ordinary word is skipped whole, so the scan takes linear time on any input.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tolka.text import printf
from tolka.text.draft import Draft, Kind, ProtectedSpan
from tolka.text.rules import any_language
from tolka.text.words import OBJECT, SPACED, UNSPACED, pattern


@dataclass(frozen=True)
class Rule:
    name: str
    pattern: str
    examples: tuple[str, ...]
    kind: Kind | None = "name"  # None for prose, which later rules must not look into
    length: Callable[[str], int] = len  # how much of a match is protected


_LONGEST_WORD = 64
_W = rf"[{SPACED}_]"
_START = rf"(?<!{_W})"  # of a word
_IN_BRACES = rf"[^{{}}\n{OBJECT}]"
# Chinese has no space to end a URL, so its characters belong to one only after a separator.
_URL = rf"""(?: [/=\#]{UNSPACED}++
              | [^\s<>"`{OBJECT}{UNSPACED}[[\p{{P}}\p{{S}}]--\p{{ASCII}}]] )++"""
_FILE = rf"[^\s\\/:*?<>|\"“”,;{OBJECT}，。；：！？]"
_DATE_FIELD = r"(?: y{2,4} | Y{2,4} | M{1,4} | d{1,4} | DD? | HH? | hh? | mm | ss ) \b"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}--[©®™]]"
_JOINS = r"[\p{M}\u200d\U000e0020-\U000e007f]"  # variants, joiners and the tags of flags

_IDENTIFIER = pattern(rf"""
    [_@=\\\#] | :: | -> | \(\) | \+\+ | ^{any_language("modifier_keys")}\+
  | \p{{L}}\d | \d\p{{Lu}}{{2}} | \p{{Lu}}-\d | \p{{Ll}}:\d{{4}}  # x86, 2FA, INV-7, host:8000
  | \b\p{{Ll}}\p{{Lu}} | (?<!\bM)\p{{Ll}}\p{{Ll}}\p{{Lu}}         # iPhone, userName; not MacLeod
  | \w\w\.\p{{Ll}}\w | \w{{3}}\.\p{{Ll}}$ | \w\.\p{{Ll}}{{2,4}}$ | \w\w\.\p{{Lu}}{{3}}$  # a.txt
  | \d\.\d++\.\d | \d[\-/]\d++[\-/]\d | ^0\d\d | \d{{7}}   # versions, dates, serial numbers
  | ^[a-z]++(?:/[a-z\-]++){{3}}                            # a path; not he/she/they
  | ^.{{{_LONGEST_WORD}}}
""")
_COMPOUND = pattern(r"(?<=^\p{Ll}?\p{Lu}[\p{L}\d]{1,30}) -\p{Lu}?\p{Ll}{4,}+$")  # YouTube-Kanal
_CLOSERS = {")": "(", "]": "[", "}": "{"}


def _identifier_length(token: str) -> int:
    """0 for an ordinary word. The ordinary half of a compound is left out."""
    token = _COMPOUND.sub("", token)
    return len(token) if _IDENTIFIER.search(token) else 0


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


RULES = (
    Rule(
        "prose",  # most of any text, so it comes first for speed
        rf"""(?: \p{{Lu}}?\p{{Ll}}{{1,40}}+
                 (?: [,.]?\ (?=\p{{L}}) | \.?$ | (?<!yyyy) (?:['’]\p{{Ll}} | [,.]?["”]?) \  )
             ){{1,50}}+
           | [\s,"“”]++ | [{UNSPACED}&&\p{{L}}]++""",
        ("House", "今天"),
        kind=None,
    ),
    Rule(
        "number",
        rf"""\d{{1,3}}+ (?:[,'’\ \u00a0\u202f]\d{{3}}(?!\d))++ (?:[.,]\d++)?
           | \d++,\d++ | {any_language("clock_times")}""",
        ("1 000 000", "3,005", "19h30"),
        kind=None,
    ),
    Rule(
        "emoji",
        rf"""(?: (?: {_PICTURE} | [0-9\#*]\ufe0f?\u20e3 ) {_JOINS}*+ )++
           | (?<!\S) (?: [:;]-?[()DP] | <3 ) (?![^\s.,!?])""",
        ("👍🏿", "🇳🇴", "1️⃣", ":-)"),
        kind="emoji",
    ),
    Rule(
        "windows_variable",  # before printf's, or `%path%` would be read as `%p`; not `%lld%%`
        rf"% (?!{printf.UNNAMED}_?%) [A-Za-z_]{_W}{{2,60}}+%(?![\\sd])",
        ("%PATH%", "%path%"),
    ),
    Rule(
        "date_pattern",  # the lookahead rules out a unit on its own, such as `mm`
        rf"""{_START} (?= yyyy | YYYY | MMM\ [dDyY] | MMMM | [Hh]{{1,2}}:mm
                        | [dDMm]{{1,2}}[\-/.][dDMmyY]{{2}} )
             {_DATE_FIELD} (?: (?:[\-/.:]|,?\ ) {_DATE_FIELD} ){{0,7}}+ (?![.\-/@]{_W})""",
        ("dd/mm/yyyy", "MMM d, yyyy", "HH:mm:ss"),
    ),
    Rule(
        "unnamed_placeholder",
        rf"""(?<!\d) %{printf.UNNAMED} | %[sd@](?!\w)
           | \{{ (?:[:!]{_IN_BRACES}{{1,20}}+)? \}}""",
        ("%s", "%-8.2f", "%,d", "{}", "{:.2f}"),
        kind="ordered",
    ),
    Rule(
        "tag",
        rf"</? {_W}[{_W}:.\-]{{0,60}}+ (?: \s[^<>=\n]{{1,80}}+=[^<>\n]{{1,400}}+ | \ ?/ )? >",
        ("</b>", "<0>", '<a href="/x y">'),
        kind="ordered",
    ),
    Rule(
        "inflection",  # around words that Apple's systems make agree
        r"\^\[ | \]\(inflect:\ ?true\)",
        ("^[", "](inflect: true)"),
        kind="ordered",
    ),
    Rule("code", r"``[^`\n]{1,400}+`` | `[^`\n]{1,400}+`", ("`make all`",)),
    Rule(
        "brace_placeholder",  # nested up to three deep; three words in braces are prose
        rf"""[$%\#]? \{{ (?! \p{{L}}++(?:\ \p{{L}}++){{2}} )
             (?: {_IN_BRACES}{{1,200}}+
               | \{{ (?: {_IN_BRACES}{{1,200}}+ | \{{{_IN_BRACES}{{0,200}}+\}} ){{0,4}}+ \}}
             ){{1,8}}+ \}}""",
        ("{name}", "{{ user.name }}", "${total}", "{% if user %}"),
    ),
    Rule(
        "percent_placeholder",  # printf's with a name or a position, Apple's, Qt's and strftime's
        rf"""%% | %arg\b | %{printf.NAMED}
           | (?<!\d)% (?: L?\d{{1,2}}(?!\d) | [-+\#]?[A-Za-z]\b | Ln\b ) | %n(?!\p{{Ll}})""",
        ("%2$s", "%(name)s", "%1", "%Y", "%1$#@files@", "%arg"),
    ),
    Rule(
        "dollar_variable",
        rf"""\$\$++ | \$\w{{0,2}}\([^()\n]{{1,200}}+\)
           | \$[A-Za-z_]{_W}*+\$? | \$\d(?![\d.,]|\ ?[a-z])""",
        ("$HOME", "$t(common.save)", "$$"),
    ),
    Rule("prompt", r"[\[(] [yY]/[nN] [\])]", ("[y/N]",)),
    Rule("template_code", r"<[%?!][^<>\n]{1,400}+> | \[\[[^\[\]\n]{1,100}+\]\]", ("<%= name %>",)),
    Rule(
        "control_token",
        r"<\|[^<>\n]{1,60}+> | >>\w{1,20}<< | \[/?[A-Z][A-Z_\d]{1,30}\]",
        ("<|endoftext|>", ">>fra<<", "[MASK]"),
    ),
    Rule(
        "escape",
        r"&\#?\w{1,30}; | \x1b\[[\d;]{0,20}[A-Za-z] | \\(?: [Nnrt] | u\p{AHex}{4} | x\p{AHex}{2} )",
        ("&nbsp;", "\x1b[1m", r"\n", r"\N"),
    ),
    Rule(
        "linked_message",  # stands for the string of another key
        rf"""@ (?:\.[A-Za-z]{{1,30}}+)? :
             (?: \.?{_W}++ (?:[.\-/]{_W}++)*+ | \([\w.\-]{{1,200}}+\)
               | \{{{_IN_BRACES}{{1,200}}+\}} )""",
        ("@:home.title", "@.lower:basket", "@:(a.b)", "@:{'a b'}"),
    ),
    Rule("colon_name", rf"{_START} :[a-z][\w+\-]{{1,40}}+:?", (":attribute", ":happy_cat:")),
    Rule("mention", rf"{_START} [@\#]{_W}++(?:[.\-/@]{_W}++)*+", ("@name", "#4711")),
    Rule(
        "url",
        rf"""{_START} (?: (?i: [a-z][a-z\d+\-]{{1,20}}+:// | www\. | mailto: | tel:(?=[+\d])
                             | urn:(?=\w) | data:(?=\w++/) )
               | (?:[a-z\d\-]{{1,63}}+\.){{1,8}}[a-z\d]{{1,24}}+ (?::\d{{1,5}})? (?=/|\?\w)
             ) {_URL}""",
        ("https://example.org/a?b=c#top", "mailto:help@example.org", "example.org/help"),
        length=_without_punctuation,
    ),
    Rule(
        "path",  # on Windows, where a folder's name may have spaces, and on Unix
        rf"""{_START} (?: [A-Za-z]:(?:\\|/(?={_W})) | \\\\ | \.{{1,2}}\\ | %{_W}{{2,60}}%\\ )
               (?: {_FILE}{{1,255}}+ (?:\ {_FILE}{{1,60}}+){{0,3}} \\++ | {_FILE}{{0,255}}+/ )*+
               {_FILE}*+
           | {_START} (?:~|\.{{1,2}})? (?: /[{_W}.\-~*+@]++ )++ /?""",
        (r"D:\Program Files\run.exe", r"%APPDATA%\Tolka", "/etc/hosts", "../src/main.rs"),
        length=_without_punctuation,
    ),
    Rule(
        "flag",
        rf"""(?=-) (?<=(?:^|[\s(\[/|])["'“‘„«]?) (?<!\b{any_language("conjunctions")}\ (?=-\w{{4}}))
             --?[A-Za-z][{_W}\-]*+ (?:={_URL})?""",
        ("-v", "--output=dist/app"),
        length=_without_punctuation,
    ),
    Rule(
        "extension",
        rf"{_START} (?<![.\p{{Pe}}\p{{Pf}}]) \*?\.[a-z]{_W}*+ (?:[./\-]{_W}++)*+",
        (".gitignore", "*.txt"),
    ),
    Rule(
        "call_or_index",  # not `file(s)` or `city[1]`
        rf"""{_START} [a-z_][a-z_\d.]{{0,60}}+
             (?: \( (?:["']|\d++,\ ) [^()\n{OBJECT}]{{0,200}}+ \)
               | \[ (?: ["'][^\[\]\n{OBJECT}]{{1,60}}+ | [0ijk] ) \] )++""",
        ('print("hello world")', "user['name']", "items[0]"),
    ),
    Rule(
        "identifier",  # matches any run of joined words, and `_IDENTIFIER` decides
        rf"""{_W}++
             (?: (?: [.\-/@=+] | :: | -> | :(?=\d) | :(?<=@[\w.\-]{{1,60}}:) | '(?=\w{{1,30}}+@)
                   | \\(?! [nrt] | N\p{{Lu}}\p{{Ll}} | (?<=\ \p{{Ll}}{{1,40}}\\)N )  # ASS has \N
                   | \\(?=\w{{1,60}}+\.\w)
                   | \{{'@'\}} ) {_W}++ )*+  # an address, as vue-i18n escapes it
             (?: \(\) | \+\+(?!\w) | (?<=\b[A-Z])\# )?""",
        (
            "max_retries",
            "me@example.org",
            "me{'@'}example.org",
            "README.md",
            "v2.10.3",
            "Strg+C",
            "C++",
        ),
        length=_identifier_length,
    ),
    Rule(
        "symbol",
        rf"(?: [\p{{So}}\p{{Sm}}©®™--[\p{{ASCII}}°{OBJECT}{_PICTURE}]] \p{{M}}*+ )++",
        ("→", "©"),
        kind="symbol",
    ),
)

_BY_NAME = {rule.name: rule for rule in RULES}
_SKIP = "(*SKIP)(*FAIL)"  # report no match, and search on from the end of this one
SCANNER = pattern("|".join(f"(?P<{r.name}>{r.pattern}){'' if r.kind else _SKIP}" for r in RULES))


def words_run_together(sentence: Draft) -> list[str]:
    """What is protected for its length alone, and may be prose that has lost its spaces."""
    names = (sentence.text[mark.start : mark.end] for mark in sentence.marks if mark.kind == "name")
    return [name for name in names if len(name) >= _LONGEST_WORD and name.isalpha()]


def find_protected(text: str) -> Iterator[ProtectedSpan]:
    """In order and disjoint."""
    for found in SCANNER.finditer(text):
        rule = _BY_NAME[str(found.lastgroup)]
        if rule.kind and (length := rule.length(found[0])):
            yield ProtectedSpan(found.start(), found.start() + length, rule.kind)
