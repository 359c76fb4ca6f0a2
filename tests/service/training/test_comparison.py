import random

import pytest

from tolka.evaluation.comparison import SIGNIFICANT, compare
from tolka.evaluation.messages import Message
from tolka.evaluation.systems import Output


def p_value(references, first, second):
    messages = [Message("", reference) for reference in references]
    return (
        compare(messages, [Output("a", first), Output("b", second)], "de").systems[1].chrf_p_value
    )


@pytest.mark.parametrize(("differing", "expected"), [(0, 1), (1, 1), (3, 0.25), (6, 1 / 32)])
def test_a_few_better_texts_may_be_chance(differing, expected):
    right = [f"Das ist Satz {number}." for number in range(20)]
    assert p_value(right, ["Nein"] * differing + right[differing:], right) == expected


def test_systems_that_are_equally_good_rarely_differ_by_more_than_chance():
    rng = random.Random(0)
    right = [" ".join(rng.choices(["eins", "zwei", "drei", "vier"], k=6)) for _ in range(30)]

    def system():
        return [text[: rng.randrange(len(text))] for text in right]

    assert sum(p_value(right, system(), system()) < SIGNIFICANT for _ in range(20)) <= 2
