"""Time grows linearly with the input, whatever it is made of."""

import time

import pytest

from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.sentences import split_sentences

UNITS = [
    *"a1 .,:/\\{}%$<>`'\"(&@#-_\n天👍\u0301\u200d🇩",
    *["a.", "a-", "a/", "a@", "a\\", "a ", "1,", "1.", "1 ", ",000", "a:", "a'", "a.a ", "a_"],
    *[
        "{a",
        "{{a ",
        "${",
        "$(",
        "%s",
        "%a",
        "<a ",
        "<a b=",
        "<!",
        "[[",
        "&a",
        "` ",
        "``a",
        "C:\\a ",
    ],
    *[
        "http://",
        "http://a)",
        "www.",
        "/a",
        "--a",
        "👍\u200d",
        "“a. ",
        "天。",
        "(a. ",
        "\n ",
        "a\t",
    ],
    *[
        "{n, plural, ",
        "{n, plural,\n",
        "{n, select, a {",
        "{n, select, a {b}} ",
        "'{'",
        "a b ",
        "Ms. ",
        "'a', ",
        "set a to 'b' x",
    ],
]


def seconds_for(text):
    began = time.process_time()
    split_sentences(mark_passage(Draft(text), 0, Glossary({"a b c": "d"})), "en", "sentences")
    return time.process_time() - began


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
def test_eight_times_the_input_takes_about_eight_times_as_long(unit):
    small, large = (seconds_for(unit * (size // len(unit))) for size in (4000, 32_000))
    assert large < 20 * small + 0.1
