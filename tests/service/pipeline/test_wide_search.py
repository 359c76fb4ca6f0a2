"""Beams find the praise of hotels that t5-small likes to write, whatever the source says."""

import re

import pytest

COMPLAINTS = [  # and what any translation of it must have
    ("Breakfast was awful.", "schrecklich|furchtbar"),
    ("The wifi did not work.", "(?i)wifi|wlan"),
    ("The staff were unhelpful.", "unhilf|nicht hilf"),
    ("The location was terrible.", "terrible|schrecklich"),
    ("The room was cold and dark.", "kalt"),
    ("The hotel is a bit dated.", "datiert|veraltet"),
    ("The beds were uncomfortable and the pillows smelled.", "Kissen"),
]


@pytest.mark.parametrize("options", [{"beam_size": 4}, {"alternatives": 4}], ids=str)
@pytest.mark.parametrize(("source", "meaning"), COMPLAINTS)
async def test_a_complaint_does_not_become_praise(translate, source, meaning, options):
    result = await translate(source, **options)
    for text in (result.text, *(result.alternatives or ())):
        assert re.search(meaning, text), text


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("source", ["Breakfast was awful.", "The parcel arrived late."])
async def test_asking_for_alternatives_changes_nothing_else(translate, source, raw):
    plain = await translate(source, raw=raw)
    wider = await translate(source, raw=raw, alternatives=4)
    assert (wider.text, wider.warnings) == (plain.text, plain.warnings)


async def test_an_alternative_may_not_share_the_fault_of_the_translation(translate, scripted):
    backend = scripted(lambda text, request: f"Es sind {request.beams + 10} Zimmer frei.")
    result = await translate("There are 7 rooms free.", backend, alternatives=2)
    assert result.warnings
    assert result.alternatives == ()
