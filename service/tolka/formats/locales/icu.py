"""Gives the `plural` choices of an ICU message the forms of the target language."""

import re
from collections.abc import Collection

from tolka.formats.limits import check_depth
from tolka.formats.locales.plurals import CATEGORIES, counts_by_category, plural_sources, with_count
from tolka.text.marking.icu import find_branches, find_choices

_MOST_NESTED = 2  # each level of plurals can multiply the text by six
_COUNT = "{#}"  # `#`, spelled so that it is found as a placeholder
_QUOTE = re.compile(r"'(?=#(?!\w)|\{(?!\{))")
_EXACT = {"zero": "=0", "one": "=1", "two": "=2"}  # to Flutter, two names of one case


def with_plural_forms(
    text: str, tag: str, is_flutter: bool, depth: int = 0, plurals: int = 0
) -> str:
    check_depth(depth)
    if not tag or plurals == _MOST_NESTED or "plural" not in text:
        return text
    pieces, done = [], 0
    for start, end in find_choices(text):
        pieces += [text[done:start], _choice(text[start:end], tag, is_flutter, depth, plurals)]
        done = end
    return "".join([*pieces, text[done:]])


def _choice(choice: str, tag: str, is_flutter: bool, depth: int, plurals: int) -> str:
    _, kind, body = choice.split(",", 2)
    is_plural = kind.strip() == "plural"
    done = len(choice) - len(body)
    offset = re.match(r"\s*+offset:\s*+\d++", body)
    done += offset.end() if offset else 0
    head = choice[:done]
    labels, texts = {}, {}  # by selector; a label is the selector with the space around it
    for start, end in find_branches(choice):
        label = choice[done : start - 1]
        if label.strip() in labels:
            return choice
        labels[label.strip()] = label
        branch = choice[start:end]
        texts[label.strip()] = with_plural_forms(
            branch, tag, is_flutter, depth + 1, plurals + is_plural
        )
        done = end + 1
    if is_plural and "other" in texts:
        texts = {name: text.replace("#", _COUNT) for name, text in texts.items()}
        if offset:  # Flutter has none
            texts = _forms(texts, tag, ())
        elif is_flutter:
            texts = _flutter_forms(texts, tag)
        else:
            exact = [int(name[1:]) for name in texts if re.fullmatch("=[0-9]{1,9}", name)]
            texts = _forms(texts, tag, exact)
        texts = {name: text.replace(_COUNT, "#") for name, text in texts.items()}
    branches = (
        f"{labels.get(name) or labels['other'].replace('other', name)}{{{text}}}"
        for name, text in texts.items()
    )
    return head + "".join(branches) + choice[done:]


def _forms(texts: dict[str, str], tag: str, exact: Collection[int]) -> dict[str, str]:
    named = {name: text for name, text in texts.items() if name in CATEGORIES}
    sources = plural_sources(named, tag, exact=exact)
    forms: dict[str, str] = {}
    for name, text in texts.items():
        if name == "other":  # which ICU falls back on, so that millions and fractions need no copy
            counts = counts_by_category(tag)
            forms |= {new: sources[new] for new in sources if new not in texts and counts[new]}
        if name in sources or name not in CATEGORIES:
            forms[name] = sources.get(name, text)
    return forms


def _flutter_forms(texts: dict[str, str], tag: str) -> dict[str, str]:
    """Flutter takes either of `=1` and `one` both for 1 and for the language's other singulars."""
    counts = counts_by_category(tag)
    names = {exact: name for name, exact in _EXACT.items()}
    labels = {names.get(label, label): label for label in texts}  # of two, the later one wins
    if "=1" in labels.values() and "zero" not in labels and counts.get("one") == {0, 1}:
        # French: 0 gets a case of its own, so that `=1{Yesterday}` can stay.
        texts = {"=0": with_count(texts["=1"], texts["other"])} | texts
        labels = {"zero": "=0"} | labels
    exact = {number for number, name in enumerate(_EXACT) if name in labels}
    cases = {}
    for name, label in labels.items():
        cases[name if counts.get(name, set()) - exact else label] = texts[label]
    return _forms(cases, tag, exact)


def without_quoting(text: str, original: str) -> str:
    """In `l'{name}`, ICU would take the apostrophe for a quote, and the placeholder for text."""
    return text if _QUOTE.search(original) else _QUOTE.sub("’", text)
