"""i18next's plural keys, and the ICU messages of ARB."""

import json

import pytest

from tests.service.formats.translators import file, identity, saying

MANY = "{{count}} files"


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", {"one": "One file", "other": MANY}),
        ("pl", {"one": "One file", "few": MANY, "many": MANY, "other": MANY}),
        ("pt-BR", {"one": "{{count}} file", "many": MANY, "other": MANY}),
        ("pt-PT", {"one": "One file", "many": MANY, "other": MANY}),
        ("zh-Hans", {"other": MANY}),
    ],
)
def test_i18next_gets_the_forms_of_the_target(language, forms, indent):
    def written(forms):
        return json.dumps({f"a_{name}": text for name, text in forms.items()}, indent=indent)

    source = written({"one": "One file", "other": MANY})
    assert file(source, "a.json", identity, language) == written(forms)


def test_forms_may_stand_in_any_order():
    source = '{"a_other": "a", "b_one": "b", "a_one": "c", "b_zero": "d", "b_other": "e"}'
    expected = '{"a_other": "A", "b_zero": "D", "b_other": "E"}'
    assert file(source, "a.json", target_lang="ja") == expected


def test_ordinals_have_their_own_forms():
    source = {f"a_ordinal_{name}": "{{count}}" for name in ("one", "two", "few", "other")}
    result = json.loads(file(json.dumps(source), "a.json", identity, "fr"))
    assert list(result) == ["a_ordinal_one", "a_ordinal_other"]


@pytest.mark.parametrize(
    "keys", [["arrow_one"], ["sex_other"], ["step_one", "step_two", "step_other"]]
)
def test_a_key_that_only_looks_like_a_plural_stays(keys):
    source = json.dumps(dict.fromkeys(keys, "text"))
    assert file(source, "a.json", identity, "ru") == source


def test_arb_metadata_stays_and_the_locale_is_set():
    source = (
        '{"@@locale": "%s", "@@author": "me", "a": "%s", "@a": {"description": "b", '
        '"placeholders": {"c": {"type": "double"}}}, "d": "e.png", "@d": {"type": "image"}}'
    )
    assert file(source % ("en", "a"), "a.arb", target_lang="pt-br") == source % ("pt_BR", "A")


@pytest.mark.parametrize("name", ["a.arb", "a.json"])
def test_an_apostrophe_does_not_quote_a_placeholder(name):
    assert file('{"a": "the {b}"}', name, saying("l'{b}")) == '{"a": "l’{b}"}'


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("de", "=0{No} =1{A day} other{# days}", "=0{No} =1{A day} other{# days}"),
        ("fr", "one{A day} other{# days}", "one{# day} other{# days}"),
        ("ro", "offset:1 one {a} other {b}", "offset:1 one {a} few {b} other {b}"),
        ("ru", "=1{a} other{b}", "=1{a} one{b} few{b} many{b} other{b}"),
        ("zh", "=1{a} one{b} other{c}", "=1{a} other{c}"),
    ],
)
def test_an_icu_plural_gets_the_forms_of_the_target(language, source, expected):
    message = '{"a": "See {sex, select, other{{n, plural, %s}}}."}'
    assert file(message % source, "a.json", identity, language) == message % expected


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("de", "=0{No} =1{A day}", "=0{No} =1{A day}"),
        ("de", "=1{Yesterday} one{{n} day}", "one{{n} day}"),
        ("zh", "=1{A day}", "=1{A day}"),
        ("ro", "=1{A day}", "=1{A day} few{{n} days}"),
        ("fr", "=0{No} =1{A day}", "=0{No} =1{A day}"),
        ("fr", "zero{No} =1{A day}", "zero{No} =1{A day}"),
        ("fr", "=1{A day}", "=0{{n} day} =1{A day}"),
        ("fr", "one{A day}", "one{{n} day}"),
        ("ru", "=0{No} =1{A day}", "=0{No} one{{n} day} few{{n} days} many{{n} days}"),
        ("lv", "=0{No} =1{A day}", "zero{{n} days} one{{n} day}"),
        ("sl", "=1{A day} =2{Two days}", "one{{n} day} two{{n} days} few{{n} days}"),
    ],
)
def test_flutter_gets_each_case_once_and_right_for_all_its_counts(language, source, expected):
    message = '{"a": "{n, plural, %s other{{n} days}}"}'
    assert file(message % source, "a.arb", identity, language) == message % expected


def test_nested_plurals_do_not_multiply_without_bound():
    source = json.dumps({"a": "{n, plural, other{" * 50 + "a" + "}}" * 50})
    assert len(file(source, "a.arb", identity, "ar")) < 40 * len(source)
