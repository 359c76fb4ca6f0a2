"""The choice between the sparse and the dense product."""

from dataclasses import replace

import pytest
import torch

from tests.model.tiny import PAPER, SPECS, seeded_model
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.loading import load_decoder, load_encoder
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cpu.activity import measure_activity, sparse_layers
from tolka_model.kernels.cpu.library import native_library

INT8 = EngineOptions("cpu", "int8")


@pytest.fixture(scope="module")
def checkpoint():
    return open_checkpoint("google-t5/t5-small")


def are_sparse(half):
    layers = half.packed.layers[: half.packed.layer_count]
    return [bool(layer.feed_forward.sparse_contract.columns) for layer in layers]


def quieten(layer):
    layer.feed_forward.expand.bias -= 1.3


def test_each_layer_gets_the_product_that_suits_it(checkpoint):
    model = seeded_model(PAPER)  # half of its units are active
    quieten(model.encoder.layers[1])
    quieten(model.decoder.layers[0])
    given = replace(checkpoint, spec=PAPER), INT8, lambda *_: model
    assert are_sparse(load_encoder(*given)) == [False, True]
    assert are_sparse(load_decoder(*given)) == [True, False]


def test_t5_is_sparse_throughout(checkpoint):
    for load in (load_encoder, load_decoder):
        assert all(are_sparse(load(checkpoint, INT8)))


def test_units_that_can_be_negative_take_the_dense_product():
    model = seeded_model(replace(PAPER, gated=True))
    quieten(model.encoder.layers[0])
    assert not sparse_layers(native_library(), model)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["t5", "bart", "odd recurrent"])
def test_weights_in_16_bits_are_measured_in_32(name, dtype):
    model = seeded_model(SPECS[name])
    for weight in model.encoder.layers[0].feed_forward.parameters():
        weight *= 2000  # its output overflows float16
    found = measure_activity(model.to(dtype))
    assert found == measure_activity(model.float())
