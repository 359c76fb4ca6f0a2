import textwrap

import pytest

from tests.service.formats.translators import file, saying
from tolka import formats

PROSE = (
    "The committee will meet again next week to discuss the budget for the library. It will then "
    "write to London, as it does in every year, and ask for a well-known architect."
)


def lines_seen(source):
    passages = formats.read(source.encode(), "a.txt", "de").passages
    return [line.strip() for each in passages for line in each.text.splitlines() if line.strip()]


@pytest.mark.parametrize("width", range(36, 100, 7))
@pytest.mark.parametrize(
    ("first", "others"), [("", ""), ("    ", ""), ("> ", "> "), ("1. ", "   ")]
)
def test_wrapped_prose_is_joined_and_wrapped_again(width, first, others):
    wrapped = textwrap.fill(PROSE, width, initial_indent=first, subsequent_indent=others)
    source = f"Dear Ann,\n{wrapped}\nYours\nBob\n".replace("\n", "\r\n")
    assert lines_seen(source) == ["Dear Ann,", PROSE, "Yours", "Bob"]

    result = file(source, "a.txt", saying("A\r\n", "Wort " * 50 + "Ende.", "\r\nB\r\n"))
    head, *lines, tail, _ = result.split("\r\n")
    assert (head, tail, result.count("Wort")) == ("A", "B", 50)
    assert lines[0].startswith(first + "Wort")
    assert all(line.startswith((others + "Wort", others + "Ende")) for line in lines[1:])
    longest = max(map(len, wrapped.split("\n")))
    assert all(longest - 6 < len(line) <= longest for line in lines[:-1])


@pytest.mark.parametrize(
    "source",
    [
        "The Library of Northern Ireland\n12 Victoria Street, Second Floor\nBelfast, U.K.",
        "two bags of flour for the birthday cake\nthree dozen eggs from the farm next door",
        "- bring the signed contract to the office\n- ask the manager to agree to the price.",
        "Subject: the contract that we sent to your office on\nDate: the first of May.",
        "name: the contract that we sent to you\nstate: signed by the manager today.",
        "The committee will meet again next week.\nthen it will write to the library.",
        "The woods are quiet and the night is long,\nAnd all the birds have ended their song.",
        "apples      the red ones from the farm\npears       the green ones, if ripe.",
        "a short title\nand then a line that is a good deal longer than that.",
    ],
)
def test_lists_addresses_labels_verse_and_tables_stay_line_by_line(source):
    assert lines_seen(source) == source.split("\n")


@pytest.mark.parametrize("prose", [PROSE.upper(), PROSE[:-1] + "; and"])
def test_a_clause_of_a_contract_is_joined(prose):
    assert lines_seen(textwrap.fill(prose, 70)) == [prose]


def test_chinese_is_joined_and_wrapped_without_spaces():
    source = "委员会将于下周再次开会讨论图书馆的\n预算。"
    assert lines_seen(source) == [source.replace("\n", "")]
    assert file(source, "a.txt", saying("字" * 17 + "。字")) == "字" * 16 + "\n字。字"
