"""The stages around a tiny model: batching, refusals, failures and fairness."""

import queue
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from tests.fixtures.toy import write_toy_checkpoint
from tests.model.tiny import run_to_end
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine import hosting
from tolka_model.engine.budget import divide
from tolka_model.engine.decoder import DecoderStage
from tolka_model.engine.decoding.sentence import blocks_needed
from tolka_model.engine.decoding.step import Stepper
from tolka_model.engine.encoder import EncoderStage
from tolka_model.engine.engine import Engine
from tolka_model.engine.kv_cache import KVCache
from tolka_model.engine.loading import load_model
from tolka_model.engine.messages import Failed, Finished, Job, Progress, Request
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.runner import Runner
from tolka_model.engine.turns import LEAD_SECONDS
from tolka_model.transformer.spec import Spec

OPTIONS = EngineOptions(device="cpu", kv_cache_mb=1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = [write_toy_checkpoint(tmp_path_factory.mktemp("toy"), seed=seed) for seed in (0, 1)]
    return [open_checkpoint(str(folder)) for folder in folders]


def endless(model, max_tokens=6, **fields):
    """A request that runs to its limit."""
    request = Request(model.name, (3, 4, 5), max_tokens, banned=(model.end_token,))
    return replace(request, **fields)


def drain(stage):
    updates = []
    while stage.busy:
        updates += stage.step()
    return updates


def test_the_encoder_batches_by_tokens(models):
    encoder = EncoderStage(models, replace(OPTIONS, batch_tokens=10))
    for index, length in enumerate([4, 6, 3, 30, 2]):
        encoder.add(Job(str(index), endless(models[0], source=(3,) * length)))
    batches = [[encoded.job.id for encoded in encoder.step()] for _ in range(4)]
    assert batches == [["0", "1"], ["2"], ["3"], ["4"]]


def test_a_short_job_joins_a_running_batch_and_leaves_first(models):
    engine = Engine(models, OPTIONS)
    engine.add(Job("long", endless(models[0], 50, beams=4)))
    assert engine.step() == []
    engine.add(Job("short", endless(models[0], 2)))
    assert engine.step() == []
    assert engine.load().batch_size == 2
    assert [update.id for update in engine.step()] == ["short"]
    assert engine.load().blocks_used > 0
    engine.cancel("long")
    assert (engine.busy, engine.load().blocks_used) == (False, 0)


def test_a_busy_model_does_not_starve_another(models, monkeypatch):
    ticks = count(step=LEAD_SECONDS)  # turns go by time, so every step must take the same
    monkeypatch.setattr(hosting, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    engine = Engine(models, replace(OPTIONS, kv_cache_mb=32))
    for index in range(300):
        engine.add(Job(str(index), endless(models[0], 40)))
    engine.add(Job("other", endless(models[1], 3)))
    assert [update.id for _ in range(8) for update in engine.step()] == ["other"]


@pytest.mark.parametrize(
    "fault",
    [
        {"source": ()},
        {"source": (3,) * 513},
        {"source": (10**6,)},
        {"forced": (-1,)},
        {"banned": (10**6,)},
        {"beams": 9},
        {"hypotheses": 2},
        {"max_tokens": 0},
        {"length_penalty": float("nan")},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_a_bad_request_fails_alone(models, fault):
    engine = Engine(models, OPTIONS)
    engine.add(Job("bad", endless(models[0], **fault)))
    engine.add(Job("good", endless(models[0])))
    bad, good = drain(engine)
    assert (bad.id, bad.cause) == ("bad", "invalid")
    assert isinstance(good, Finished)


def test_a_request_larger_than_the_pool_is_refused(models):
    engine = Engine(models, replace(OPTIONS, precision="float32"))
    engine.add(Job("huge", endless(models[0], 512, beams=8)))
    (update,) = drain(engine)
    assert update.cause == "invalid"
    assert "KV cache" in update.message


def test_the_default_pool_holds_a_large_models_largest_request():
    spec = Spec(decoder_layers=32, heads=16, head_width=128)
    budget = divide(EngineOptions(), ["decoder"], [spec], [0])
    blocks, _ = KVCache(budget.cache, "cpu").view(spec, torch.float16)
    assert blocks.could_hold(blocks_needed(Request("large", (0,) * 512, 512, beams=8)))


def test_states_of_another_revision_are_refused(models):
    older = replace(models[0], revision="older")
    encoder = EncoderStage([older], OPTIONS, lambda _, options: load_model(models[0], options))
    decoder = DecoderStage(models, OPTIONS)
    encoder.add(Job("job", endless(models[0])))
    decoder.add(*encoder.step())
    assert [update.cause for update in drain(decoder)] == ["mismatch"]


def test_a_step_that_raises_fails_only_the_culprit(models, monkeypatch):
    engine = Engine(models, OPTIONS)
    requests = [endless(models[0], source=(3 + n, 4), beams=1 + n % 3) for n in range(7)]
    expected = run_to_end(engine, requests)
    predict = Stepper._predict

    def poisoned(stepper, batch, rows):
        table = stepper._table
        if any(table.sentences[row].job.id == "3" and table.position[row] == 2 for row in rows):
            raise MemoryError("no room")
        return predict(stepper, batch, rows)

    monkeypatch.setattr(Stepper, "_predict", poisoned)
    for index, request in enumerate(requests):
        engine.add(Job(str(index), request))
    updates = {int(update.id): update for update in drain(engine)}
    assert isinstance(updates.pop(3), Failed)
    assert [updates[index].result for index in sorted(updates)] == expected[:3] + expected[4:]
    assert engine.load().blocks_used == 0


@pytest.mark.parametrize("precision", ["int8", "float32", "bfloat16"])
def test_streams_and_attention_describe_the_best_hypothesis(models, precision):
    engine = Engine(models, replace(OPTIONS, precision=precision))
    engine.add(Job("job", endless(models[0], beams=3, attention=True), stream=True))
    *progress, finished = drain(engine)
    assert all(isinstance(update, Progress) for update in progress)
    assert sum((update.tokens for update in progress), ()) == finished.result.hypotheses[0].tokens
    assert finished.result.attention.shape == (6, 3)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_runner_delivers_and_reports_its_death(models, monkeypatch):
    engine, events = Engine(models, OPTIONS), queue.Queue()
    runner = Runner(engine, lambda updates: updates and events.put(updates), events.put)
    runner.submit([Job("job", endless(models[0]))])
    assert [update.id for update in events.get(timeout=60)] == ["job"]
    assert runner.alive

    monkeypatch.setattr(engine, "step", lambda: 1 / 0)
    runner.submit([Job("job", endless(models[0]))])
    assert isinstance(events.get(timeout=60), ZeroDivisionError)
    runner.close()
    assert not runner.alive


@pytest.mark.parametrize("other_model", [False, True])
def test_the_encoder_takes_background_jobs_when_no_other_waits(models, other_model):
    encoder = EncoderStage(models, OPTIONS)
    encoder.add(Job("background", endless(models[0], background=True)))
    encoder.add(Job("interactive", endless(models[other_model])))
    assert [encoded.job.id for encoded in drain(encoder)] == ["interactive", "background"]
