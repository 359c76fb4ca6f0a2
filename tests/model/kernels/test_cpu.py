"""The C kernels against the plain modules, for each instruction set that this processor runs."""

import copy
import ctypes
import math
import platform
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

from tests.model.tiny import SPECS, seeded_model
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.precision import resolve
from tolka_model.errors import ModelError
from tolka_model.kernels.cpu.library import load_library, native_library
from tolka_model.kernels.cpu.modules import Int8OutputLayer, int8_module_for
from tolka_model.kernels.cpu.packing import pack_output
from tolka_model.kernels.cpu.screen import fit_screen
from tolka_model.kernels.swap import swap_modules
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.model import DecoderBatch
from tolka_model.transformer.view import make_view, packed_slots

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
TARGETS = {
    "avx2": [*AVX2, "-O1"],
    "emulated vnni": [*AVX2, "-include", str(Path(__file__).with_name("emulate_vnni.h")), "-O1"],
    "emulated avx512": [
        *AVX2,
        "-include",
        str(Path(__file__).with_name("emulate_avx512.h")),
        "-O1",
    ],
    "portable": ["-march=x86-64", "-O1"],
}
SLOW = {"emulated avx512": pytest.mark.slow}
CPU = torch.device("cpu")
NO_BANS = torch.empty(1000, 0, dtype=torch.int32)


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=SLOW.get(name, ())) for name in ("native", *TARGETS)],
)
def library(request):
    if request.param == "native":
        return native_library()
    if platform.machine() != "x86_64" or torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("this processor has no AVX2")
    return load_library(TARGETS[request.param])


@pytest.fixture(autouse=True)
def same_threads_afterwards():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def in_int8(model, library):
    """After a ReLU, each half's first layer takes the sparse product, and its second the dense."""
    model = copy.deepcopy(model)
    firsts = [half.layers[0].feed_forward for half in (model.encoder, model.decoder)]
    sparse = firsts if model.spec.activation == "relu" else ()
    return swap_modules(model, partial(int8_module_for, library, sparse))


def forward(model, sources, targets, cache_dtype):
    """Encoder states, decoder states and cross-attention's queries, through a shuffled cache."""
    source_lengths, target_lengths = [len(s) for s in sources], [len(t) for t in targets]
    encoded = model.encoder(torch.cat(sources), source_lengths)
    slots = torch.randperm(len(encoded) + sum(target_lengths))
    shape = (len(slots), 2 * model.spec.attention_width)
    cache = [torch.zeros(shape, dtype=cache_dtype) for _ in range(model.spec.decoder_layers)]
    model.decoder.remember_source(encoded, slots[: len(encoded)], cache)
    rows = [slots[row].numpy() for row in packed_slots(source_lengths + target_lengths)]
    batch = DecoderBatch(
        torch.cat(targets),
        slots[len(encoded) :],
        make_view(rows[len(sources) :], target_lengths, CPU, causal=True),
        make_view(rows[: len(sources)], target_lengths, CPU),
        query_log=[],
    )
    return encoded, model.decoder(batch, cache), torch.cat(batch.query_log)


def sentences(*lengths):
    return [torch.randint(200, (length,)) for length in lengths]


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_every_row_is_close_to_the_reference(spec, library):
    model = seeded_model(spec)
    inputs = sentences(60, 1, 17, 33, 40), sentences(5, 50, 1, 64, 19)
    expected = forward(model, *inputs, torch.float32)
    found = forward(in_int8(model, library), *inputs, torch.float16)
    for ours, reference in zip(found, expected, strict=True):
        assert ((ours - reference).norm(dim=1) / reference.norm(dim=1)).max() < 0.05


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_a_sentence_gets_the_same_bits_in_any_batch_on_any_threads(spec, library):
    model = in_int8(seeded_model(spec), library)
    sources, targets = sentences(60, 1, 17, 33, 40), sentences(5, 50, 1, 64, 19)

    def answer(sources, targets):
        states = forward(model, sources, targets, torch.float16)[1]
        return torch.cat(model.decoder.output.best(states, 4, NO_BANS), dim=1)

    torch.set_num_threads(1)
    alone = torch.cat([answer([s], [t]) for s, t in zip(sources, targets, strict=True)])
    torch.set_num_threads(3)
    assert torch.equal(answer(sources, targets), alone)


def test_best_tokens_match_softmax_and_honour_bans(library):
    torch.manual_seed(0)
    layer = OutputLayer(96, 1003).requires_grad_(False)
    states = 4 * torch.randn(140, 96)
    banned = layer(states).topk(3).indices.int()
    banned[::2, 1:] = -1
    scores, tokens = Int8OutputLayer(library, pack_output(library, layer)).best(states, 16, banned)

    all_scores, order = layer.best(states, 1003, banned)
    by_token = torch.empty_like(all_scores).scatter_(1, order, all_scores)
    torch.testing.assert_close(scores, all_scores[:, :16], atol=0.1, rtol=0)
    torch.testing.assert_close(scores, by_token.gather(1, tokens), atol=0.02, rtol=0)


def test_fewer_tokens_than_wanted_are_padded_with_no_probability(library):
    torch.manual_seed(0)
    layer = OutputLayer(32, 5).requires_grad_(False)
    states = torch.randn(3, 32)
    states[2, 7] = torch.nan
    banned = torch.tensor([[0, 3, -1, -1, -1], [0, 1, 2, 3, 4], [-1] * 5], dtype=torch.int32)
    scores, tokens = Int8OutputLayer(library, pack_output(library, layer)).best(states, 4, banned)
    assert sorted(tokens[0, :3].tolist()) == [1, 2, 4]
    assert scores[0].exp().sum() == pytest.approx(1, abs=1e-4)
    assert scores[0, 3] == -torch.inf
    assert not scores[1:].isfinite().any()


def test_a_screen_keeps_the_best_tokens_and_their_probabilities(library):
    torch.manual_seed(0)
    layer = OutputLayer(96, 5003).requires_grad_(False)
    layer.weight += 3 * torch.randn(96)  # what all tokens share changes no probability
    states = torch.randn(1140, 20) @ torch.randn(20, 96) + 0.5 * torch.randn(1140, 96) + 1
    image = pack_output(library, layer, fit_screen(layer, states[140:]))
    screened = Int8OutputLayer(library, image)
    banned = layer(states[:140]).topk(2).indices.int()
    scores, tokens = screened.best(states[:140], 8, banned)

    all_scores, order = layer.best(states[:140], 5003, banned)
    by_token = torch.empty_like(all_scores).scatter_(1, order, all_scores)
    torch.testing.assert_close(scores, all_scores[:, :8], atol=0.1, rtol=0)
    torch.testing.assert_close(scores, by_token.gather(1, tokens), atol=0.1, rtol=0)
    torch.set_num_threads(3)
    assert torch.equal(screened.best(states[70:71], 1, banned[70:71])[0], scores[70:71, :1])


def test_sums_in_16_bits_never_overflow(library):
    """Rows and columns that line up perfectly give the largest sums that there can be."""
    torch.manual_seed(0)
    patterns = [torch.ones(256), torch.tensor([1.0, -1] * 128), torch.tensor([1.0, 1, 0, 0] * 64)]
    patterns += [(torch.arange(256) < n).float() for n in (1, 2, 6)]
    patterns += [torch.randn(256).sign(), torch.randn(256) ** 3]
    rows = torch.stack([sign * p / p.norm() for p in patterns for sign in (1, -1)])
    model = seeded_model(replace(SPECS["paper"], width=256, heads=1, head_width=8))
    layer = model.decoder.layers[0]
    layer.cross_attention.key_value.weight.copy_(rows)
    cache = torch.zeros(model.spec.decoder_layers, 16, 16, dtype=torch.float16)
    in_int8(model, library).decoder.remember_source(rows, torch.arange(16), cache)
    expected = layer.cross_attention.key_value(rows)
    torch.testing.assert_close(cache[0].float(), expected, atol=0.03, rtol=0)


@pytest.mark.parametrize("tokens", [[-1], [10**6], [1] * (SPECS["paper"].max_positions + 1)])
def test_what_has_no_embedding_is_refused(tokens):
    encoder = in_int8(seeded_model(SPECS["paper"]), native_library()).encoder
    with pytest.raises(IndexError):
        encoder(torch.tensor(tokens), [len(tokens)])


def test_without_a_compiler_auto_is_float32_and_int8_is_refused(monkeypatch, caplog):
    monkeypatch.setenv("CC", "no-such-compiler")
    native_library.cache_clear()
    assert resolve(EngineOptions(device="cpu")).precision == "float32"
    assert "C compiler" in caplog.text
    with pytest.raises(ModelError, match="no-such-compiler"):
        resolve(EngineOptions(precision="int8"))


def on_int8_grid(integers, scale):
    integers.view(-1)[:2] = torch.tensor([1, 127])
    return integers.float() * scale


def test_published_integers_are_multiplied_exactly(library):
    """Even rows that are all 127, which a sum in 16 bits could not hold."""
    torch.manual_seed(0)
    model = seeded_model(replace(SPECS["paper"], width=64, heads=1, head_width=40))
    integers = torch.randint(-127, 128, (2, 40, 64))
    integers[:, 1], integers[:, 2], integers[:, 3] = 127, -127, integers[:, 3] // 30
    projection = model.decoder.layers[0].cross_attention.key_value
    projection.weight.copy_(torch.cat([*map(on_int8_grid, integers, (0.013, 0.0007))]))
    # Rows whose values are all as large lose nothing in int8, but for one factor.
    rows = torch.cat([torch.ones(1, 64), torch.eye(64), torch.randn(7, 64).sign()])
    projection.bias.zero_()
    cache = torch.zeros(model.spec.decoder_layers, len(rows), 80, dtype=torch.float16)
    in_int8(model, library).decoder.remember_source(rows, torch.arange(len(rows)), cache)
    found, expected = cache[0].float(), projection(rows)
    factor = found[:, 1:2] / expected[:, 1:2]
    known = expected[:, 1] != 0
    assert factor[known].sub(1).abs().max() < 0.02
    torch.testing.assert_close(found[known], (expected * factor)[known], rtol=2e-3, atol=1e-5)


def test_published_integers_are_kept_in_the_sparse_product_and_the_tables(library):
    torch.manual_seed(0)
    model = seeded_model(SPECS["paper"])
    table, contract = torch.randint(-127, 128, (203, 64)), torch.randint(-40, 41, (64, 160))
    decoder = model.decoder
    decoder.output.weight.copy_(on_int8_grid(table, 0.013))
    decoder.embedding.tokens.weight.copy_(decoder.output.weight)
    decoder.layers[0].feed_forward.contract.weight.copy_(on_int8_grid(contract, 0.007))
    packed = in_int8(model, library).decoder

    def stored(address, dtype, *shape):
        content = bytearray(ctypes.string_at(address, math.prod(shape) * dtype.itemsize))
        return torch.frombuffer(content, dtype=dtype).view(shape).long()

    rows = packed.packed.layers[0].feed_forward.sparse_contract.rows
    assert torch.equal(stored(rows, torch.int8, 160, 256)[:, :64], contract.T)
    assert packed.packed.embedding.tokens == packed.output.packed.weights
    assert torch.equal(stored(packed.output.packed.weights, torch.float16, 203, 64), table)
    states = torch.randn(5, 64)
    found, expected = (half.output.best(states, 4, NO_BANS[:5])[0] for half in (packed, decoder))
    torch.testing.assert_close(found.diff(), expected.diff(), atol=1e-4, rtol=0)
