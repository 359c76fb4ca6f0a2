"""Steps on fixed buffers give what eager steps give."""

import threading
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.fixtures import gpu
from tests.fixtures.gpu import request
from tolka_model.engine.engine import Engine
from tolka_model.engine.graphs import MAX_BANNED, Buffers, GraphStepper, bucket_sizes
from tolka_model.engine.options import EngineOptions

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

    def replay(self):
        for operator, arguments, keywords, result in self.calls:
            if not operator.is_view:
                fresh = operator(*arguments, **keywords)
                for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                    old.copy_(new)


def record(work):
    with Tape() as tape:
        work()
    return tape.replay


def engine(spec, options=OPTIONS):
    return Engine([gpu.bare_checkpoint(spec)], options, gpu.load_seeded)


@pytest.fixture
def taped(monkeypatch):
    """Makes engines whose steps are replayed. Each comes with its KV cache."""

    def make(spec):
        caches = []

        def make_stepper(decoder, cache, spec, options):
            caches.append(cache)
            return GraphStepper(decoder, cache, spec, options.batch_rows, record)

        with monkeypatch.context() as patch:
            patch.setattr("tolka_model.engine.decoder.make_stepper", make_stepper)
            return engine(spec), caches[0]

    return make


@pytest.fixture
def sent(monkeypatch):
    """The rows of each plan that was sent to a graph, and of its bucket."""
    sizes, send = [], Buffers.send

    def counting(buffers, plan):
        sizes.append((len(plan.tokens), buffers.rows))
        send(buffers, plan)

    monkeypatch.setattr(Buffers, "send", counting)
    return sizes


@gpu.both_families
def test_joins_leaves_beams_and_bans(spec, taped, sent):
    expected = gpu.run(engine(spec), ARRIVALS, CANCELLATIONS)
    gpu.assert_same_results(gpu.run(taped(spec)[0], ARRIVALS, CANCELLATIONS), expected)
    assert {bucket for _, bucket in sent} == {1, 2, 4, 8, 12}
    assert all(bucket // 2 < rows <= bucket for rows, bucket in sent)


def test_only_a_long_ban_list_leaves_the_graph(taped, sent):
    graphed, _ = taped(gpu.T5)
    gpu.run(graphed, {0: {"over": request(3, 2, banned=tuple(range(MAX_BANNED + 1)))}})
    assert sent == []
    gpu.run(graphed, {0: {"within": request(3, 2, banned=tuple(range(MAX_BANNED)))}})
    assert sent == [(1, 1)] * 2


def test_padding_rows_write_to_slot_0_only(taped):
    graphed, cache = taped(gpu.T5)
    assert not cache[0][1:].any()
    gpu.run(graphed, {0: {str(n): request(2, 2, banned=(1,)) for n in range(4)}})
    cache[0].zero_()
    gpu.run(graphed, {0: {str(n): request(2, 2, banned=(1,)) for n in range(3)}})
    written = cache[0].any(dim=1).nonzero().flatten().tolist()
    assert written == [0, *(16 * block + slot for block in (1, 2, 3) for slot in range(4))]


def test_a_vocabulary_smaller_than_the_candidates(taped):
    spec = replace(gpu.PAPER, target_vocab_size=5)
    arrivals = {0: {"wide": request(4, 5, beams=8, hypotheses=3)}}
    gpu.assert_same_results(gpu.run(taped(spec)[0], arrivals), gpu.run(engine(spec), arrivals))


@pytest.mark.parametrize("max_rows", [1, 8, 100, 256, 1000])
def test_buckets_end_at_the_largest_batch(max_rows):
    sizes = bucket_sizes(max_rows)
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (1, max_rows)
    assert len(sizes) <= 21


@gpu.needs_gpu
@gpu.both_families
def test_real_graphs_on_another_thread_than_recorded_them(spec, sent):
    graphed, found = engine(spec, replace(OPTIONS, device="cuda")), {}
    thread = threading.Thread(
        target=lambda: found.update(gpu.run(graphed, ARRIVALS, CANCELLATIONS))
    )
    thread.start()
    thread.join()
    assert sent
    gpu.assert_same_results(found, gpu.run(engine(spec), ARRIVALS, CANCELLATIONS))
