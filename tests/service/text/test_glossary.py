import pytest

from tolka.errors import TolkaError
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage


def terms(text, **entries):
    glossary = Glossary({term.replace("_", " "): value for term, value in entries.items()})
    marks = mark_passage(Draft(text), 0, glossary).marks
    return [(text[m.start : m.end], m.content.text) for m in marks if m.kind == "term"]


def test_whole_words_only():
    assert terms("A cat, a catalogue, a bobcat and the cat's toy", cat="Katze") == [
        ("cat", "Katze"),
        ("cat", "Katze"),
    ]


def test_the_longest_term_wins_across_any_space_but_not_across_lines():
    assert terms("hard\u00a0disk, hard\ndisk", hard="hart", hard_disk="Platte") == [
        ("hard\u00a0disk", "Platte"),
        ("hard", "hart"),
    ]


def test_case():
    assert terms("Cart, cart, CART", cart="panier") == [
        ("Cart", "Panier"),
        ("cart", "panier"),
        ("CART", "PANIER"),
    ]
    assert terms("an apple from Apple", Apple="Apple") == [("Apple", "Apple")]
    assert terms("Turkey, turkey", Turkey="Türkei", turkey="Pute") == [
        ("Turkey", "Türkei"),
        ("turkey", "Pute"),
    ]


def test_a_term_may_hold_an_identifier_but_is_never_part_of_one():
    text = "The S3 bucket at https://example.org/bucket is {bucket}."
    assert terms(text, S3_bucket="S3-Bucket", bucket="Eimer") == [("S3 bucket", "S3-Bucket")]


def test_scripts_without_spaces():
    assert terms("请打开工作区设置", 工作区="workspace") == [("工作区", "workspace")]


@pytest.mark.parametrize("entries", [{" ": "x"}, {"x": ""}])
def test_an_empty_side_is_refused(entries):
    with pytest.raises(TolkaError, match="empty"):
        Glossary(entries)
