"""The Triton kernels against the reference. `test_kernels.py` runs this file in a new process,
since Triton chooses between its interpreter and its compiler when it is imported.
"""

import os
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.fixtures import gpu
from tolka_model.engine import loading
from tolka_model.engine.cuda.graphs import GraphStepper
from tolka_model.engine.engine import Engine
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cuda import modules
from tolka_model.kernels.cuda.best_tokens import BANS_AT_ONCE, CHUNK
from tolka_model.kernels.cuda.modules import (
    FEW_QUERIES,
    FusedCell,
    FusedNorm,
    FusedOutputLayer,
    PagedAttention,
    Sum,
)
from tolka_model.kernels.cuda.trial import try_kernels
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.recurrence import Cell
from tolka_model.transformer.view import View, int32_tensor, make_view, packed_slots

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = torch.device("cpu" if INTERPRETED else "cuda")
TOLERANCES = {torch.float32: 1e-5, torch.bfloat16: 1e-2, torch.float16: 1e-3}

pytestmark = pytest.mark.usefixtures("float32_products")
every_dtype = pytest.mark.parametrize("dtype", TOLERANCES, ids=str)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def noise(*shape, dtype=torch.float32):
    return torch.randn(shape).to(DEVICE, dtype)


def check_attention(query, memory, view, bias, heads, scale=1.0):
    reference = ScaledDotProductAttention(heads, query.shape[1] // heads, scale)
    found = PagedAttention(reference)(query, memory, view, bias)
    expected = reference(query.float(), memory.nan_to_num(), view, bias)
    assert found.dtype == query.dtype
    tolerance = TOLERANCES[query.dtype]
    torch.testing.assert_close(found.float(), expected, atol=tolerance, rtol=tolerance)


@every_dtype
def test_a_step_reads_scattered_slots_and_nothing_else(dtype):
    lengths = [1, 127, 128, 129, 200]
    slots = np.split(np.random.default_rng(0).permutation(599) + 1, np.cumsum(lengths))
    memory = noise(600, 256, dtype=dtype)
    memory[[0, *slots.pop()]] = torch.nan
    view = make_view(slots, [1] * len(lengths), DEVICE)
    view = View(view.slots, view.group, view.visible, view.visible - 1, 1)
    check_attention(noise(5, 128, dtype=dtype), memory, view, noise(2, 257, dtype=dtype), heads=2)


@pytest.mark.parametrize("rows", [3, FEW_QUERIES + 1])
def test_a_step_stores_its_keys_and_values_and_reads_them(rows):
    lengths = [1, 33, 130, *[2] * (rows - 3)]
    view = make_view(packed_slots(lengths), [1] * rows, DEVICE)
    new_slots = int32_tensor(np.cumsum(lengths) - 1, DEVICE).long()
    query, new = noise(rows, 72).split_with_sizes([24, 48], dim=1)
    expected_memory = noise(sum(lengths), 48).index_copy(0, new_slots, new)
    memory = expected_memory.index_fill(0, new_slots, torch.nan)
    reference = ScaledDotProductAttention(1, 24, 0.5)
    found = PagedAttention(reference)(query, memory, view, None, new_slots)
    torch.testing.assert_close(found, reference(query, expected_memory, view, None))
    assert torch.equal(memory, expected_memory)


@every_dtype
@pytest.mark.parametrize(("causal", "head_width"), [(False, 24), (True, 16), (False, 8)])
def test_packed_sentences_attend_to_themselves(causal, head_width, dtype):
    lengths, width = [9, 1, 4, 37, 16], 2 * head_width
    query, memory = noise(67, 3 * width, dtype=dtype).split_with_sizes([width, 2 * width], dim=1)
    view = make_view(packed_slots(lengths), lengths, DEVICE, causal=causal)
    check_attention(query, memory, view, noise(2, 7), heads=2)


def test_an_overflow_in_one_sentence_does_not_reach_its_neighbours():
    view = make_view(packed_slots([3, 4, 5]), [3, 4, 5], DEVICE)
    memory = noise(12, 32)
    memory[4] = torch.nan
    found = PagedAttention(ScaledDotProductAttention(1, 16, 1.0))(noise(12, 16), memory, view, None)
    assert found.isnan().any(dim=1).tolist() == [False] * 3 + [True] * 4 + [False] * 5


def test_beams_share_their_source():
    view = make_view([np.arange(5, 90), np.arange(1, 4)], [3, 2], DEVICE)
    check_attention(noise(5, 384), noise(90, 768), view, None, heads=3, scale=128**-0.5)


def test_large_scores_do_not_overflow():
    view = make_view([np.arange(130)], [2], DEVICE)
    query, memory = 300 * noise(2, 16, dtype=torch.half), 300 * noise(130, 32, dtype=torch.half)
    check_attention(query, memory, view, None, heads=1)


def test_slots_beyond_two_billion_values():
    rows, width = 2**21 + 8, 1024  # the rows that nobody writes take no memory on a CPU
    memory = torch.empty(rows, width, dtype=torch.half, device=DEVICE)
    memory[-4:] = noise(4, width)
    view = make_view([np.arange(rows - 4, rows)], [1], DEVICE)
    query, reference = noise(1, 512, dtype=torch.half), ScaledDotProductAttention(4, 128, 0.1)
    found = PagedAttention(reference)(query, memory, view, None)
    expected = reference(query.float(), memory, view, None)
    torch.testing.assert_close(found.float(), expected, atol=2e-3, rtol=0)


@every_dtype
def test_a_cell_reads_its_last_slot_and_writes_its_new_one(dtype):
    view = make_view([[7], [5, 2], [5, 3], [1, 8, 4]], [1] * 4, DEVICE)
    view = View(view.slots, view.group, view.visible, view.visible - 1, 1)
    new_slots, cache = int32_tensor([7, 2, 3, 4], DEVICE).long(), noise(9, 96, dtype=dtype)
    cache[[0, 1, 2, 3, 4, 6, 7]] = torch.nan
    candidate, forget = noise(2, 4, 48, dtype=dtype)
    exact_cache = cache.to(torch.float32, copy=True)
    expected = Cell()(candidate.float(), forget, view, exact_cache, new_slots)
    found = FusedCell()(candidate, forget, view, cache, new_slots)
    tolerance = TOLERANCES[dtype]
    torch.testing.assert_close(found.float(), expected, atol=tolerance, rtol=tolerance)
    states, exact = (each.float().view(9, 2, 48).sum(1) for each in (cache, exact_cache))
    torch.testing.assert_close(states, exact, atol=1e-4, rtol=0, equal_nan=True)


@every_dtype
@pytest.mark.parametrize("kind", [torch.nn.LayerNorm, torch.nn.RMSNorm])
def test_a_norm_adds_up_its_input_and_leaves_the_total(kind, dtype):
    norm = kind(48, 1e-3).requires_grad_(False).to(DEVICE, dtype)
    for weight in norm.parameters():
        weight.normal_()
    exact, (x, update) = deepcopy(norm).float(), 3 + noise(2, 5, 48, dtype=dtype)
    total, close = x.float() + update, {"atol": TOLERANCES[dtype], "rtol": TOLERANCES[dtype]}
    torch.testing.assert_close(FusedNorm(norm)(x).float(), exact(x.float()), **close)
    torch.testing.assert_close(FusedNorm(norm)(Sum(x, update)).float(), exact(total), **close)
    torch.testing.assert_close(x.float(), total, **close)


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("final_norm", [False, True])
def test_a_whole_encoder_wherever_its_norms_are(norm_first, final_norm):
    spec = replace(gpu.PAPER, norm_first=norm_first, final_norm=final_norm, bias=final_norm)
    model, tokens = gpu.seeded_model(spec).encoder.to(DEVICE), torch.arange(7, device=DEVICE)
    expected = model(tokens, [3, 4])
    loading.swap_modules(model, modules.triton_module_for)
    torch.testing.assert_close(model(tokens, [3, 4]), expected)


def output_layers(size, dtype=torch.float32, bias=True):
    layer = OutputLayer(32, size, bias).requires_grad_(False).to(DEVICE, dtype)
    return FusedOutputLayer(layer), layer.float()


def bans(*rows):
    width = max(map(len, rows))
    return int32_tensor([[*row, *[-1] * (width - len(row))] for row in rows], DEVICE)


def check_best(fused, reference, states, count, banned):
    scores, tokens = fused.best(states, count, banned)
    expected_scores, expected_tokens = reference.best(states.float(), count, banned)
    torch.testing.assert_close(scores, expected_scores, atol=1e-4, rtol=0)
    possible = expected_scores.isfinite()
    assert tokens[possible].tolist() == expected_tokens[possible].tolist()


@pytest.mark.parametrize(
    ("dtype", "size", "count"),
    [(torch.bfloat16, 2 * CHUNK + 37, 16), (torch.float16, CHUNK, 1), (torch.float32, 5, 5)],
    ids=str,
)
def test_best_tokens(dtype, size, count):
    fused, reference = output_layers(size, dtype, bias=size != CHUNK)
    states = noise(2, 32, dtype=dtype)
    check_best(fused, reference, states, count, bans([], []))


def test_banned_tokens_get_no_probability():
    size = CHUNK + 3
    fused, reference = output_layers(size)
    states = noise(4, 32)
    favourites = reference(states)[0].topk(BANS_AT_ONCE + 5).indices.tolist()
    whole_chunk, all_but_two = range(CHUNK), range(2, size)
    banned = bans(favourites, whole_chunk, all_but_two, [0, 0, size - 1])
    check_best(fused, reference, states, 4, banned)


def test_ties_give_different_tokens_lowest_first():
    fused, _ = output_layers(CHUNK + 3, bias=False)
    scores, tokens = fused.best(0 * noise(1, 32), 3, bans([1]))
    assert tokens.tolist() == [[0, 2, 3]]
    assert scores[0].tolist() == pytest.approx([-np.log(CHUNK + 2)] * 3)


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_an_overflow_shows_in_its_own_row_only(poison):
    fused, _ = output_layers(CHUNK + 3)
    states = noise(3, 32)
    states[1, 0] = poison
    scores, _ = fused.best(states, 2, bans([], [], []))
    assert scores[:, 0].isfinite().tolist() == [True, False, True]


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, slow(torch.float32), slow(torch.float16)], ids=str
)
@pytest.mark.parametrize("spec", [gpu.T5, slow(gpu.PAPER)], ids=["t5", "paper"])
def test_the_trial_passes(spec, dtype):
    decoder = gpu.seeded_model(spec).decoder.to(DEVICE, dtype)
    loading.use_triton_kernels(decoder)
    assert isinstance(decoder.output, FusedOutputLayer)
    assert isinstance(decoder.layers[1].cross_attention.attend, PagedAttention)


def test_the_trial_notices_a_kernel_that_ignores_the_position_bias(monkeypatch):
    forward = PagedAttention.forward
    monkeypatch.setattr(PagedAttention, "forward", lambda *given: forward(*given[:4], None))
    with pytest.raises(ArithmeticError, match="attention"):
        try_kernels(gpu.seeded_model(gpu.T5).encoder.to(DEVICE))


@every_dtype
def test_the_trial_passes_a_cell_and_notices_one_that_forgets(dtype, monkeypatch):
    decoder = gpu.seeded_model(gpu.RECURRENT).decoder.to(DEVICE, dtype)
    with monkeypatch.context() as patch, pytest.raises(ArithmeticError, match="cell"):
        patch.setattr(FusedCell, "forward", lambda _, candidate, *rest: candidate.relu())
        try_kernels(decoder)
    loading.use_triton_kernels(decoder)
    assert isinstance(decoder.layers[1].self_attention.cell, FusedCell)


def test_the_trial_notices_a_norm_that_ignores_the_residual(monkeypatch):
    forward = FusedNorm.forward
    monkeypatch.setattr(FusedNorm, "forward", lambda norm, x: forward(norm, getattr(x, "x", x)))
    with pytest.raises(ArithmeticError, match="norm"):
        try_kernels(gpu.seeded_model(gpu.T5).encoder.to(DEVICE))


def test_the_trial_notices_a_kernel_that_ignores_bans(monkeypatch):
    best = FusedOutputLayer.best
    monkeypatch.setattr(FusedOutputLayer, "best", lambda *given: best(*given[:-1], bans([], [])))
    with pytest.raises(ArithmeticError, match="token choice"):
        try_kernels(gpu.seeded_model(gpu.PAPER).decoder.to(DEVICE))


@pytest.mark.skipif(not INTERPRETED, reason="graph_cases.py runs the engine on a GPU")
@pytest.mark.parametrize(
    "spec", [gpu.T5, gpu.RECURRENT, slow(gpu.PAPER)], ids=["t5", "recurrent", "paper"]
)
def test_the_engine_with_kernels_and_the_search_on_the_device(spec, monkeypatch):
    def with_kernels(checkpoint, options):
        model = gpu.seeded_model(spec)
        loading.swap_modules(model, modules.triton_module_for)
        return model

    def with_graphs(decoder, cache, table, options):
        return GraphStepper(decoder, cache, table, lambda work: work)

    checkpoints, options = (
        [gpu.bare_checkpoint(spec)],
        EngineOptions("cpu", "float32", batch_rows=4),
    )
    arrivals = {
        0: {"beams": gpu.request(3, 2, beams=2, banned=(5, 6))},
        1: {"aligned": gpu.request(2, 1, attention=True)},
    }
    expected = gpu.run(Engine(checkpoints, options, gpu.load_seeded), arrivals)
    monkeypatch.setattr("tolka_model.engine.decoder.record_graphs", with_graphs)
    gpu.assert_same_results(gpu.run(Engine(checkpoints, options, with_kernels), arrivals), expected)
