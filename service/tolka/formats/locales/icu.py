"""Gives the `plural` choices of an ICU message the forms of the target language."""

import re

from tolka.formats.limits import check_depth
from tolka.formats.locales.plural_forms import CATEGORIES, counts_by_category, plural_sources
from tolka.text.marking.icu import find_branches, find_choices

_MOST_NESTED = 2  # each level of plurals can multiply the text by six
_COUNT = "{#}"  # `#`, spelled so that it is found as a placeholder


def with_plural_forms(text: str, tag: str, depth: int = 0, plurals: int = 0) -> str:
    check_depth(depth)
    if not tag or plurals == _MOST_NESTED or "plural" not in text:
        return text
    pieces, done = [], 0
    for start, end in find_choices(text):
        pieces += [text[done:start], _choice(text[start:end], tag, depth, plurals)]
        done = end
    return "".join([*pieces, text[done:]])


def _choice(choice: str, tag: str, depth: int, plurals: int) -> str:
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
        texts[label.strip()] = with_plural_forms(branch, tag, depth + 1, plurals + is_plural)
        done = end + 1
    if is_plural and "other" in texts:
        texts = _forms(texts, tag, has_offset=bool(offset))
    branches = (
        f"{labels.get(name) or labels['other'].replace('other', name)}{{{text}}}"
        for name, text in texts.items()
    )
    return head + "".join(branches) + choice[done:]


def _forms(texts: dict[str, str], tag: str, has_offset: bool) -> dict[str, str]:
    exact = [int(name[1:]) for name in texts if re.fullmatch("=[0-9]{1,9}", name)]
    named = {name: text.replace("#", _COUNT) for name, text in texts.items() if name in CATEGORIES}
    sources = plural_sources(named, tag, exact=() if has_offset else exact)
    sources = {name: text.replace(_COUNT, "#") for name, text in sources.items()}
    forms: dict[str, str] = {}
    for name, text in texts.items():
        if name == "other":  # which ICU falls back on, so that millions and fractions need no copy
            counts = counts_by_category(tag)
            forms |= {new: sources[new] for new in sources if new not in texts and counts[new]}
        if name in sources or name not in CATEGORIES:
            forms[name] = sources.get(name, text)
    return forms
