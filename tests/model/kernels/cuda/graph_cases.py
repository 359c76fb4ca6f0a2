"""Graphs and the device's search against plain steps. `test_kernels.py` runs this file."""

import gc
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from tests.fixtures import gpu, hash_model
from tests.fixtures.gpu import request
from tolka_model.engine.cuda import device_table, graphs
from tolka_model.engine.cuda.device_table import MAX_BANNED
from tolka_model.engine.cuda.graphs import GraphStepper, bucket_sizes
from tolka_model.engine.cuda.trial import compare_searches, try_search
from tolka_model.engine.decoding.scheduler import Scheduler
from tolka_model.engine.decoding.step import Stepper
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Failed, Request
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cuda import search

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = torch.device("cpu" if INTERPRETED else "cuda")
interpreted = pytest.mark.skipif(not INTERPRETED, reason="simulates a GPU")
on_gpu = pytest.mark.skipif(INTERPRETED, reason="needs a CUDA GPU")

OPTIONS = EngineOptions("cpu", "float32", batch_rows=12, kv_cache_mb=1)
ARRIVALS = {
    0: {"short": request(1, 3), "longest": request(40, 40, banned=(1,))},
    2: {"beams": request(9, 12, beams=4, hypotheses=4), "forced": request(5, 6, forced=(9, 8))},
    3: {"cancelled": request(30, 30, beams=2, banned=(1,))},
    5: {"widest": request(17, 7, beams=8, hypotheses=8), "aligned": request(6, 5, attention=True)},
    9: {"no repeats": request(4, 20, beams=2, no_repeat_ngram=1, banned=(1,))},
    18: {"most bans": request(8, 4, banned=tuple(range(MAX_BANNED)))},
    24: {"too many bans": request(8, 3, banned=tuple(range(290)))},
    50: {f"crowd {n}": request(n, 2 + n % 5) for n in range(1, 16)},
}
CANCELLATIONS = {7: ["cancelled"]}


class Tape(TorchDispatchMode):
    """A CUDA graph for the CPU: it repeats the same operators on the same memory, without the
    Python around them, and refuses what would wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        assert operator is torch.ops.aten.index.Tensor or not waits & set(operator.tags), operator
        assert operator is not torch.ops.aten.lift_fresh.default, "a tensor from the host"
        result = operator(*arguments, **(keywords or {}))
        self.calls.append((operator, arguments, keywords or {}, result))
        return result

    def launch(self, run, *arguments, **keywords):
        """As when a GPU records, no beam advances. The operators here need real inputs, though."""
        if run.__self__ is search.gather_inputs:
            with _disable_current_modes():
                run(*arguments, **keywords)
        self.calls.append((run, arguments, keywords, None))

    def replay(self):
        for operator, arguments, keywords, result in self.calls:
            if result is None:
                operator(*arguments, **keywords)
            elif not operator.is_view:
                fresh = operator(*arguments, **keywords)
                for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                    old.copy_(new)


def record(work):
    with pytest.MonkeyPatch.context() as patch, Tape() as tape:
        for kernel in (search.advance, search.gather_inputs):
            patch.setattr(kernel, "run", partial(tape.launch, kernel.run))
        work()
    return tape.replay


def engine(spec, options=OPTIONS, load=gpu.load_seeded):
    return Engine([gpu.bare_checkpoint(spec)], options, load)


def with_graphs(make, recorder=record):
    """What `make` gives if its decoder has graphs, and that decoder's KV cache."""
    caches = []

    def record_graphs(decoder, cache, table, options):
        caches.append(cache)
        return GraphStepper(decoder, cache, table, recorder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tolka_model.engine.decoder.record_graphs", record_graphs)
        return make(), caches[0]


def taped(spec):
    return with_graphs(partial(engine, spec))[0]


def graphed_hash_decoder(blocks, rows, model=None):
    make = partial(hash_model.hash_decoder, blocks, rows, model)
    return with_graphs(make, recorder=lambda work: work)[0]


def spy(monkeypatch, owner, name):
    """The arguments of each call."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.fixture
def plain_steps(monkeypatch):
    return spy(monkeypatch, Stepper, "__call__")


@pytest.mark.parametrize("seed", range(3))
def test_the_search_kernel_agrees_at_every_step(seed):
    rng = random.Random(seed)
    requests = [hash_model.random_request(rng) for _ in range(10)]
    compare_searches(hash_model.CHECKPOINT, requests, DEVICE, np.random.default_rng(seed))


def test_the_kernel_goes_on_after_as_many_hypotheses_as_beams_have_ended():
    checkpoint = replace(hash_model.CHECKPOINT, end_token=1, early_stopping=False)
    requests = [Request("", (3,), 16, beams=2, hypotheses=2)] * 4
    compare_searches(checkpoint, requests, DEVICE, np.random.default_rng(0))


def test_histories_longer_than_one_turn_of_the_kernels_loop():
    endless = replace(hash_model.CHECKPOINT, end_token=19)
    long = Request("", (3,), search.COLUMNS_AT_ONCE + 6, beams=2, no_repeat_ngram=2)
    compare_searches(endless, [long], DEVICE, np.random.default_rng(0))


def test_repeats_may_take_the_whole_ban_list():
    table = BeamTable(1, 20, hash_model.CHECKPOINT)
    scheduler, on_device = Scheduler(table), device_table.DeviceTable(table, DEVICE)
    written = tuple(range(2, 2 + MAX_BANNED))
    scheduler.add(
        hash_model.encoded("job", Request("", (3,), 150, forced=written, no_repeat_ngram=1))
    )
    scheduler.admit()
    table.position[1] = MAX_BANNED
    on_device.send_new(np.array([1]))
    _, banned = on_device.inputs(torch.ones(1, dtype=torch.int32, device=DEVICE))
    assert tuple(sorted(banned[0].tolist())) == written


def test_the_trial_notices_a_kernel_that_ignores_repeats(monkeypatch):
    try_search(hash_model.CHECKPOINT, DEVICE)
    inputs = device_table.DeviceTable.inputs

    def without_repeats(table, rows):
        return inputs(table, rows)[0], table.banned[rows]

    monkeypatch.setattr(device_table.DeviceTable, "inputs", without_repeats)
    with pytest.raises(ArithmeticError, match="bans"):
        try_search(hash_model.CHECKPOINT, DEVICE)


@interpreted
@pytest.mark.parametrize("seed", range(2))
def test_rows_are_reused_while_a_step_is_in_flight(seed, plain_steps):
    hash_model.run_at_random(graphed_hash_decoder(40, 8), random.Random(seed), 16)
    assert not plain_steps


@interpreted
def test_background_sentences_pause_and_lose_their_rows_while_a_step_is_in_flight(plain_steps):
    hash_model.run_at_random(graphed_hash_decoder(40, 8), random.Random(1), 12, background=0.9)
    assert not plain_steps


@interpreted
def test_a_graph_that_raises_now_and_then_changes_no_answer(monkeypatch, plain_steps):
    rng, launch = random.Random(5), GraphStepper._launch

    def unreliable(stepper, batch):
        launched = launch(stepper, batch)
        if rng.random() < 0.3:
            raise torch.OutOfMemoryError
        return launched

    monkeypatch.setattr(GraphStepper, "_launch", unreliable)
    hash_model.run_at_random(graphed_hash_decoder(40, 8), rng, 12)
    assert plain_steps


@interpreted
def test_only_new_rows_are_uploaded_and_the_host_is_one_step_behind(monkeypatch):
    decoder = graphed_hash_decoder(40, 8, model := hash_model.HashModel())
    rows, records = (spy(monkeypatch, module, "upload") for module in (graphs, device_table))
    endless = Request("hash", (3,), 20, banned=(hash_model.END,))
    decoder.add(hash_model.encoded("greedy", endless, stream=True))
    assert [len(decoder.step()) for _ in range(3)] == [0, 1, 1]
    assert (len(rows), [len(tensor) for tensor, _ in records]) == (1, [1, 1, 1])

    decoder.add(hash_model.encoded("beams", replace(endless, beams=2)))
    decoder.step()
    decoder.cancel("beams")
    decoder.step()
    assert (len(rows), [len(tensor) for tensor, _ in records[3:]]) == (3, [2, 2, 2])
    assert model.asked == [(1, 1)] * 3 + [(4, 5), (1, 1)]


@interpreted
@gpu.every_family
def test_joins_leaves_beams_and_bans(spec, plain_steps):
    found = gpu.run(taped(spec), ARRIVALS, CANCELLATIONS)
    assert len(plain_steps) == 3  # those of the sentence with too many bans
    gpu.assert_same_results(found, gpu.run(engine(spec), ARRIVALS, CANCELLATIONS))


@interpreted
def test_only_a_long_ban_list_leaves_the_graph(plain_steps):
    graphed = taped(gpu.T5)
    gpu.run(graphed, {0: {"within": request(3, 2, banned=tuple(range(MAX_BANNED)))}})
    assert len(plain_steps) == 0
    gpu.run(graphed, {0: {"over": request(3, 2, banned=tuple(range(MAX_BANNED + 1)))}})
    assert len(plain_steps) == 2


@interpreted
def test_repeats_that_fill_the_ban_list_leave_the_graph(plain_steps):
    growing = {0: {"job": request(3, 9, banned=tuple(range(MAX_BANNED - 4)), no_repeat_ngram=1)}}
    found = gpu.run(taped(gpu.T5), growing)
    assert len(plain_steps) == 5
    gpu.assert_same_results(found, gpu.run(engine(gpu.T5), growing))


@interpreted
@pytest.mark.parametrize("beams", [1, 3])
def test_an_overflow_fails_only_its_own_request(beams):
    def load(checkpoint, options):
        model = gpu.seeded_model(gpu.PAPER)
        model.decoder.embedding.tokens.weight[300] = torch.inf
        return model

    make = partial(engine, gpu.PAPER, load=load)
    sound = {"sound": request(4, 6, beams=2, banned=(1, 300))}
    jobs = {**sound, "huge": request(4, 6, beams=beams, forced=(5, 300))}
    found = gpu.run(with_graphs(make)[0], {0: jobs})
    assert isinstance(found.pop("huge"), Failed)
    gpu.assert_same_results(found, gpu.run(make(), {0: sound}))


@interpreted
def test_padding_and_idle_rows_write_to_slot_0_only():
    graphed, cache = with_graphs(partial(engine, gpu.T5))
    first_layer = torch.arange(len(cache[0])) // 16 % len(cache) == 0  # the layers interleave
    assert not cache[0][first_layer][1:].any()
    gpu.run(graphed, {0: {str(n): request(2, 2, banned=(1,)) for n in range(4)}})
    cache[0].zero_()
    gpu.run(graphed, {0: {str(n): request(2, 2, banned=(1,)) for n in range(3)}})
    zero, *written = (cache[0].any(dim=1) & first_layer).nonzero().flatten().tolist()
    assert (zero, [slot % 16 for slot in written]) == (0, [0, 1, 2, 3] * 3)
    assert written[0] >= 16 * len(cache)


@interpreted
def test_what_one_models_idle_rows_wrote_is_gone_before_another_reads_slot_0():
    models = [replace(gpu.bare_checkpoint(gpu.PAPER), name="other"), gpu.bare_checkpoint(gpu.T5)]
    jobs = {str(n): request(2 + n, 2, banned=(1,)) for n in range(3)}
    others = {key: replace(job, model="other") for key, job in jobs.items()}
    both, cache = with_graphs(partial(Engine, models, OPTIONS, gpu.load_seeded))
    expected = gpu.run(both, {0: others})
    gpu.run(both, {0: jobs})
    cache[0][0] = torch.nan  # as a float32 can be, if it is read as 16 bits
    both._loaded["other", "0", False].stage._decoder._graphs = None
    gpu.assert_same_results(gpu.run(both, {0: others}), expected)


@interpreted
def test_a_vocabulary_smaller_than_the_candidates():
    spec = replace(gpu.PAPER, target_vocab_size=5)
    arrivals = {0: {"wide": request(4, 5, beams=8, hypotheses=3)}}
    gpu.assert_same_results(gpu.run(taped(spec), arrivals), gpu.run(engine(spec), arrivals))


@pytest.mark.parametrize("max_rows", [1, 8, 100, 256, 1000])
def test_buckets_end_at_the_largest_batch(max_rows):
    sizes = bucket_sizes(max_rows)
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (1, max_rows)
    assert len(sizes) <= 21


@on_gpu
@gpu.every_family
def test_real_graphs_on_another_thread_than_recorded_them(spec, plain_steps):
    graphed, found = engine(spec, replace(OPTIONS, device="cuda")), {}
    thread = threading.Thread(
        target=lambda: found.update(gpu.run(graphed, ARRIVALS, CANCELLATIONS))
    )
    thread.start()
    thread.join()
    assert len(plain_steps) <= 3  # those of the sentence with too many bans
    gpu.assert_same_results(found, gpu.run(engine(spec), ARRIVALS, CANCELLATIONS))


@on_gpu
def test_engines_record_and_decode_side_by_side(caplog):
    model = gpu.seeded_model(gpu.T5)  # seeding is not thread-safe

    def answers(device):
        made = engine(gpu.T5, replace(OPTIONS, device=device), lambda *_: deepcopy(model))
        return gpu.run(made, ARRIVALS, CANCELLATIONS)

    with ThreadPoolExecutor(3) as pool:
        for found in list(pool.map(answers, ["cuda"] * 9)):
            gpu.assert_same_results(found, answers("cpu"))
    assert not caplog.text


@on_gpu
def test_a_model_that_is_gone_leaves_no_memory_behind():
    def left_behind():
        gpu.run(engine(gpu.T5, replace(OPTIONS, device="cuda")), {0: {"job": request(3, 2)}})
        gc.collect()
        return torch.cuda.memory_allocated()

    assert left_behind() == left_behind()
