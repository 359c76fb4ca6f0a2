"""Faults in what a translation says, whoever wrote it."""

import re
from collections import Counter

from tolka.formats.document import Unit
from tolka.text import printf
from tolka.text.marking.icu import has_choice
from tolka.text.words import pattern

_CONFLICT_MARK = re.compile(r"^(?:<{7}|>{7})(?: .*)?$")
# Also inside quotes, code and tags, which `find_protected` would take whole.
_PLACEHOLDER = pattern(rf"""%% (*SKIP)(*FAIL)
  | (?P<unnamed> (?<!\d) %{printf.UNNAMED} | %[sd@](?!\w) | \{{\}} )
  | %{printf.NAMED} | (?<!\d) %L?\d{{1,2}} (?!\d)
  | [$%]? \{{{{1,3}}+ (?:-?\ )? [\w.$]++ (?: [:!,] [^{{}}\n]*+ )? \ ? \}}{{1,3}}""")
_COLON_NAME = re.compile(r"(?<![^\s(\"'“]):[a-z][a-z_]++(?!:)")  # Laravel also fills in `:Name`
_LAYOUT = re.compile(r"(?<=^%)(?:\d+\$)?[-\d.]*+(?=[A-Za-z@])")  # `%1$s` and `%12s` fit `%s`
_DATE_FIELD = re.compile(r"%-?[aAbBHIMYy]\b")  # each language has its own pattern for a date
_CHOICE = re.compile(r"\{\s*(\w+)\s*,\s*(?:plural|select|selectordinal)\s*,")
_ONE_NUMBER = re.compile(r"(?:\b|_)(?:zero|one|two)\W*$")  # the key of a form that may spell it


def conflict_line(translation: str, source: str) -> int | None:
    """Of the first mark that git left. A page about git may have its own."""
    quoted = set(source.splitlines())
    for number, line in enumerate(translation.splitlines(), 1):
        if _CONFLICT_MARK.match(line) and line not in quoted:
            return number
    return None


def placeholder_fault(source: Unit, translation: Unit) -> str:
    """How a string's placeholders differ from its source's, or nothing."""
    sources = [source.original or source.source]
    text = translation.source if translation.target is None else translation.target
    if translation.plural:
        sources, text = [translation.source, translation.plural[0]], translation.text
    original = "\n".join(sources)
    if _DATE_FIELD.search(original):
        return ""
    if has_choice(original) or has_choice(text):  # whose braces hold prose
        if _open_braces(text) != _open_braces(original):
            return "has a brace without its partner"
        names, words = set(_CHOICE.findall(original)), set(re.findall(r"\{\s*(\w+)", text))
        return _describe("lacks", {f"{{{name}}}" for name in names - words})

    wanted, found = _placeholders(original), _placeholders(text)
    if translation.plural or (translation.target is not None and "\n" in text):
        wanted, found = Counter(set(wanted)), Counter(set(found))  # it may have more forms
    lacking, extra = set(wanted - found), set(found - wanted)
    lacking.update(name for name in _COLON_NAME.findall(original) if name not in text.lower())
    if source.target is None and _ONE_NUMBER.search(source.key or "") and len(lacking | extra) == 1:
        return ""  # `One file` and `{count} Datei` fit each other
    return ", and ".join(filter(None, [_describe("lacks", lacking), _describe("adds", extra)]))


def _placeholders(text: str) -> Counter[str]:
    """One with a name or a position may be repeated, and so counts once."""
    found = list(_PLACEHOLDER.finditer(text))
    unnamed = [each[0] for each in found if each["unnamed"]]
    named = {each[0].replace(" ", "") for each in found if not each["unnamed"]}
    return Counter(_LAYOUT.sub("", each) for each in (*unnamed, *named))


def _open_braces(text: str) -> int:
    return text.count("{") - text.count("}")


def _describe(verb: str, placeholders: set[str]) -> str:
    return f"{verb} {', '.join(sorted(placeholders))}" if placeholders else ""
