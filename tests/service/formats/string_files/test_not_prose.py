import json

import pytest

from tests.service.formats.translators import render, shout
from tolka import formats


def read(source, name):
    """What the model gets, and the places of the warnings."""
    document = formats.read(source.encode(), name, "de")
    return [each.text for each in document.passages], [each.where for each in document.warnings]


@pytest.mark.parametrize(
    ("name", "items", "is_prose"),
    [
        ("theme_entries", ["Light", "Dark"], True),
        ("ages", ["just now", "today"], True),
        ("theme_values", ["Light", "Dark"], False),
        ("themeValues", ["Light", "Dark"], False),
        ("themes", ["light", "follow_system", "@string/other"], False),
        ("days", ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"], False),
    ],
)
def test_an_array_of_values_stays_with_a_warning(name, items, is_prose):
    body = "".join(f"<item>{item}</item>" for item in items)
    source = f'<resources><string-array name="{name}">{body}</string-array></resources>'
    assert read(source, "a.xml") == ((items, []) if is_prose else ([], [name]))


def test_settings_for_dates_and_numbers_stay_with_a_warning():
    source = """en:
  date:
    day_names: [Sunday, Monday]
    formats: {long: "%B %d at %H"}
  number:
    currency: {format: {unit: dollar, round_mode: default}}
  picker: [Su, Mo, Tu, We, Th, Fr, Sa]
  title: date
"""
    places = ["date.day_names", "date.formats", "number.currency.format", "picker"]
    assert read(source, "a.yml") == (["date"], places)
    document = formats.read(source.encode(), "a.yml", "de")
    assert render(document, shout) == source.replace("en:", "de:").replace(": date", ": DATE")


@pytest.mark.parametrize(
    ("content", "warned"),
    [
        ({"a": {"message": "text", "description": "note"}}, ["a.description"]),
        ({"a": {"message": "text", "placeholders": {"n": {"example": "note"}}}}, []),
        ({"a": {"defaultMessage": "text", "description": "note"}}, []),
        ({"a": {"b": {"string": "text", "developer_comment": "note", "context": "note"}}}, []),
        ({"a": "text", "_a.comment": "note", "@a": "note", "//": "note", "_comment": "note"}, []),
        ({"a": "text", "@info": "note"}, ["@info"]),
        ({"@metadata": {"authors": ["note"]}, "add_comment": "text"}, []),
    ],
)
def test_notes_for_translators_stay(content, warned):
    source = json.dumps(content)
    assert read(source, "a.json") == (["text"], warned)
    document = formats.read(source.encode(), "a.json", "de")
    assert render(document, shout) == source.replace('"text"', '"TEXT"')


def test_a_description_among_plain_strings_is_prose():
    source = json.dumps({"a": "one", "b": {"message": "two", "description": "three"}})
    assert read(source, "a.json") == (["one", "two", "three"], [])


def test_what_stays_is_a_unit_that_a_person_may_translate():
    units = formats.read(b"date:\n  day_names: [Sunday]\n_comment: a", "a.yml").units
    assert [(unit.key, unit.is_open) for unit in units] == [
        ("date.day_names[0]", False),
        ("_comment", False),
    ]
