"""The plural forms of a language, by CLDR and by gettext, and the text that each comes from."""

import gettext
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import get_plural

from tolka.formats.locales.language import base_language, is_language, target_tag
from tolka.formats.template import Part, Template
from tolka.text.marking.protected import find_protected

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_NUMBERS = {"zero": 0, "one": 1, "two": 2}

_TWO_FORMS = "nplurals=2; plural=(n != 1);"  # what gettext assumes
COUNTS = range(200)  # rules look at no more than a count's last two digits, but for millions
_STEM = 3  # letters that a noun's singular and plural begin with


@lru_cache(maxsize=256)
def counts_by_category(tag: str, ordinal: bool = False) -> dict[str, set[int]]:
    """A form for fractions or for millions has no counts. An unknown language has no forms."""
    if not is_language(language := base_language(tag)):
        return {}
    # The only region with a rule of its own: there, 0 is not singular.
    locale = Locale.parse("pt_PT" if tag.lower() in ("pt-pt", "pt_pt") else language)
    rule = locale.ordinal_form if ordinal else locale.plural_form
    return {name: {n for n in COUNTS if rule(n) == name} for name in {*rule.tags, "other"}}


@lru_cache(maxsize=256)
def example_counts(tag: str, selector: str, ordinal: bool = False) -> tuple[int, ...]:
    """A few of the counts of a category such as `few`, or the one of ICU's `=2`."""
    if re.fullmatch("=[0-9]{1,9}", selector):
        return (int(selector[1:]),)
    named = [_NUMBERS[selector]] if selector in _NUMBERS else []  # `zero` serves in any language
    return some_counts(counts_by_category(tag, ordinal).get(selector, named))


def some_counts(counts: Collection[int]) -> tuple[int, ...]:
    """Zero is a poor example, unless it is the only one."""
    return tuple(sorted(set(counts) - {0} or counts)[:3])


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
    present: Collection[str],
    sources: Mapping[str, str],
    write: Callable[[str, str, str], Part],
    template: Template,
    ordinal: bool = False,
) -> dict[str, list[Part]]:
    """What stands in the place of each form that is present. New forms go before `other`.

    `write` gets the present form to copy, the category to give it, and the text to translate.
    """
    parts: dict[str, list[Part]] = {name: [] for name in present}
    for name, text in sources.items():
        model = name if name in present else "other"
        with template.reading_section(counts=example_counts(target_tag(template), name, ordinal)):
            parts[model].append(write(model, name, text))
    return parts


@dataclass(frozen=True)
class PluralRule:
    header: str  # the value of Plural-Forms
    count: int  # of forms
    singular: int | None  # the form for 1, if the language tells 1 from 2
    singular_is_shared: bool  # with other counts, such as 21 in Russian and 0 in French
    examples: tuple[tuple[int, ...], ...]  # some counts of each form

    def sources(self, singular: str, plural: str) -> list[str]:
        """The text to translate for each form."""
        if self.singular_is_shared:
            singular = with_count(singular, plural)
        return [singular if form == self.singular else plural for form in range(self.count)]


def stated_rule(header: str) -> PluralRule | None:
    """None if the header holds no rule that works, as in a template."""
    count = re.search(r"\bnplurals\s*+=\s*+([1-9])\b", header)
    expression = re.search(r"\bplural\s*+=([^;]++)", header)
    if not count or not expression:
        return None
    try:
        form_of = gettext.c2py(expression[1].strip())  # a parser, for C arithmetic only
        forms = [form_of(n) for n in COUNTS]
    except (ValueError, ArithmeticError, SyntaxError):
        return None
    singular = forms[1] if forms[1] != forms[2] else None
    examples = (
        some_counts([n for n in COUNTS if forms[n] == each]) for each in range(int(count[1]))
    )
    return PluralRule(header, int(count[1]), singular, forms.count(forms[1]) > 1, tuple(examples))


def usual_rule(locale: str) -> PluralRule:
    rule = stated_rule(_usual_header(locale))
    assert rule is not None
    return rule


def _usual_header(locale: str) -> str:
    for name in (locale, locale.partition("_")[0]):
        with suppress(UnknownLocaleError, ValueError):
            rule = get_plural(name)
            if rule.num_plurals != 3 or "1000000" not in rule.plural_expr:
                return rule.plural_forms
            # CLDR gives French and its kin a form for millions, which catalogues do not have.
            zero_is_singular = gettext.c2py(rule.plural_expr)(0) == 0
            return "nplurals=2; plural=(n > 1);" if zero_is_singular else _TWO_FORMS
    return _TWO_FORMS


def with_count(singular: str, plural: str) -> str:
    """A text that has all the plural's placeholders, and if possible the singular's grammar.

    `One file` and `%d files` give `%d file`: the count takes the place of the word that stands
    before the same noun. Where the two are worded differently, the plural has to do.
    """
    wanted = _placeholders(plural)
    missing = wanted - _placeholders(singular)
    if not missing:
        return singular
    ones, many = singular.split(" "), plural.split(" ")
    if len(ones) != len(many):
        return plural
    for n in range(len(many) - 1):
        if many[n] in missing and ones[n + 1][:_STEM] == many[n + 1][:_STEM]:
            ones[n] = many[n]
    counted = " ".join(ones)
    return counted if _placeholders(counted) == wanted else plural


def has_more_placeholders(text: str, other: str) -> bool:
    return _placeholders(text).total() > _placeholders(other).total()


def _placeholders(text: str) -> Counter[str]:
    protected = (text[mark.start : mark.end] for mark in find_protected(text))
    return Counter(span for span in protected if not span[0].isalnum())  # no names, such as rowIds
