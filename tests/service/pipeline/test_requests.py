"""A request as a whole: limits, cancellation, streams, pivots and usage."""

import asyncio
from dataclasses import replace

import pytest

from tests.fixtures.backends import pipeline_of
from tests.fixtures.waiting import eventually
from tests.service.pipeline.fakes import Scripted
from tolka.errors import TolkaError
from tolka.pipeline.options import Options
from tolka.results import Usage

GERMAN = Options("de", "en")
MANY = " ".join(f"This is line {number}." for number in range(200))


class Stalled(Scripted):
    """Answers at once only what says `quick`, and fails on `line 5`, if it is told to."""

    fails = False

    async def answer(self, request):
        text = self.source_of(request)
        if self.fails and "line 5." in text:
            raise TolkaError("The engine is gone.", "engine_failed", 500)
        if "quick" not in text:
            await asyncio.Event().wait()
        return "Eine schnelle."


@pytest.mark.parametrize(("beams", "most"), [(1, 16), (4, 4)])
async def test_a_large_request_keeps_to_its_window(served_checkpoints, beams, most):
    backend = Stalled(served_checkpoints[0])
    pipeline = pipeline_of(served_checkpoints, backend, beam_size=beams, window=16)
    large = asyncio.create_task(pipeline.translate([MANY, MANY], GERMAN))
    await eventually(lambda: backend.running == most)
    assert (await pipeline.translate(["A quick one."], GERMAN)).translations[0].text
    assert backend.running == most
    large.cancel()
    with pytest.raises(asyncio.CancelledError):
        await large
    assert (backend.running, len(backend.requests)) == (0, most + 1)


async def test_jobs_share_one_window_and_leave_other_requests_theirs(served_checkpoints):
    backend = Stalled(served_checkpoints[0])
    pipeline, job = (
        pipeline_of(served_checkpoints, backend, window=16),
        replace(GERMAN, background=True),
    )
    tasks = [asyncio.create_task(pipeline.translate([MANY], each)) for each in (job, job, GERMAN)]
    await eventually(lambda: backend.running >= 32)
    assert (await pipeline.translate(["A quick one."], GERMAN)).translations[0].text
    assert sum(request.background for request in backend.requests) == 16
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def test_searches_for_glossary_terms_keep_to_the_window(served_checkpoints):
    backend = Stalled(served_checkpoints[0])
    glossary = {f"{letter}ridge": "Brücke" for letter in "abcdefghijklmnop"}
    texts = [f"The {term} is long." for term in glossary]
    pipeline = pipeline_of(served_checkpoints, backend, window=16)
    large = asyncio.create_task(pipeline.translate(texts, replace(GERMAN, glossary=glossary)))
    await eventually(lambda: backend.running)
    assert (await pipeline.translate(["A quick one."], GERMAN)).translations[0].text
    assert [request.beams for request in backend.requests[: backend.running]] == [8, 8]
    large.cancel()
    with pytest.raises(asyncio.CancelledError):
        await large


async def test_a_request_that_needs_no_model_still_shares_the_event_loop(
    served_checkpoints, scripted
):
    pipeline = pipeline_of(served_checkpoints, scripted())
    done = []
    large = asyncio.create_task(
        pipeline.translate(["42\n" * 1000], GERMAN, on_progress=lambda n, _: done.append(n))
    )
    while not done:
        await asyncio.sleep(0)
    assert done[-1] < 100
    await large


async def test_one_failure_cancels_the_rest_and_is_raised_as_it_is(served_checkpoints):
    backend = Stalled(served_checkpoints[0])
    backend.fails = True
    with pytest.raises(TolkaError, match="The engine is gone"):
        await pipeline_of(served_checkpoints, backend).translate([MANY], GERMAN)
    assert backend.running == 0


@pytest.mark.parametrize("text", ["", " \n\t", "?!", "42", "🎉", "{name}", "https://example.org"])
async def test_a_text_without_words_needs_no_model(translate, scripted, text):
    backend = scripted()
    result = await translate(text, backend)
    assert (result.text, result.warnings, backend.requests) == (text, (), [])


async def test_raw_is_one_untouched_segment(translate, scripted):
    backend = scripted()
    result = await translate("One ½. TWO {b}.", backend, raw=True)
    [request] = backend.requests
    pieces = backend.tokenizer.encode("One ½. TWO {b}.")
    assert request.source[len(backend.prompt.prefix) : -1] == tuple(p.token for p in pieces)
    assert result.text == "One 12. TWO b."


@pytest.mark.parametrize(
    ("texts", "options", "status", "cause"),
    [
        (["Fine.", "word " * 600], {"raw": True}, 413, "512 tokens"),
        (["Fine.", "word " * 60000], {"raw": True}, 413, "512 tokens"),
        (["Fine.", "half \ud83d"], {}, 400, "surrogate"),
        (["Fine."], {"glossary": {"a": "\ud83d"}}, 400, "glossary"),
        (["Fine."], {"raw": True, "format": "html"}, 400, "raw"),
        (["Fine."], {"raw": True, "glossary": {"a": "b"}}, 400, "raw"),
        (["Fine."], {"alternatives": 8}, 400, "alternatives"),
        (["Fine."], {"beam_size": 0}, 400, "beam_size"),
        (["Fine."], {"length_penalty": float("nan")}, 400, "length_penalty"),
        ([], {"target_lang": "ja"}, 400, "ja"),
    ],
)
async def test_bad_input_is_refused_before_any_work(
    served_checkpoints, scripted, texts, options, status, cause
):
    backend = scripted()
    with pytest.raises(TolkaError, match=cause) as refusal:
        await pipeline_of(served_checkpoints, backend).translate(texts, replace(GERMAN, **options))
    assert (refusal.value.status, backend.requests) == (status, [])


async def test_sentences_are_streamed_whole_and_in_order(served_checkpoints):
    backend, deltas = Stalled(served_checkpoints[0]), []
    text = "A quick one. A slow one. A quick one."
    translating = pipeline_of(served_checkpoints, backend).translate(
        [text], GERMAN, lambda _, d: deltas.append(d)
    )
    task = asyncio.create_task(translating)
    await eventually(lambda: len(backend.requests) == 3 and backend.running == 1 and deltas)
    assert deltas == ["Eine schnelle. "]
    task.cancel()


async def test_raw_words_are_streamed_before_their_sentence_ends(served_checkpoints, scripted):
    deltas, raw = [], replace(GERMAN, raw=True)
    await pipeline_of(served_checkpoints, scripted()).translate(
        ["We walk home."], raw, lambda *d: deltas.append(d)
    )
    assert [text for _, text in deltas] == ["We", " walk", " home", "."]


async def test_the_deltas_of_each_text_add_up_to_it(served_checkpoints, scripted):
    texts = ["We walk to the old house by the lake.\n\n Hi {name}. Bye.", "", "So it is."]
    deltas = []
    reply = await pipeline_of(served_checkpoints, scripted()).translate(
        texts, GERMAN, lambda *d: deltas.append(d)
    )
    assert [each.text for each in reply.translations] == texts
    assert ["".join(text for i, text in deltas if i == index) for index in range(3)] == texts


async def test_usage_and_progress(served_checkpoints, scripted):
    progress = []
    reply = await pipeline_of(
        served_checkpoints, scripted(lambda *_: "Das Haus ist klein.")
    ).translate(
        ["The house is small.\nThe house is small."], GERMAN, None, lambda *p: progress.append(p)
    )
    assert reply.usage == Usage(characters=39, source_tokens=22, target_tokens=12)
    assert progress == [(0, 2), (1, 2), (2, 2)]


async def test_attention_is_asked_for_only_when_needed(translate, scripted):
    backend = scripted(lambda *_: "Das Haus ist klein.")
    await translate("The house is small.", backend)
    await translate("<p>The house is small.</p>", backend, format="html")
    await translate("<p>The <b>house</b> is small.</p>", backend, format="html")
    assert [request.attention for request in backend.requests] == [False, False, True]


async def test_a_small_model_gets_pieces_that_fit(served_checkpoints, scripted):
    t5 = served_checkpoints[0]
    backend = scripted()
    text = "We walk to the old house by the lake and {name} rows us over to see the birds"
    served_checkpoints = [replace(t5, spec=replace(t5.spec, max_positions=16))]
    reply = await pipeline_of(served_checkpoints, backend).translate([text], GERMAN)
    assert reply.translations[0].text == text
    assert all(len(r.source) <= 16 and r.max_tokens <= 16 for r in backend.requests)


async def test_a_pivot_names_both_models_and_carries_spans_terms_and_links(served_checkpoints):
    t5 = served_checkpoints[0]
    prompt = t5.prompts["en", "de"]
    models = [
        replace(t5, name="fr-en", prompts={("fr", "en"): prompt}),
        replace(t5, name="en-de", prompts={("en", "de"): prompt}),
    ]
    words = {"fr-en": {"la": "the", "maison": "house"}, "en-de": {"the": "das", "house": "Haus"}}
    backend = Scripted(t5, lambda text, r: " ".join(words[r.model].get(w, w) for w in text.split()))
    text = "la maison de {name} de chat"
    options = Options("de", "fr", glossary={"chat": "Kater"}, alignment=True)
    [result] = (await pipeline_of(models, backend).translate([text], options)).translations
    assert (result.text, result.models) == ("das Haus de {name} de Kater", ("fr-en", "en-de"))
    pairs = {(text[slice(*k.source)], result.text[slice(*k.target)]) for k in result.alignment}
    assert pairs >= {("la", "das"), ("maison", "Haus"), ("{name}", "{name}"), ("chat", "Kater")}
