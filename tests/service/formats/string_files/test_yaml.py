import pytest
import yaml

from tests.service.formats.translators import HOSTILE, file, identity
from tolka.formats.document import TranslatedPassage


def test_only_strings_and_the_language_change():
    source = """# a note
%s:
  a: &x %s # another
  b: *x
  c: [1, true, ~, 2020-01-01, '%s']
  e: :day
  date: {order: [year, month, day]}
  d: !ruby/regexp /e/
  # Do not translate
  f: brand
  g: |+ # kept
    %s

  h:
"""
    result = file(source % ("en", "one", "two", "three"), "a.yml", target_lang="pt-br")
    assert result == source % ("pt-BR", "ONE", "TWO", "THREE")


def test_the_language_key_stays_a_string_and_other_keys_stay():
    assert file("en:\n  a: b", "a.yml", target_lang="no") == '"no":\n  a: B'
    assert file("app:\n  a: b", "a.yml") == "app:\n  a: B"


@pytest.mark.parametrize(
    "source", ["a: b", "a: 'b'", 'a: "b"', "{a: b}", "a: |-\n  b\n", "a: >-\n    b\n    c\n"]
)
def test_yaml_reads_what_the_model_wrote(source):
    texts = ["No", "12", "a: b", "a #b", "a, b", " a", "a\n\n b\n", "a\x85b", "a " * 50 + "b"]
    for text in [*texts, *HOSTILE]:
        result = file(source, "a.yml", lambda _, text=text: TranslatedPassage(text))
        assert yaml.safe_load(result) == {"a": text}


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("ro", "a:\n  one: b # c\n  other: d\n", "a:\n  one: B # c\n  few: D\n  other: D\n"),
        ("ro", "a: {one: b, other: d}", "a: {one: B, few: D, other: D}"),
        ("ja", "a:\n  zero: b\n  one: c\n  other: d\n", "a:\n  zero: B\n  one: C\n  other: D\n"),
        ("ja", "a: {one: b, few: c, other: d}", "a: {one: B, other: D}"),
        ("de", "a:\n  other: b %{count}", "a:\n  one: B %{COUNT}\n  other: B %{COUNT}"),
        ("zh", "a:\n  other: b %{count}", "a:\n  one: B %{COUNT}\n  other: B %{COUNT}"),
        ("de", "a: {other: b}", "a: {other: B}"),
        ("ro", "a: {red: b, other: d}", "a: {red: B, other: D}"),
    ],
)
def test_rails_plurals_get_the_forms_of_the_target(language, source, expected):
    assert file(source, "a.yml", target_lang=language) == expected


def test_aliases_are_never_expanded():
    source = "a0: &a0 [text]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(80)
    )
    assert file(source, "a.yaml") == source.replace("text", "TEXT")
    assert file("&a [*a]", "a.yaml", identity) == "&a [*a]"
