"""Seeded texts through a backend that copies, and one that damages everything it is given."""

import random
import re

import pytest

from tests.fixtures.backends import pipeline_of
from tests.service.pipeline.fakes import scramble
from tolka.pipeline.options import Options
from tolka.results import Link
from tolka.text.draft import Draft

WORDS = ["the", "red", "house", "opens", "we", "like", "it", "and", "42", "3.5", "Paris", "don't"]
SPANS = [
    "https://example.org/a?n={}&lang=en",
    "user{}@example.org",
    "/var/log/{}.log",
    "--flag{}-x",
    "{{name{}}}",
    "${{sum{}}}",
    "%(n{})s",
    "id_{}_x",
    "<extra_id_{}>",
    "X{}0",
    "Łu{}ż",
    "{}½",
]
ONCE = ["👩🏽‍💻", "</s>", "出口", "≤", "\x00", "\ufffc", "Đặng", "m²"]
GAPS = [" "] * 12 + [
    ", ",
    ", ",
    ". ",
    "! ",
    "\n",
    "\r\n\r\n",
    "\n\t",
    "  ",
    "\u00a0",
    " (",
    ") ",
    '" ',
]


def sample(seed):
    rng = random.Random(seed)
    once = rng.sample(ONCE, len(ONCE))
    text, spans = rng.choice(["", "  ", "\n", "- "]), []
    share, shouted = rng.choice([0, 0.1, 0.4]), rng.random() < 0.15
    for number in range(100, 100 + rng.choice([1, 5, 30, 80])):
        if rng.random() < share:
            spans.append(
                once.pop() if once and rng.random() < 0.3 else rng.choice(SPANS).format(number)
            )
            text += spans[-1]
        else:
            text += rng.choice(WORDS).upper() if shouted else rng.choice(WORDS)
        text += rng.choice(GAPS)
    return text, spans


def layout(text):
    return re.findall(r"\A\s+|[ \t]*[\r\n\t]\s*|\s+\Z", text)


async def test_a_copying_model_gives_back_the_input(translate, scripted):
    for seed in range(100):
        text, _ = sample(seed)
        result = await translate(text, scripted(), alignment=True)
        assert result.text == text, seed
        assert all(link.source == link.target for link in result.alignment), seed


@pytest.mark.parametrize(
    "seeds", [range(100), pytest.param(range(100, 1500), marks=pytest.mark.slow)]
)
async def test_a_scrambling_model_loses_nothing_that_is_protected(translate, scripted, seeds):
    for seed in seeds:
        text, spans = sample(seed)
        result = await translate(text, scripted(scramble), alignment=seed % 3 == 0)
        assert [result.text.count(span) for span in spans] == [1] * len(spans), seed
        assert not re.search(r"\b[XZ]\d\d?\b|\ufffd", result.text), seed
        assert layout(result.text) == layout(text), seed
        for link in result.alignment or ():
            assert text[slice(*link.source)].strip() and result.text[slice(*link.target)].strip()


@pytest.mark.parametrize(
    "seeds", [range(200), pytest.param(range(200, 4000), marks=pytest.mark.slow)]
)
async def test_streaming_changes_no_result(translate, scripted, served_checkpoints, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        text = " ".join(rng.sample(WORDS[:8], rng.randint(3, 8)))
        streamed = await translate(text, scripted(scramble))
        reply = await pipeline_of(served_checkpoints, scripted(scramble)).translate(
            [text], Options("de", "en")
        )
        assert reply.translations == (streamed,), seed


async def test_bare_placeholders_keep_their_order(translate, scripted):
    for seed in range(40):
        words = random.Random(seed).sample(WORDS[:8], 4)
        text = "%s {} %d {} %.2f {} %x {}".format(*words)
        result = await translate(text, scripted(scramble))
        assert re.findall(r"%[.\d]*[a-z]", result.text) == ["%s", "%d", "%.2f", "%x"]


async def test_choices_keep_their_syntax(translate, scripted):
    for seed in range(40):
        words = [" ".join(random.Random(seed + n).sample(WORDS[:8], 3)) for n in range(5)]
        text = (
            "{} {{who, select, she {{{} {{n, plural, offset:1 =0 {{{}}} other {{# {}}}}}}}\n"
            "  other {{{{name}} {}}}}}"
        ).format(*words)
        result = await translate(text, scripted(scramble))
        assert result.text != text
        for syntax in (
            "{who, select, she {",
            "{n, plural, offset:1 =0 {",
            "}\n  other {",
            "{name}",
        ):
            assert result.text.count(syntax) == 1
        assert re.sub(r"[^{}#]", "", result.text) == "{{{{}{#}}}{{}}}"


def test_links_follow_their_words_through_cuts_and_joins():
    draft = Draft("The small house").linked(70_000)
    small = (70_004, 70_009)
    assert draft.links[1] == draft.links[-2] == Link(small, (4, 9), 1)
    assert draft.cut(1, 12).links == (Link(small, (3, 8), 1),)
    other = Draft("ß ", links=(Link((0, 1), (0, 1), 0.5),)).respelt(["SS", " "])
    joined = Draft.join([other, Draft("a "), draft.cut(4, 9)])
    assert joined.links == (Link((0, 1), (0, 2), 0.5), Link(small, (5, 10), 1))
