"""Engines side by side. Each test holds the steps back until all of its jobs are in."""

import queue
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import torch

from tests.fixtures.firefox import TOY, toy_lines
from tests.model.tiny import run_to_end
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine import lanes as module
from tolka_model.engine.engine import Engine
from tolka_model.engine.lanes import Lanes
from tolka_model.engine.messages import Job, Request
from tolka_model.engine.options import EngineOptions

OPTIONS = EngineOptions("cpu", "int8", threads=3)
OPEN = threading.Event()


@pytest.fixture(scope="module")
def checkpoint():
    return open_checkpoint(str(TOY))


@pytest.fixture(scope="module")
def requests(checkpoint):
    sources = [(*checkpoint.tokenizer.tokens(text), 0) for text, _ in toy_lines()]
    return [Request(checkpoint.name, source, 40, beams) for beams in (1, 4) for source in sources]


@pytest.fixture
def steps(monkeypatch):
    """Each step's engine and threads."""
    threads, noted, step = torch.get_num_threads(), [], Engine.step

    def noting(engine):
        assert OPEN.wait(60)
        noted.append((engine, torch.get_num_threads()))
        return step(engine)

    monkeypatch.setattr(Engine, "step", noting)
    OPEN.set()
    yield noted
    torch.set_num_threads(threads)


@contextmanager
def running(checkpoints, options=OPTIONS, find=None):
    updates = queue.SimpleQueue()

    def deliver(delivered):
        for update in delivered:
            updates.put(update)

    def translate(requests, cancelled=()):
        OPEN.clear()
        for index, request in enumerate(requests):
            lanes.submit(Job(str(index), request))
        for index in cancelled:
            lanes.cancel(str(index))
        OPEN.set()
        wanted, results = [str(i) for i in range(len(requests)) if i not in cancelled], {}
        while not results.keys() >= set(wanted):
            update = updates.get(timeout=120)
            results[update.id] = update.result
        return [results[job_id] for job_id in wanted]

    with closing(Lanes(checkpoints, options, find, deliver, updates.put)) as lanes:
        yield translate


@pytest.mark.parametrize("named", [True, False])
def test_many_sentences_get_an_engine_on_each_thread_and_the_same_answers(
    checkpoint, requests, steps, monkeypatch, named
):
    expected = run_to_end(Engine([checkpoint], OPTIONS), requests)
    loads, load = [], module.load_decoder
    steps.clear()
    monkeypatch.setattr(module, "load_decoder", lambda *given: loads.append(1) or load(*given))
    with running([checkpoint] if named else [], find=lambda *_: checkpoint) as translate:
        assert translate(requests) == expected
    assert len({engine for engine, _ in steps}) == 3
    assert len(loads) == 1


@pytest.mark.parametrize("cancelled", [(), range(10, 118)])
def test_one_sentence_has_every_thread_before_and_after_many(
    checkpoint, requests, steps, cancelled
):
    with running([checkpoint]) as translate:
        translate(requests[:1])
        ((first, threads),) = set(steps)
        assert threads == 3
        translate(requests, cancelled)
        translate(requests[:1])
    assert [step for step in steps if step[0] is first][-1] == (first, 3)
    assert {threads for engine, threads in steps if engine is not first} <= {1}


@pytest.mark.parametrize(
    "change", [{"kv_cache_mb": 64}, {"model_memory_mb": 500}, {"precision": "float32"}]
)
def test_a_memory_limit_or_float32_keeps_it_to_one_engine(checkpoint, requests, steps, change):
    with running([checkpoint], replace(OPTIONS, **change)) as translate:
        translate(requests)
    assert len({engine for engine, _ in steps}) == 1
