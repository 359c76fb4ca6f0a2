"""Our adapter first, over a scripted engine, and the scripted chat server as the larger model."""

import asyncio
import math
from contextlib import ExitStack
from dataclasses import replace

import pytest
from aiohttp import web

from tests.fixtures.chat import completion, text_of
from tests.service.pipeline.fakes import Scripted
from tolka import Translator
from tolka.memory.memory import Memory
from tolka.models.offered import offered_by
from tolka.pipeline.escalation import is_better
from tolka.pipeline.options import Options
from tolka.pipeline.outcome import Outcome
from tolka.results import TranslationWarning
from tolka.settings import Settings
from tolka.text.draft import Draft

T5 = "google-t5/t5-small"
SURE, UNSURE, FAULTY = "The door is open.", "Clear the history.", "We have 12 cats."
FIRST = {
    SURE: "Die Tür ist offen.",
    UNSURE: "Klare die Geschichte.",
    FAULTY: "Wir haben 13 Katzen.",
}
SECOND = {UNSURE: "Lösche den Verlauf.", FAULTY: "Wir haben 12 Katzen."}


class Engine(Scripted):
    precision = "scripted"
    batch_rows = 256

    def close(self):
        pass


class Service:
    def __init__(self, translator):
        self.translator = translator
        self.pipeline = translator._pipeline

    def __call__(self, text, on_delta=None, **options):
        """The translation, and how many sentences were escalated."""
        options = Options(**{"target_lang": "de", "source_lang": "en", **options})
        reply = self.translator._run(self.pipeline.translate([text], options, on_delta))
        return reply.translations[0], reply.usage.escalated


@pytest.fixture
def start(served_checkpoints, chat_server, monkeypatch):
    engine = Engine(
        served_checkpoints[0],
        lambda text, request: FIRST.get(text, text),
        lambda text, request: -0.6 if text == UNSURE else None,
    )
    monkeypatch.setattr("tolka.pipeline.local.LocalBackend", lambda *_: engine)
    monkeypatch.setattr("tolka.adapters.chat.server._PAUSES", ())
    chat_server.answers = dict(SECOND)
    with ExitStack() as stack:

        def start(**given):
            settings = {"model": [T5], "escalate_to": chat_server.entry("large"), **given}
            return Service(stack.enter_context(Translator(self_test=False, **settings)))

        yield start


def codes(result):
    return [warning.code for warning in result.warnings]


async def never(body):
    await asyncio.Event().wait()


def test_only_doubtful_sentences_go(start, chat_server):
    german = start()
    result, escalated = german(f"{SURE} {UNSURE} {FAULTY}")
    assert result.text == f"{FIRST[SURE]} {SECOND[UNSURE]} {SECOND[FAULTY]}"
    assert (result.models, result.warnings, escalated) == ((T5, "large"), (), 2)
    assert set(map(text_of, chat_server.calls)) == {UNSURE, FAULTY}
    assert german(SURE)[0].models == (T5,)
    assert german(UNSURE)[0].models == ("large",)


def test_at_a_threshold_of_zero_only_a_warning_counts(start):
    result, escalated = start(escalate_below=0)(f"{UNSURE} {FAULTY}")
    assert (result.text, escalated) == (f"{FIRST[UNSURE]} {SECOND[FAULTY]}", 1)


@pytest.mark.parametrize("options", [{"raw": True}, {"model": T5}])
def test_a_request_for_one_model_is_not_escalated(start, options):
    result, escalated = start()(FAULTY, **options)
    assert (result.text, escalated) == (FIRST[FAULTY], 0)


@pytest.mark.parametrize(
    "reply", ["Lösche die 5 Verläufe.", UNSURE, completion("", refusal="No."), completion("")]
)
def test_a_worse_answer_loses(start, chat_server, reply):
    chat_server.answers[UNSURE] = reply
    result, escalated = start()(UNSURE)
    assert (result.text, result.models, escalated) == (FIRST[UNSURE], (T5,), 1)


@pytest.mark.parametrize(
    ("first", "second", "wins"),
    [
        ([], [], True),
        ([], ["low_confidence"], False),
        (["number_changed"], ["low_confidence"], True),
        (["low_confidence"], ["context_dropped"], True),
        (["low_confidence"], ["number_changed"], False),
        (["untranslated"], ["number_changed", "term_missing"], True),
        (["protected_span_moved"], ["not_a_translation"], False),
        (["protected_span_moved"], ["wrong_language"], False),
        (["untranslated"], ["not_a_translation"], False),
        (["untranslated"], ["refused"], False),
    ],
)
def test_which_result_is_better(first, second, wins):
    def outcome(codes):
        return Outcome((Draft("text"),), tuple(TranslationWarning(code, "") for code in codes))

    assert is_better(outcome(second), outcome(first)) == wins


@pytest.mark.parametrize("fault", ["down", 401, 503, "nonsense"])
def test_the_first_answer_stays_if_the_larger_model_fails(start, chat_server, caplog, fault):
    german = start()
    if fault == "down":
        chat_server.stop()
    status = fault if isinstance(fault, int) else 200
    chat_server.answers[FAULTY] = lambda body: web.Response(status=status, text="nonsense")
    for _ in range(2):
        result, _ = german(FAULTY)
        assert (result.text, result.models) == (FIRST[FAULTY], (T5,))
        assert codes(result) == ["number_changed"]
    assert caplog.text.count("first answers stay") == 1


def test_a_model_that_hangs_is_left_alone_for_a_while(start, chat_server):
    chat_server.answers[FAULTY] = never
    german = start(escalate_timeout=0.05)
    result, escalated = german(FAULTY)
    assert (result.text, codes(result), escalated) == (FIRST[FAULTY], ["number_changed"], 1)

    larger = german.pipeline._escalation
    assert larger.resting_until > 0
    larger.timeout, larger.resting_until = 600, math.inf
    assert german(UNSURE)[1] == 0
    larger.resting_until = 0
    assert german(UNSURE)[0].text == SECOND[UNSURE]


def test_a_request_out_of_time_sends_no_more_and_a_job_does(start, chat_server):
    german = start()
    german.pipeline = german.pipeline.with_escalation(
        replace(german.pipeline._escalation, patience=0)
    )
    result, escalated = german(FAULTY)
    assert (result.text, escalated, chat_server.calls) == (FIRST[FAULTY], 0, [])
    assert german(FAULTY, background=True)[0].text == SECOND[FAULTY]


def test_a_pair_that_the_larger_model_lacks(start, chat_server):
    result, escalated = start(escalate_to=chat_server.entry("large", "=en:fr"))(FAULTY)
    assert (codes(result), escalated, chat_server.calls) == (["number_changed"], 0, [])


@pytest.mark.parametrize(("pairs", "calls"), [("=fr:de", 1), ("=fr+en:en+de", 1), ("=en:de", 0)])
def test_after_a_pivot_the_larger_model_gets_the_source(start, chat_server, pairs, calls):
    french = "Nous avons 12 chats."
    chat_server.answers[french] = lambda body: FAULTY if body["model"] == "in" else SECOND[FAULTY]
    models = [chat_server.entry("in", "=fr:en"), T5]
    german = start(model=models, escalate_to=chat_server.entry("large", pairs))
    result, escalated = german(french, source_lang="fr")
    assert result.models == (("large",) if calls else ("in", T5))
    assert result.text == (SECOND if calls else FIRST)[FAULTY]
    sent = [text_of(call) for call in chat_server.calls if call["model"] == "large"]
    assert (sent, escalated) == ([french] * calls, calls)


def test_a_model_is_not_escalated_to_itself_through_a_pivot(start, chat_server):
    chat_server.default = lambda body: "Wir haben 13 Katzen."
    models = [chat_server.entry("large", "=fr:en"), chat_server.entry("large", "=en:de")]
    result, escalated = start(model=models, escalate_to="large")("12 chats.", source_lang="fr")
    assert result.warnings and escalated == 0


def test_the_memory_comes_first_and_is_no_model(start, chat_server):
    memory = Memory([(FAULTY, "Zwölf Katzen haben wir.")], "en", "de")
    result, escalated = start()(f"{FAULTY} {UNSURE}", memory=memory)
    assert result.text == f"Zwölf Katzen haben wir. {SECOND[UNSURE]}"
    assert (result.models, escalated) == (("large",), 1)


def test_the_larger_models_percent_sign_is_doubled_in_a_format_string(start, chat_server):
    source = "%s is 50 percent finished with the work."
    chat_server.answers[source] = "%s ist mit der Arbeit zu 50 % fertig."
    result, _ = start()(source)
    assert (result.text, result.models) == ("%s ist mit der Arbeit zu 50 %% fertig.", ("large",))


def test_a_stream_holds_only_the_answers_that_won(start):
    deltas = []
    result, _ = start()(f"{UNSURE} {SURE} {FAULTY}", lambda index, text: deltas.append(text))
    assert "".join(deltas) == result.text == f"{SECOND[UNSURE]} {FIRST[SURE]} {SECOND[FAULTY]}"


def test_a_model_without_formality_or_context_as_the_larger(start, chat_server):
    chat_server.answers = {SURE: "Ihre 5 Türen sind offen."}
    german = start(model=[chat_server.entry("small")], escalate_to=T5)
    result, escalated = german(SURE, formality="more")
    assert (result.models, escalated) == (("small",), 0)
    result, _ = german(SURE, context="A house")
    assert (result.models, codes(result)) == ((T5,), ["context_ignored"])


def test_preferring_the_larger_model_does_not_put_it_first(start, chat_server):
    german = start(model=[T5, chat_server.entry("large")], escalate_to="large")
    assert german(SURE, prefer_models=("large",))[0].models == (T5,)


def test_with_no_model_named_the_catalogue_comes_first(chat_server):
    offered = offered_by(Settings(model=[], escalate_to=chat_server.entry("large")))
    [leg] = offered.router.route("", "en", "de").legs
    assert "opus" in leg.model and offered.needs_engines
    assert offered.router.legs_of("large", offered.router.route("", "en", "de"))
