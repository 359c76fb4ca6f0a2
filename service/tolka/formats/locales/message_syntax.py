"""Syntax that an app reads inside a string: plural forms parted by `|`, links, and Markdown."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from tolka.formats.inline.flow import Close, Open
from tolka.formats.locales.plurals import COUNTS
from tolka.results import Span
from tolka.text.marking.protected import find_protected
from tolka.text.words import WORD, trimmed

_NUMBER = r"\s*+(?:[-+]?(?:\d++(?:\.\d++)?|Inf)|\*)\s*+"
# The counts that a form is for, in Laravel and Symfony: `{0}`, `[2,*]`, `]1,Inf[`.
_COUNTS = re.compile(rf"\s*+(\{{{_NUMBER}(?:,{_NUMBER})*+\}}|[\[\]]{_NUMBER}(?:,{_NUMBER})?[\[\]])")
_CODE = r"`[^`\n]{1,400}+`|\{[^{}\n*\[]{0,400}+\}|<(?:code|kbd)>[^<]{0,400}+|<[^<>\n]{1,400}+>"
_BAR = re.compile(rf"(?P<bar>\|{{4}}|\|)|{_CODE}|\[[^\[\]]{{1,400}}+\]|\([^()]{{1,400}}+\)")
_COUNT_NAME = re.compile(r"[{%:] ?(?:n|d|(?:smart_)?count)\b")  # `{n}`, `%count%`, `:count`
_LINK = re.compile(r"@[.\w]*+:[^({]++")
_STEM = 3  # letters that the forms of a word share

_MARKDOWN = re.compile(
    rf"""(?<![\w^\]]) (?P<bracket>!?\[) (?P<label> (?:[^\[\]\n]|\[[^\[\]\n]{{0,80}}+\]){{1,400}}+ )
           \] (?: \( (?:\{{[^{{}}\n]{{0,80}}+\}}|[^\s()]|\([^\s()]{{0,80}}+\)){{1,2000}}+
                     (?:\ "[^"\n]{{0,200}}+")? \) | \[\d{{1,3}}\] )
      | (?<![*~\\]) (?P<sign>\*{{2,3}}|~~) (?=[^\s*~/]) (?P<strong>.{{1,400}}?) (?<![\s\\])
           (?P=sign) (?![*~])
      | (?<![^\s(\["'“]) \* (?=[\w{{\[]|%\S) (?P<stressed>[^*\n]{{1,400}}+) (?<![\s\\]) \* (?![\w*])
      # One word between underscores may be a placeholder, such as `_TOTAL_`, but not `_Note:_`.
      | (?<![^\s(\["'“]) (?P<low>__?)
           (?P<phrase> [^\s_]{{1,80}}+\ [^_\n]{{1,400}}+ | [^\W_]{{1,80}}+[:.!?] ) (?<!\s)
           (?P=low) (?!\w)
      | {_CODE} | (?:https?://|www\.)\S++""",
    re.VERBOSE,
)


def find_forms(text: str, needs_counts: bool) -> list[Span]:
    """The words of each plural form, without its counts. Empty if the text is one message."""
    if "|" not in text or "\n" in text.strip():
        return []
    spans, position = [], 0
    while position <= len(text):
        counts = _COUNTS.match(text, position)
        bars = (m for m in _BAR.finditer(text, counts.end() if counts else position) if m["bar"])
        end, following = next((bar.span() for bar in bars), (len(text), len(text) + 1))
        spans.append((position, end))
        position = following
    found = [_COUNTS.match(text, *span) for span in spans]
    stated = [counts[1] for counts in found if counts]
    # `{0}` is a placeholder in `{0} file|{0} files`, and in `one file|{0} files`.
    has_counts = len(set(stated)) > 1 or any(each[0] != "{" for each in stated) or stated == ["{1}"]
    has_counts |= len(stated) == 1 and found[0] is not None
    forms = [
        trimmed(text, counts.end() if counts and has_counts else start, end)
        for counts, (start, end) in zip(found, spans, strict=True)
    ]
    texts = [text[start:end] for start, end in forms]
    are_apart = all(texts) and not any(_goes_on(*pair) for pair in pairwise(texts))
    return forms if len(forms) > 1 and (has_counts or (are_apart and not needs_counts)) else []


def form_counts(text: str, forms: Sequence[Span]) -> Sequence[Collection[int]]:
    """The counts that each form is for. A bar may part other things, as in `Sign in | Sign up`."""
    texts = [text[start:end] for start, end in forms]
    ends = [0, *(end for _, end in forms[:-1])]
    gaps = (
        text[end:start].lstrip().lstrip("|") for end, (start, _) in zip(ends, forms, strict=True)
    )
    stated = [_stated_counts(found[1]) if (found := _COUNTS.match(gap)) else () for gap in gaps]
    if any(stated):
        return stated
    if _COUNT_NAME.search(texts[-1]) or texts[-1] in (f"{texts[-2]}s", f"{texts[-2]}es"):
        if len(texts) == 2:
            return [(1,), COUNTS[2:]]
        if len(texts) == 3 and not _COUNT_NAME.search(texts[0]):  # `no files`, in Vue I18n
            return [(0,), (1,), COUNTS[2:]]
    return stated


def _stated_counts(counts: str) -> list[int]:
    """Of a list in braces, or the first few of a range, whose brackets may face outwards."""
    numbers = [float(each.replace("*", "Inf")) for each in counts[1:-1].split(",")]
    if counts[0] == "{":
        return [int(each) for each in numbers if 0 <= each < 1e9 and each.is_integer()]
    first = int(min(max(numbers[0], 0), 1e9)) if numbers[0] != float("inf") else 0
    left_out = (numbers[0] if counts[0] == "]" else -1, numbers[-1] if counts[-1] == "[" else -1)
    return [n for n in range(first, first + 5) if n <= numbers[-1] and n not in left_out]


def _goes_on(before: str, after: str) -> bool:
    """Whether a sentence runs across the bar, as `Use | to join them` does."""
    stems = [{word[:_STEM] for word in WORD.findall(each.lower())} for each in (before, after)]
    return before[0].isupper() and after[0].islower() and not stems[0] & stems[1]


def find_links(text: str) -> set[str]:
    """Those to other keys that no bracket ends, such as `@:menu.save`."""
    spans = find_protected(text) if "@" in text else ()
    return {
        text[each.start : each.end] for each in spans if _LINK.fullmatch(text, each.start, each.end)
    }


def with_links_apart(source: str, links: set[str], translation: str) -> str:
    """The app would read a hyphen or a full stop after a link as a part of its key."""

    def apart(found: re.Match[str]) -> str:
        link = found[0]
        known = max((each for each in links if link.startswith(each)), key=len, default=link)
        rest = link.removeprefix(known)
        is_whole = not rest or known + rest[0] in source
        return link if is_whole else f"{known} {rest.removeprefix('-')}"

    return re.sub(r"@[.\w]{0,31}+:[^\s@|{}()<]++", apart, translation)


def find_markdown(
    text: str, start: int = 0, end: int | None = None
) -> Iterator[tuple[Span, Open | Close]]:
    """The delimiters of emphasis and links, in order. A link's address is a part of its end.

    A Markdown parser would take placeholders and escapes of the app for its own syntax.
    """
    piece = text[start:end]
    for match in _MARKDOWN.finditer(piece):
        group = next((g for g in ("label", "strong", "stressed", "phrase") if match[g]), None)
        if group:
            name = "a" if group == "label" else "em"
            first, last = match.span(group)
            yield (start + match.start(), start + first), Open(piece[match.start() : first], name)
            yield from find_markdown(text, start + first, start + last)
            yield (start + last, start + match.end()), Close(piece[last : match.end()], name)
