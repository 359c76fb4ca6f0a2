"""Many models in one budget and one KV pool, loaded when they are asked for."""

import gc
import queue
import threading
import weakref
from collections import Counter
from dataclasses import replace

import pytest

from tests.fixtures import gpu
from tolka_model.engine import hosting, residency
from tolka_model.engine.budget import MB
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Failed, Finished, Job, ModelKey
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.runner import Runner
from tolka_model.errors import ModelError

OPTIONS = EngineOptions("cpu", "int8", threads=1, kv_cache_mb=1)
SHAPES = [gpu.PAPER, gpu.T5, replace(gpu.PAPER, width=96, heads=3, head_width=32, decoder_layers=3)]


def checkpoint(name, spec=gpu.PAPER):
    return replace(gpu.bare_checkpoint(spec), name=name)


def request(name, steps=3, **fields):
    return replace(gpu.request(4, steps, banned=(1,), **fields), model=name, revision="0")


class Service:
    """A running engine whose budget holds `room` models."""

    def __init__(self, room, find=lambda name, revision: checkpoint(name), named=()):
        size = Engine([], OPTIONS)._size(checkpoint(""), OPTIONS)
        options = replace(OPTIONS, model_memory_mb=1 + -(-room * size // MB))
        self.halves = Counter()  # that were loaded, by the model's name
        self.most_loaded = 0
        self.engine = Engine(named, options, self._load, find)
        self.updates = queue.Queue()
        self.runner = Runner(self.engine, self._deliver, self.updates.put)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.runner.close()

    def _load(self, checkpoint, options):
        self.halves[checkpoint.name] += 1
        if checkpoint.name == "corrupt":
            raise OSError("a bad sector")
        return gpu.seeded_model(checkpoint.spec)

    def _deliver(self, updates):
        self.most_loaded = max(self.most_loaded, len(self.engine.load().models))
        for update in updates:
            self.updates.put(update)

    def send(self, name, job_id=None, **fields):
        self.runner.submit([Job(job_id or name, request(name, **fields))])

    def next(self):
        return self.updates.get(timeout=60)

    def ask(self, name, **fields):
        self.send(name, **fields)
        return self.next()

    @property
    def loaded(self):
        return {model.name for model in self.runner.load.models}


def test_a_model_loads_once_and_its_download_holds_up_no_other():
    arrived, asked = threading.Event(), Counter()

    def find(name, revision):
        asked[name] += 1
        assert name != "slow" or arrived.wait(60)
        return checkpoint(name)

    with Service(3, find) as service:
        for index in range(20):
            service.send("slow", str(index))
        assert service.ask("quick").id == "quick"
        assert service.runner.load.without_model == 20
        assert not service.engine.busy  # so its runner sleeps
        service.runner.cancel(["19"])
        service.ask("quick")
        arrived.set()
        assert {service.next().id for _ in range(19)} == set(map(str, range(19)))
        assert (asked, service.halves) == ({"slow": 1, "quick": 1}, {"slow": 2, "quick": 2})
        assert service.runner.load.waiting == 0


def test_the_least_recently_used_model_is_dropped_and_freed():
    with Service(2) as service:
        for name in "aba":
            service.ask(name)
        dropped = weakref.ref(service.engine._loaded[ModelKey("b", "0", False)].stage._decoder)
        gc.disable()  # replicas collect rarely
        try:
            service.ask("c")
            assert (service.loaded, dropped()) == ({"a", "c"}, None)
        finally:
            gc.enable()


def test_named_models_beyond_the_budget_load_when_they_are_needed():
    with Service(1, find=None, named=[checkpoint("a"), checkpoint("b")]) as service:
        assert service.loaded == {"a"}
        assert isinstance(service.ask("b"), Finished)
        assert service.loaded == {"b"}
        assert service.ask("c").cause == "unavailable"


def test_a_named_model_whose_files_have_changed_is_not_loaded_under_its_old_revision():
    def find(name, revision):
        return replace(checkpoint(name), revision="retrained")

    with Service(1, find, named=[checkpoint("a"), checkpoint("b")]) as service:
        assert service.ask("b").cause == "unavailable"


def test_busy_models_that_overfill_the_budget_take_turns(monkeypatch):
    """Each has a client that sends its next sentence as soon as it has an answer."""
    monkeypatch.setattr(residency, "LINGER_SECONDS", 3600)
    names, answers = list("abcde"), Counter()
    with Service(2) as service:
        for name in names:
            service.send(name)
        while min(answers[name] for name in names) < 5:
            update = service.next()
            assert isinstance(update, Finished)
            answers[update.id] += 1
            service.send(update.id)
    assert service.most_loaded == 2
    assert service.halves.total() < answers.total() / 2


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("absent", "The hub is silent."),
        ("corrupt", "corrupt could not be loaded: OSError: a bad sector"),
        ("huge", "Raise TOLKA_MODEL_MEMORY_MB to at least"),
        ("moved", "moved@0 is not served here."),
    ],
)
def test_a_model_that_cannot_be_had_is_unavailable_and_is_tried_again(name, why):
    asked = []

    def find(name, revision):
        asked.append(name)
        if name == "absent":
            raise ModelError("The hub is silent.")
        found = checkpoint(name, replace(gpu.PAPER, vocab_size=10**6 if name == "huge" else 301))
        return replace(found, revision="1") if name == "moved" else found

    with Service(1, find) as service:
        for _ in range(2):
            failed = service.ask(name)
            assert isinstance(failed, Failed)
            assert failed.cause == "unavailable"
            assert why in failed.message
        assert asked == [name] * 2
        assert isinstance(service.ask("sound"), Finished)


def test_full_precision_is_a_float32_model_beside_the_other():
    plain = Engine([checkpoint("a")], replace(OPTIONS, precision="float32"), gpu.load_seeded)
    expected = gpu.run(plain, {0: {"a": request("a", full_precision=True)}})["a"]
    with Service(3) as service:
        assert service.ask("a").result != expected
        assert service.ask("a", full_precision=True).result == expected
        assert service.runner.load.models == {("a", "0", False), ("a", "0", True)}


def test_an_unused_float32_variant_is_dropped(monkeypatch):
    monkeypatch.setattr(hosting, "_FULL_PRECISION_IDLE_SECONDS", 0.2)
    with Service(3) as service:
        service.ask("a", full_precision=True)
        while ("a", "0", True) in service.runner.load.models:
            assert isinstance(service.ask("a"), Finished)
        assert isinstance(service.ask("a", full_precision=True), Finished)


def test_a_request_without_a_revision_gets_the_one_that_is_found():
    with Service(1) as service:
        service.runner.submit([Job("any", replace(request("a"), revision=""))])
        assert service.next().result == service.ask("a").result
        assert service.halves == {"a": 2}


@pytest.mark.parametrize("precision", ["int8", "float32", "bfloat16"])
def test_models_of_any_shape_share_a_small_pool_and_read_nothing_of_each_other(precision):
    options = replace(OPTIONS, precision=precision)
    models = [checkpoint(str(index), spec) for index, spec in enumerate(SHAPES)]
    jobs = {
        f"{model.name} {n}": request(
            model.name, 3 + n % 9, beams=1 + n % 4, attention=n % 5 == 0, background=n % 3 == 0
        )
        for n in range(30)
        for model in models
    }
    expected = {}
    for model in models:
        own = {key: job for key, job in jobs.items() if job.model == model.name}
        expected |= gpu.run(
            Engine([model], replace(options, kv_cache_mb=16), gpu.load_seeded), {0: own}
        )

    engine = Engine(models, options, gpu.load_seeded)
    pool = engine._cache.pool
    engine._cache._bytes[pool.padding * pool.page_bytes :] = 255  # NaN in every format
    found = gpu.run(engine, {0: jobs})
    if precision == "bfloat16":  # whose answers depend on the batch
        assert not any(isinstance(outcome, Failed) for outcome in found.values())
    else:
        gpu.assert_same_results(found, expected)
    assert (pool.used, pool.interactive_line, pool.background_line) == (0, {}, {})


@pytest.mark.parametrize("background", [False, True])
def test_a_model_that_fills_the_pool_does_not_starve_a_large_sentence_of_another(background):
    engine = Engine([checkpoint("a"), checkpoint("b")], OPTIONS, gpu.load_seeded)
    for index in range(400):
        engine.add(Job(str(index), request("a", 20 + index % 20, background=background)))
    for _ in range(3):
        engine.step()
    engine.add(Job("large", request("b", 40, beams=8)))
    finished = []
    while "large" not in finished:
        finished += [update.id for update in engine.step()]
    assert len(finished) < (10 if background else 100)
