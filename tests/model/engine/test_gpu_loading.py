"""Choosing a device, falling back and budgeting memory, against a pretended GPU."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from tests.fixtures import gpu
from tolka.settings import load_settings
from tolka_model.engine import hosting, loading, precision
from tolka_model.engine.budget import MB, divide
from tolka_model.engine.cuda import memory as gpu_memory
from tolka_model.engine.cuda.memory import DRIVER_BYTES, spare_bytes, working_bytes
from tolka_model.engine.decoding.sentence import blocks_needed
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.engine import Engine
from tolka_model.engine.kv_cache import KVCache
from tolka_model.engine.messages import Failed, Job, Request, Result
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError
from tolka_model.kernels.swap import swap_modules
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.spec import Spec

GB = 1024 * MB
CUDA = EngineOptions("cuda", "bfloat16")
BASE = Spec(32128, decoder_layers=12, width=768, heads=12, feed_forward_width=3072)
OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    torch.AcceleratorError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


@pytest.fixture
def card(monkeypatch):
    card = SimpleNamespace(total=80 * GB, free=78 * GB, ours=1 * GB, bfloat16=True, fraction=None)
    for name, answer in {
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation: card.bfloat16,
        "mem_get_info": lambda: (card.free, card.total),
        "memory_reserved": lambda: card.ours,
        "empty_cache": lambda: None,
        "current_stream": lambda: SimpleNamespace(synchronize=lambda: None),
        "set_per_process_memory_fraction": lambda fraction: setattr(card, "fraction", fraction),
    }.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    return card


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_auto_takes_the_gpu_and_never_float16(card):
    assert precision.resolve(EngineOptions()) == CUDA
    card.bfloat16 = False
    assert precision.resolve(EngineOptions()).precision == "float32"
    with pytest.raises(ModelError, match="no bfloat16"):
        precision.resolve(CUDA)


@pytest.mark.parametrize(
    ("given", "share", "expected"),
    [
        ({}, 1.0, (8192, 1024)),
        ({}, 0.1, (512, 256)),
        ({"device": "cuda", "batch_rows": 256}, 0.5, (8192, 256)),
        ({"device": "cpu", "precision": "float32"}, 1.0, (512, 256)),
    ],
)
def test_unset_batch_sizes_suit_the_device(card, given, share, expected):
    options = precision.resolve(replace(load_settings(**given).engine_options(), gpu_share=share))
    assert (options.batch_tokens, options.batch_rows) == expected


def test_float16_is_refused_where_it_overflows(monkeypatch):
    weights = gpu.seeded_model(gpu.PAPER).state_dict()
    monkeypatch.setattr("tolka_model.checkpoints.weights.load_weights", lambda _: weights)
    checkpoint, options = gpu.bare_checkpoint(gpu.PAPER), replace(CUDA, precision="float16")
    loading.load_model(checkpoint, options)
    with pytest.raises(ModelError, match="overflows in float16"):
        loading.load_model(replace(checkpoint, overflows_float16=True), options)
    weights["decoder.output.bias"][3] = 70000
    with pytest.raises(ModelError, match="overflows in float16"):
        loading.load_model(checkpoint, options)


def test_a_float16_overflow_fails_only_its_own_request():
    def load(checkpoint, options):
        model = gpu.seeded_model(gpu.PAPER)
        model.decoder.embedding.tokens.weight[300] = 60000  # and then it is scaled up
        return model

    engine = Engine([gpu.bare_checkpoint(gpu.PAPER)], EngineOptions("cpu", "float16"), load)
    jobs = {"sound": gpu.request(4, 3, banned=(300,)), "huge": gpu.request(4, 3, forced=(300,))}
    outcomes = gpu.run(engine, {0: jobs})
    assert isinstance(outcomes["sound"], Result)
    assert isinstance(outcomes["huge"], Failed)


def gpu_budget(options, specs, sizes):
    return divide(options, ["decoder"], specs, sizes, spare_bytes(options, specs))


def test_the_pool_is_no_larger_than_a_full_batch_can_use(card):
    longest = blocks_needed(Request("", (0,) * BASE.max_positions, BASE.max_positions))
    cache = KVCache(gpu_budget(CUDA, [BASE], [GB]).cache, "meta")
    blocks, _ = cache.view(BASE, torch.bfloat16)
    assert blocks.could_hold(CUDA.batch_rows * longest)
    assert not blocks.could_hold(CUDA.batch_rows * (longest + 2))


def test_larger_batches_take_no_larger_pool(card):
    larger = replace(CUDA, batch_rows=1024)
    assert gpu_budget(larger, [BASE], [GB]).cache == gpu_budget(CUDA, [BASE], [GB]).cache


def test_the_budget_fills_the_share_but_leaves_room_to_work(card):
    options, specs = replace(CUDA, gpu_share=0.1), [BASE, Spec()]
    budget = gpu_budget(options, specs, [GB, GB])
    taken = DRIVER_BYTES + card.ours + working_bytes(options, specs) + sum(budget)
    assert 8 * GB - MB < taken <= 8 * GB
    assert budget.models - 2 * GB == pytest.approx(budget.cache)  # for models on demand


def test_the_budget_yields_to_other_programs(card):
    card.free = 2 * GB
    assert sum(gpu_budget(CUDA, [BASE], [GB])) <= 2 * GB - working_bytes(CUDA, [BASE])


@pytest.mark.parametrize("share", [0.001, 0.025])
def test_a_share_with_no_room_for_a_model_is_refused(card, monkeypatch, share):
    monkeypatch.setattr(hosting, "KVCache", lambda size, _: KVCache(size, "meta"))
    with pytest.raises(ModelError, match=r"share of it, has no room for seeded"):
        Engine([gpu.bare_checkpoint(BASE)], replace(CUDA, gpu_share=share))


def test_a_stated_size_is_taken_or_refused(card):
    assert gpu_budget(replace(CUDA, kv_cache_mb=100), [BASE, BASE], [GB, GB]).cache == 100 * MB
    assert sum(gpu_budget(replace(CUDA, model_memory_mb=5000), [], [])) == 5000 * MB
    with pytest.raises(ModelError, match=r"room for 7\d{4} MB .* Lower TOLKA_KV_CACHE_MB"):
        gpu_budget(replace(CUDA, kv_cache_mb=90000), [BASE], [GB])


def test_only_a_shared_gpu_limits_the_process(card):
    gpu_memory.keep_to_share(CUDA)
    assert card.fraction is None
    gpu_memory.keep_to_share(replace(CUDA, gpu_share=0.5))
    assert card.fraction == pytest.approx(0.5 - DRIVER_BYTES / card.total)


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=lambda error: type(error).__name__)
def test_weights_that_do_not_fit_are_refused_in_one_line(card, monkeypatch, error):
    encoder = gpu.seeded_model(gpu.T5).encoder
    monkeypatch.setattr(encoder, "to", raising(error))
    with pytest.raises(ModelError, match=r"^[^\n]*no room for the weights[^\n]*$"):
        loading.prepare(encoder, CUDA)


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=lambda error: type(error).__name__)
def test_running_out_of_memory_fails_one_request(error):
    def load(checkpoint, options):
        model = gpu.seeded_model(gpu.T5)
        model.encoder.register_forward_pre_hook(
            lambda _, inputs: raising(error)() if len(inputs[0]) > 20 else None
        )
        return model

    engine = Engine([gpu.bare_checkpoint(gpu.T5)], EngineOptions("cpu", "float32"), load)
    outcomes = gpu.run(engine, {0: {str(n): gpu.request(n, 2) for n in (15, 21, 16)}})
    assert {job: type(outcome) for job, outcome in outcomes.items()} == {
        "15": Result,
        "21": Failed,
        "16": Result,
    }


def test_any_other_cuda_error_loses_the_device():
    assert gpu_memory.is_device_lost(torch.AcceleratorError("CUDA error: illegal memory access"))


@pytest.mark.parametrize("fault", ["missing", "cannot launch"])
def test_without_triton_the_reference_runs_eagerly(monkeypatch, caplog, fault):
    if fault == "missing":
        monkeypatch.setitem(sys.modules, "tolka_model.kernels.cuda.modules", None)
    decoder = gpu.seeded_model(gpu.T5).decoder  # on the CPU, where Triton cannot launch
    loading.use_triton_kernels(decoder)
    if native := getattr(torch.backends, "python_native", None):
        assert not native.triton.enabled
        native.triton.enable()
    assert "without the Triton kernels" in caplog.text
    assert type(decoder.layers[0].self_attention.attend) is ScaledDotProductAttention
    assert loading.record_graphs(decoder, [], None, CUDA) is None


def test_graphs_that_cannot_be_recorded_or_do_not_fit(card, monkeypatch, caplog):
    graphs = pytest.importorskip("tolka_model.engine.cuda.graphs")
    decoder, cache = gpu.seeded_model(gpu.T5).decoder, [torch.zeros(16, 64)] * 2
    swap_modules(decoder, lambda m: torch.nn.Identity() if hasattr(m, "head_width") else None)
    table = BeamTable(4, 1, gpu.bare_checkpoint(gpu.T5))
    assert loading.record_graphs(decoder, cache, table, CUDA) is None  # Triton cannot launch here
    monkeypatch.setattr("tolka_model.engine.cuda.trial.try_search", lambda *_: None)
    refusing = nullcontext(raising(RuntimeError("not permitted")))
    monkeypatch.setattr(graphs, "graph_recorder", lambda: refusing)
    assert loading.record_graphs(decoder, cache, table, CUDA) is None
    assert caplog.text.count("without CUDA graphs") == 2
    assert "not permitted" in caplog.text
    monkeypatch.setattr(graphs, "graph_recorder", lambda: nullcontext(raising(OUT_OF_MEMORY[0])))
    with pytest.raises(ModelError, match="no room for the CUDA graphs"):
        loading.record_graphs(decoder, cache, table, CUDA)


def test_states_do_not_pile_up_behind_a_full_decoder_but_interactive_ones_overtake():
    encoded = []

    def load(checkpoint, options):
        model = gpu.seeded_model(gpu.T5)
        model.encoder.register_forward_pre_hook(lambda _, inputs: encoded.extend(inputs[1]))
        return model

    options = EngineOptions("cpu", "float32", batch_tokens=16, batch_rows=8)
    engine = Engine([gpu.bare_checkpoint(gpu.T5)], options, load)
    for n in range(100):
        engine.add(Job(str(n), gpu.request(2, 40, banned=(1,), background=True)))
    for _ in range(30):
        engine.step()
    assert len(encoded) <= 8 + 4
    assert engine.load().waiting == 100 - 8
    engine.add(Job("interactive", gpu.request(5, 2)))
    engine.step()
    assert encoded[-1] == 5
