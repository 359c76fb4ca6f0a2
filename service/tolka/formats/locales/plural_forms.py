"""The plural forms that CLDR gives the target language, and the text that each comes from."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from babel import Locale

from tolka.formats.locales.language import base_language, is_language
from tolka.formats.locales.plurals import COUNTS, with_count
from tolka.formats.template import Part

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_NUMBERS = {"zero": 0, "one": 1, "two": 2}


@lru_cache(maxsize=256)
def counts_by_category(tag: str, ordinal: bool = False) -> dict[str, set[int]]:
    """A form for fractions or for millions has no counts. An unknown language has no forms."""
    if not is_language(language := base_language(tag)):
        return {}
    # The only region with a rule of its own: there, 0 is not singular.
    locale = Locale.parse("pt_PT" if tag.lower() in ("pt-pt", "pt_pt") else language)
    rule = locale.ordinal_form if ordinal else locale.plural_form
    return {name: {n for n in COUNTS if rule(n) == name} for name in {*rule.tags, "other"}}


def plural_sources(
    texts: Mapping[str, str],
    tag: str,
    *,
    exact: Collection[int] = (),
    keeps_zero: bool = True,
    needs_one: bool = False,
    ordinal: bool = False,
) -> dict[str, str]:
    """The text to translate for each form of the target language, from the source's `texts`.

    `exact` are counts that the file serves in another way. Most platforms use `zero` for 0 in
    every language, which is `keeps_zero`. Rails raises without `one`, which is `needs_one`.
    """
    counts = counts_by_category(tag, ordinal)
    if not counts or "other" not in texts:
        return dict(texts)
    if needs_one:
        counts = {"one": {1}} | counts
    sources = {}
    for name in CATEGORIES:
        served = counts.get(name, set())
        if name not in texts:
            if name in counts and not (served and served <= set(exact)):
                sources[name] = texts["other"]
        elif name in _NUMBERS and served - {_NUMBERS[name], *exact}:
            sources[name] = with_count(texts[name], texts["other"])  # "One file" will not do for 21
        elif name in counts or (name == "zero" and keeps_zero):
            sources[name] = texts[name]
    return sources


def replacements(
    present: Collection[str], sources: Mapping[str, str], write: Callable[[str, str, str], Part]
) -> dict[str, list[Part]]:
    """What stands in the place of each form that is present. New forms go before `other`.

    `write` gets the present form to copy, the category to give it, and the text to translate.
    """
    parts: dict[str, list[Part]] = {name: [] for name in present}
    for name, text in sources.items():
        model = name if name in present else "other"
        parts[model].append(write(model, name, text))
    return parts
