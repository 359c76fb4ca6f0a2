"""The target language, as string files name it."""

import re
from functools import lru_cache

from babel import localedata

from tolka.formats.template import Template
from tolka_model.checkpoints.tags import standard_tag


def target_tag(template: Template, separator: str = "-") -> str:
    """Such as `pt-BR` or `zh-Hans`: as the caller names it, unless in a code such as `deu`."""
    return _normalised(template.target_lang.strip()).replace("-", separator)


@lru_cache(maxsize=256)  # every string asks
def _normalised(tag: str) -> str:
    if not is_language(base_language(tag)):
        tag = standard_tag(tag) or tag
    base, *rest = re.split("[-_]", tag)
    return "-".join([base.lower(), *(s.upper() if len(s) == 2 else s.title() for s in rest)])


def base_language(tag: str) -> str:
    return re.split("[-_]", tag)[0].lower()


def is_language(name: str) -> bool:
    """Only those that CLDR has data for, since most words of three letters are a code."""
    found = re.fullmatch(r"([a-z]{2,3})(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Za-z]{2}|\d{3}))?", name)
    return bool(found and localedata.exists(found[1]))
