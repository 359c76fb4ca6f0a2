from dataclasses import asdict
from pathlib import Path

import langcodes
import pytest

from tolka.text import rules
from tolka.text.rules import Rules, any_language, rules_for
from tolka.text.words import pattern

FOLDER = Path(rules.__file__).parent
TAGS = [file.stem for file in FOLDER.glob("*.toml")]
TAGS += [f"sw-{file.stem}" for file in FOLDER.glob("scripts/*.toml")]


@pytest.mark.parametrize("tag", sorted(TAGS))
def test_each_file_is_found_and_its_patterns_compile(tag):
    assert langcodes.tag_is_valid(tag)
    assert rules_for(tag) != Rules()
    for key, value in asdict(rules_for(tag)).items():
        assert type(value) is type(getattr(Rules(), key))
        if isinstance(value, str) and key != "plural_example":
            assert not pattern(value).fullmatch("")


def test_a_language_without_a_file_has_the_defaults():
    assert rules_for("sw") == Rules()


def test_a_variant_has_its_languages_rules_and_a_language_its_scripts():
    assert rules_for("de-CH").dotted_ordinals
    assert rules_for("fa").signs["?"] == "؟"
    assert not rules_for("zh-Latn").signs


def test_any_language_joins_the_patterns_of_all():
    keys = pattern(any_language("modifier_keys"))
    assert [bool(keys.fullmatch(word)) for word in ("Ctrl", "Strg", "House")] == [True, True, False]
