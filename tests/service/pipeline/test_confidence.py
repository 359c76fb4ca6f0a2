"""Confidence, and the checks that need it or look at meaning: on t5-small, and scripted."""

import asyncio
from dataclasses import replace

import pytest

from tests.fixtures.backends import pipeline_of
from tests.service.pipeline.fakes import Scripted
from tolka.pipeline.checking.confidence import UNSURE, Scale, fit_scale
from tolka.pipeline.options import Options
from tolka.store.cache import CachedBackend
from tolka.store.cache_store import MemoryCacheStore

PRAISE = "Das Hotel ist sehr sauber und gut."


@pytest.fixture
def scored(served_checkpoints):
    """A model that knows `answers`, each a text and a score, and is sure of any other text."""

    def make(answers):
        def answer(text):
            return answers.get(text, (text, -0.05))

        return Scripted(served_checkpoints[0], lambda t, _: answer(t)[0], lambda t, _: answer(t)[1])

    return make


def codes(translation):
    return [warning.code for warning in translation.warnings]


@pytest.mark.parametrize(
    ("text", "to", "word"),
    [
        ("The receptionist was unfriendly.", "de", "unfreundlich"),
        ("Our bed was too soft.", "de", "weich"),
        ("The balcony was nice.", "de", "Balkon"),
        ("The bed was too soft.", "fr", "lit"),
    ],
)
async def test_what_the_bare_model_invents_is_translated(translate, text, to, word):
    assert word not in (await translate(text, to=to, raw=True)).text
    assert word in (await translate(text, to=to)).text


async def test_what_every_candidate_invents_stays_in_the_source_language(translate):
    result = await translate("The location was bad.")
    assert (result.text, codes(result)) == ("The location was bad.", ["untranslated"])
    assert result.confidence == 0


async def test_confidence_is_the_same_in_any_batch_and_from_the_cache(
    served_checkpoints, local_backend
):
    texts = ["The house is small.", "The balcony was nice.", "Rebase onto the upstream tip."]
    cached = CachedBackend(local_backend, MemoryCacheStore(1 << 20, 60), local_backend.precision)

    async def confidences(texts, backend):
        reply = await pipeline_of(served_checkpoints, backend).translate(texts, Options("de", "en"))
        return [each.confidence for each in reply.translations]

    together = await confidences(texts, local_backend)
    assert together[0] > 90 > together[2]
    assert [(await confidences([text], cached))[0] for text in texts] == together
    assert await confidences(texts, cached) == together


async def test_a_text_is_as_sure_as_its_least_sure_sentence(translate):
    first, second = "The house is small.", "Rebase onto the upstream tip."
    sure, unsure, both = await asyncio.gather(*map(translate, [first, second, f"{first} {second}"]))
    assert both.confidence == unsure.confidence < sure.confidence
    assert (await translate("12:30")).confidence is None


async def test_an_unsure_translation_comes_back_with_a_warning(translate, scored):
    unsure = ("Das Dach ist undicht.", -1.0)
    backend = scored({"The roof leaks a lot.": unsure, "(b) The roof leaks a lot.": ("(b)", -9)})
    result = await translate("The roof leaks a lot.", backend)
    assert (result.text, codes(result)) == ("Das Dach ist undicht.", ["low_confidence"])
    assert 20 < result.confidence < UNSURE


async def test_a_later_marker_is_tried_and_no_marker_reaches_the_user(translate, scored):
    answers = {
        "The roof leaks.": (PRAISE, -2.5),
        "(b) The roof leaks.": (f"(b) {PRAISE}", -1.5),
        "(2) The roof leaks.": ("(2) Das Dach ist undicht.", -0.1),
    }
    result = await translate("The roof leaks.", scored(answers))
    assert (result.text, codes(result)) == ("Das Dach ist undicht.", [])


async def test_a_pivot_is_as_sure_as_its_less_sure_model(served_checkpoints, scored):
    t5 = served_checkpoints[0]
    prompt = t5.prompts["en", "de"]
    served_checkpoints = [
        replace(t5, name="fr-en", prompts={("fr", "en"): prompt}),
        replace(t5, name="en-de", prompts={("en", "de"): prompt}),
    ]

    async def confidence(first, second):
        french, english, german = "Le toit fuit.", "The roof leaks.", "Das Dach ist undicht."
        backend = scored({french: (english, first), english: (german, second)})
        reply = await pipeline_of(served_checkpoints, backend).translate(
            [french], Options("de", "fr")
        )
        assert reply.translations[0].text == german
        return reply.translations[0].confidence

    sure = await confidence(-0.1, -0.1)
    assert await confidence(-0.5, -0.1) < sure - 5
    assert await confidence(-0.1, -0.5) < sure - 5


def test_forced_tokens_do_not_count_as_certain():
    assert Scale().surprisal((None, None, -1.0, -1.0)) == Scale().surprisal((-1.0,) * 4)


def test_a_model_trained_with_label_smoothing_gets_the_same_confidence():
    def confidence(smoothing):
        def scores(doubtful):
            return tuple(score - smoothing for score in (0, 0, 0, -0.1, -0.4, doubtful))

        ordinary = [("The house is small.", "Das Haus ist klein.", scores(-1))] * 16
        scale = fit_scale(ordinary)
        return scale.confidence(scale.doubt("The roof leaks.", "Das Dach leckt.", scores(-5)))

    assert confidence(0.3) == pytest.approx(confidence(0))


def test_a_model_that_fails_at_ordinary_sentences_is_not_sure_of_such_failures():
    failure = "The house is small.", "Das Hausel sint kleier.", (0, 0, -2.0, -3.0, -3.0, -3.0)
    scale = fit_scale([failure] * 16)
    assert scale.confidence(scale.doubt(*failure)) < UNSURE


def test_a_model_that_is_only_less_peaked_is_allowed_more_doubt():
    ordinary = "The house is small.", "Das Haus ist klein.", (0, 0, -0.5, -0.5, -1.0, -1.0)
    assert fit_scale([ordinary] * 16).confidence(0.3) > Scale().confidence(0.3) + 10


@pytest.mark.parametrize(
    ("text", "answer", "code"),
    [
        ("We will call you tomorrow.", "Nous vous appellerons demain matin.", "wrong_language"),
        ("View feed", "View feed", "untranslated"),
        ("Open a new ticket for this", "Open an new ticket for this", "untranslated"),
        ("We open at 4:10 PM today.", "Wir öffnen heute um 4:10 Uhr morgens.", "number_changed"),
        ("We leave in the evening.", "Wir fahren am Vormittag ab.", "number_changed"),
        ("P" + "leasewritetous" * 9, "", "untranslated"),
    ],
)
async def test_a_fault_that_no_repair_removes_is_warned_of(translate, scripted, text, answer, code):
    def rewrite(source, request):
        return f"{source.split()[0]} {answer}" if request.forced else answer

    assert code in codes(await translate(text, scripted(rewrite)))


@pytest.mark.parametrize("label", ["Status", "Server", "Bank of America", "Français", "Microsoft"])
async def test_a_label_that_is_rightly_the_same_gets_no_warning(translate, scripted, label):
    result = await translate(label, scripted())
    assert (result.text, codes(result)) == (label, [])


async def test_a_lost_name_is_protected_and_a_translated_word_is_not(translate, scripted):
    answers = {
        "Sent on Monday with Zentrix": "Am Montag damit gesendet",
        "Sent on Monday with X1": "Am Montag mit X1 gesendet",
        "Monday": "Montag",
    }
    result = await translate(
        "Sent on Monday with Zentrix", scripted(lambda t, _: answers.get(t, t))
    )
    assert (result.text, codes(result)) == ("Am Montag mit Zentrix gesendet", [])


async def test_a_request_asks_once_whether_a_word_is_a_name(translate, scripted):
    backend = scripted(lambda text, _: "Sichuan" if text == "Szechwan" else "Wir sind dort.")
    await translate("We are in Szechwan. They were in Szechwan.", backend)
    assert [*map(backend.source_of, backend.requests)].count("Szechwan") == 1


async def test_a_common_word_with_a_capital_is_not_taken_for_a_name(translate, scripted):
    backend = scripted(lambda text, _: "Sie ging vor Gericht" if " " in text else text)
    result = await translate("She went to the Court", backend)
    assert (result.text, codes(result), len(backend.requests)) == ("Sie ging vor Gericht", [], 1)


async def test_a_time_keeps_its_half_of_the_day(translate):
    result = await translate("The train leaves at 12:45 AM and arrives at 3:30 PM.", to="fr")
    assert "12" not in result.text and "15" in result.text, result.text


async def test_each_paragraph_is_handled_as_the_language_that_it_is_in(
    served_checkpoints, local_backend
):
    german = "Wir haben Ihre Bestellung erhalten und werden sie morgen früh an Sie verschicken."
    text = f"{german}\n\nThe house is small.\n\n{german}"
    reply = await pipeline_of(served_checkpoints, local_backend).translate(
        [text], Options("de", "auto")
    )
    assert reply.translations[0].text == f"{german}\n\nDas Haus ist klein.\n\n{german}"


async def test_short_paragraphs_among_the_target_language_are_translated(
    served_checkpoints, local_backend
):
    german = "Wir haben Ihre Bestellung erhalten und werden sie morgen früh an Sie verschicken."
    text = f"{german} {german}\n\nService was slow.\n\nDanke für alles!"
    reply = await pipeline_of(served_checkpoints, local_backend).translate(
        [text], Options("de", "auto")
    )
    first, remark, thanks = reply.translations[0].text.split("\n\n")
    assert (first, thanks) == (f"{german} {german}", "Danke für alles!")
    assert "langsam" in remark


async def test_a_sure_invention_in_the_source_language_never_comes_back(translate):
    result = await translate("La habitación estaba sucia y nadie nos ayudó.")
    assert "hotel" not in result.text.lower() and result.warnings


async def test_the_parts_of_an_invented_sentence_keep_a_warning(translate):
    assert (await translate("lovely view, rude manager")).warnings
