"""The adapter by itself, with T5's habits and with those of a model that is not known."""

import copy
import gc
import weakref
from dataclasses import replace

import pytest

from tests.service.pipeline.fakes import UNKNOWN, Scripted
from tolka.adapters.encoder_decoder import EncoderDecoder
from tolka.adapters.encoder_decoder.habits import GENERAL, T5, habits_of
from tolka.pipeline.checking.confidence import Scale
from tolka.pipeline.context import Context
from tolka.pipeline.options import Options
from tolka.pipeline.session import Session
from tolka.pipeline.window import Window
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage


@pytest.fixture
def t5(served_checkpoints):
    return served_checkpoints[0]


@pytest.fixture
def both(t5):
    """For T5 and then for another family: the text, its warnings, and what the model was asked."""

    async def run(text, rewrite, score=-0.01):
        results = []
        for family in ("t5", "marian"):
            backend = Scripted(t5, lambda asked, _: rewrite(asked), lambda *_: score)
            adapter = EncoderDecoder(replace(t5, family=family), "en", "de", Scale())
            sentence = mark_passage(Draft(text), 0, Glossary({}), "en")
            outcome = await adapter.translate(sentence, Context(), session(backend))
            codes = [warning.code for warning in outcome.warnings]
            results.append((outcome.best.text, codes, [*map(backend.source_of, backend.requests)]))
        return results

    return run


def session(backend, **options):
    return Session(backend, Options("de", "en", **options), 1, Window(8))


def test_only_models_with_the_vocabulary_of_t5_have_its_habits(t5):
    assert habits_of(t5) is habits_of(replace(t5, name="./fine-tuned")) is T5
    assert habits_of(replace(t5, spec=replace(t5.spec, vocab_size=256_000))) is GENERAL  # MADLAD
    assert habits_of(replace(t5, family="marian")) is GENERAL


async def test_only_t5_is_given_list_markers(both):
    text = "Open a new ticket for this"
    (*_, t5), (_, codes, other) = await both(text, lambda asked: asked)
    assert f"(b) {text}" in t5
    assert (set(other), codes) == ({text}, ["untranslated"])


async def test_only_t5_has_a_translation_discarded_for_its_confidence(both):
    text, answer = "The roof leaks.", "Das Dach ist undicht."
    t5, other = await both(text, lambda asked: asked.replace(text, answer), score=-4)
    assert t5[:2] == (text, ["untranslated"])
    assert other[:2] == (answer, ["low_confidence"])


async def test_a_doubtful_text_in_a_wrong_language_is_discarded_for_any_model(both):
    text, answer = "We will call you tomorrow.", "Nous vous appellerons demain matin."
    for result in await both(text, lambda asked: asked.replace(text, answer), score=-4):
        assert result[:2] == (text, ["untranslated"])


async def test_only_t5_is_shown_a_count_as_a_numeral(both):
    t5, other = await both("%d files", lambda asked: asked.replace("files", "Dateien"))
    assert t5 == ("%d Dateien", [], ["37 files"])
    assert other == ("%d Dateien", [], ["X1 files"])


async def test_only_t5_has_a_missing_letter_guessed(both):
    t5, other = await both("Open the file", lambda _: f"Datei {UNKNOWN}ffnen")
    assert t5[:2] == ("Datei Öffnen", [])
    assert other[:2] == ("Datei", ["unwritable_word"])


async def test_another_model_is_asked_whether_a_word_of_one_token_is_a_name(both):
    text = "She went to the Court"
    t5, other = await both(text, lambda asked: "Sie ging vor Gericht" if " " in asked else "Hof")
    assert t5 == ("Sie ging vor Gericht", [], [text])
    assert other == ("Sie ging vor Gericht", [], [text, "Court"])


@pytest.mark.parametrize(("clauses", "are_split"), [(14, [True, False]), (20, [True, True])])
async def test_t5_has_its_sentences_split_sooner(both, clauses, are_split):
    text = ", ".join(["the house is small and old"] * clauses)  # 7 tokens each
    assert [asked[0] != text for *_, asked in await both(text, str.upper)] == are_split


async def test_every_request_has_the_revision_and_the_precision(t5):
    adapter, backend = EncoderDecoder(t5, "en", "de", Scale(), full_precision=True), Scripted(t5)
    await adapter.translate(Draft("Open a new ticket").linked(0), Context(), session(backend))
    await adapter.translate(Draft("Open it"), Context(), session(backend, raw=True))
    await adapter.look_up("ticket", session(backend))
    assert {(r.revision, r.full_precision) for r in backend.requests} == {(t5.revision, True)}


def test_the_pairs_of_a_checkpoint_share_an_alphabet_that_goes_with_them(t5):
    checkpoint = replace(t5, tokenizer=copy.copy(t5.tokenizer))
    german = EncoderDecoder(checkpoint, "en", "de", Scale())
    french = EncoderDecoder(checkpoint, "en", "fr", Scale())
    assert german.alphabet is french.alphabet
    tokenizer = weakref.ref(checkpoint.tokenizer)
    del checkpoint, german, french
    gc.collect()
    assert tokenizer() is None
