"""What is true of one language is in its file here, and what is true of a script in `scripts/`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import langcodes

_NEVER = "(?!)"  # a pattern that matches nothing


@dataclass(frozen=True)
class Rules:
    """The keys of a file, with their defaults. Patterns have the syntax of `words.pattern`."""

    dotted_ordinals: bool = False  # `19.` means 19th, and ends no sentence
    capitalises_nouns: bool = False  # so a capital does not show a name
    upper_case: Mapping[str, str] = field(default_factory=dict)  # where `str.upper` is wrong
    currencies: Mapping[str, str] = field(default_factory=dict)  # sign -> pattern for its word
    number_words: str = _NEVER  # words that a translation may write in digits
    plural_after_count: str = _NEVER  # ` files`
    singular_after_count: str = _NEVER  # ` file`
    before_amount: str = _NEVER  # as `prepositions` do, shows that a closing number is no label's

    # For glossary terms. An ending is written as what goes, `>`, and what comes, with no accents.
    endings: str = r"\p{L}{0,2} > \p{L}{0,3}"  # of nouns and adjectives; `y>ies`
    plural_ending: str = _NEVER  # shows that an inflected word is a plural
    plural_example: str = ""  # a sentence in which `<term>` has to be a plural
    infinitive: str = _NEVER  # the ending that shows a target term to be a verb
    verb_place: str = _NEVER  # words around a `<term>`, or inflected `<terms>`, that is a verb
    closed_compounds: bool = False  # so a term may be a part of a word

    # These patterns are applied to all text, by `any_language`, since a text may mix languages.
    abbreviations: str = _NEVER  # that sentencex lacks, without the last dot
    continues_sentence: str = _NEVER  # matches after a dot that ends no sentence
    continues_quote: str = _NEVER  # follows a quoted sentence, as `he said` does
    always_capital: str = _NEVER
    conjunctions: str = _NEVER  # after which `-word` is half of a compound, and no flag
    modifier_keys: str = _NEVER
    clock_times: str = _NEVER  # that look like identifiers
    twelve_hour_clock: str = _NEVER
    myriads: str = _NEVER  # a number in units of ten thousand
    prepositions: str = _NEVER  # that stand before numbers
    value_nouns: str = _NEVER  # what a manual calls a value; `<noun>` in the next three
    before_value: str = _NEVER  # shows that the quoted word after it is a value
    before_named_value: str = _NEVER  # this and the next show it together: `the "id" field`
    after_named_value: str = _NEVER
    before_command: str = _NEVER  # `run`
    after_command: str = _NEVER

    # Usually in a script's file.
    letter: str = _NEVER  # one character of the script
    signs: Mapping[str, str] = field(default_factory=dict)  # its punctuation, by ASCII spelling
    wide_signs: bool = False  # they have no spaces around them
    split_vowels: Mapping[str, str] = field(default_factory=dict)  # tokenisers' parts -> vowel


def _read(folder: Path) -> dict[str, dict[str, Any]]:
    return {f.stem: tomllib.loads(f.read_text("utf-8")) for f in sorted(folder.glob("*.toml"))}


_LANGUAGES, _SCRIPTS = _read(Path(__file__).parent), _read(Path(__file__).parent / "scripts")
ALL_RULES = tuple(Rules(**keys) for keys in _LANGUAGES.values())


@lru_cache(maxsize=1024)
def rules_for(language: str) -> Rules:
    """The defaults, overruled by the script's file and then by the language's."""
    script = langcodes.Language.get(language).maximize().script or ""
    return Rules(**_SCRIPTS.get(script, {}) | _LANGUAGES.get(language.partition("-")[0], {}))


def any_language(key: str) -> str:
    """A pattern that matches wherever this pattern of any language does."""
    patterns = (getattr(rules, key) for rules in ALL_RULES)
    return f"(?: {' | '.join(each for each in patterns if each != _NEVER) or _NEVER} )"
