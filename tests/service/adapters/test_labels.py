"""Labels that differ only in a closing number get one wording."""

from dataclasses import replace

import pytest

from tests.service.adapters.test_encoder_decoder import session
from tests.service.pipeline.fakes import Scripted
from tolka.adapters.encoder_decoder import EncoderDecoder
from tolka.pipeline.checking.confidence import Scale
from tolka.pipeline.context import Context
from tolka.text.draft import Draft


@pytest.fixture
def ask(served_checkpoints):
    """A model that is not T5. Gives the outcome, and what the model was asked first."""

    async def run(text, rewrite=str, language="en"):
        t5 = served_checkpoints[0]
        other = replace(t5, family="marian", prompts={(language, "de"): t5.prompts["en", "de"]})
        backend = Scripted(t5, lambda asked, _: rewrite(asked))
        adapter = EncoderDecoder(other, language, "de", Scale())
        outcome = await adapter.translate(Draft(text), Context(), session(backend))
        return outcome, backend.source_of(backend.requests[0])

    return run


@pytest.mark.parametrize(
    "label", ["Wave {}", "Wave {}:", "Wave {}.", "WAVE {}!", "World 3 wave {}", "Save slot {}..."]
)
async def test_the_model_cannot_tell_the_labels_of_a_series_apart(ask, label):
    asked = set()
    for number in "1", "3", "07", "120":
        outcome, text = await ask(label.format(number))
        assert outcome.best.text == label.format(number)
        asked.add(text)
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("language", "text"),
    [
        *(("en", text) for text in ("May 5", "Due Sept. 1", "Monday 1", "Summer 2024", "Top 10")),
        *(("en", text) for text in ("Page 1 of 2", "I have 2", "We need 1", "Anna turned 5.")),
        *(("en", text) for text in ("Zoom 50%", "Version 2.5", "Opens at 9", "Wave 2 begins")),
        ("fr", "Mardi 1"),
    ],
)
async def test_dates_and_amounts_reach_the_model_as_they_are(ask, language, text):
    assert (await ask(text, language=language))[1] == text


async def test_the_number_goes_where_the_model_puts_it(ask):
    outcome, _ = await ask("Chapter 12", lambda asked: f"{asked.split()[1]}. fejezet")
    assert (outcome.best.text, outcome.warnings) == ("12. fejezet", ())


@pytest.mark.parametrize("answer", ["Dritte Welle", "3te Welle", "3-te Welle"])
async def test_words_that_fit_only_the_number_shown_are_never_used(ask, answer):
    outcome, _ = await ask("Wave 1", lambda asked: answer if "3" in asked else f"Welle {asked[5:]}")
    assert (outcome.best.text, outcome.warnings) == ("Welle 1", ())


async def test_a_warning_quotes_the_real_number(ask):
    outcome, _ = await ask("Open the wave 12")
    assert ["Open the wave 12" in warning.message for warning in outcome.warnings] == [True]
