"""How busy models share a stage, with made-up times for their steps."""

from collections import Counter

import pytest

from tolka_model.engine.turns import BACKGROUND_WEIGHT, Share, Turns


def time_taken(turns, seconds, interactive, steps=5000):
    taken = Counter()
    for _ in range(steps):
        share = turns.choose(seconds, interactive)
        share.seconds = seconds[share]
        taken[share] += share.seconds
    return taken


def test_a_model_with_short_steps_gets_as_much_time_as_one_with_long_steps():
    short, long = Share(), Share()
    taken = time_taken(Turns(), {short: 0.001, long: 0.02}, {short, long})
    assert taken[short] == pytest.approx(taken[long], rel=0.02)


def test_background_work_gives_way_and_still_goes_on():
    asked, job = Share(), Share()
    taken = time_taken(Turns(), {asked: 0.001, job: 0.005}, {asked})
    assert taken[asked] / taken[job] == pytest.approx(BACKGROUND_WEIGHT, rel=0.02)


def test_an_idle_model_saves_up_no_time():
    turns, early, late = Turns(), Share(), Share()
    time_taken(turns, {early: 0.01}, {early})
    taken = time_taken(turns, {early: 0.01, late: 0.01}, {early, late}, steps=100)
    assert taken[early] == pytest.approx(taken[late], rel=0.1)
