"""gettext's plural forms: how many a language has, and from which text each is translated."""

import gettext
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from tolka.text.marking.protected import find_protected

_TWO_FORMS = "nplurals=2; plural=(n != 1);"  # what gettext assumes
COUNTS = range(200)  # rules look at no more than a count's last two digits, but for millions
_STEM = 3  # letters that a noun's singular and plural begin with


@dataclass(frozen=True)
class PluralRule:
    header: str  # the value of Plural-Forms
    count: int  # of forms
    singular: int | None  # the form for 1, if the language tells 1 from 2
    singular_is_shared: bool  # with other counts, such as 21 in Russian and 0 in French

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
    return PluralRule(header, int(count[1]), singular, forms.count(forms[1]) > 1)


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
