import pytest

from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage


def marked(text, **glossary):
    marks = mark_passage(Draft(text), 0, Glossary(glossary)).marks
    return [text[mark.start : mark.end] for mark in marks]


@pytest.mark.parametrize(
    ("text", "literals"),
    [
        ("Pick \"read_only\" or 'auto'.", ['"read_only"', "'auto'"]),
        ("Set the log level to 'debug', 'info' or 'off'.", ["'debug'", "'info'", "'off'"]),
        ("The value must be one of “left” and “right”.", ["left", "right"]),
        ('Type "DELETE" to confirm.', ['"DELETE"']),
        ('The "name" field is required.', ['"name"']),
        ("Es ist 'true' oder 'false'.", ["'true'", "'false'"]),
        ('Use "en-US" here.', ['"en-US"']),
        ("Part them with \",\" or '||'.", ['","', "'||'"]),
    ],
)
def test_a_quoted_value_is_kept(text, literals):
    assert marked(text) == literals


@pytest.mark.parametrize(
    "text",
    [
        'He called the claim "false" and the plan "pro-EU".',
        'Click "Save", or set the view to "Large icons".',
        "It's the value of rock 'n' roll, in the players' and fans' eyes.",
        'They set off. She said "no" to "hope".',
        '"Yes","no".',
        'The so-called "nuclear" option failed.',
        'They defend the "family" values.',
        'Police seized the "stolen" property.',
        'The key is "trust"',
        'Our values are "honesty", "respect" and "courage".',
        'He set fire to "everything".',
    ],
)
def test_quoted_prose_is_translated(text):
    assert marked(text) == []


def test_other_marks_come_first():
    assert marked('Type "{}" or type "%s".') == ["{}", "%s"]
    assert marked("Run `set a to 'b'` or user['first_name'].") == [
        "`set a to 'b'`",
        "user['first_name']",
    ]
    assert marked('Type "yes" now.', yes="ja") == ["yes"]
