import pytest

from tolka.text.casing import without_capitals
from tolka.text.draft import Draft


@pytest.mark.parametrize(
    ("source", "presented", "translation"),
    [
        ("NO SQL HERE", "No sql here", "NO SQL"),
        ("这里没有 SQL", "这里没有 SQL", "No SQL"),
        ("אין כאן SQL", "אין כאן SQL", "No SQL"),
    ],
)
def test_an_acronym_does_not_make_a_caseless_script_all_caps(source, presented, translation):
    lowered, restore = without_capitals(Draft(source), "en", are_words=lambda text: True)
    assert (lowered.text, restore(Draft("No SQL")).text) == (presented, translation)
