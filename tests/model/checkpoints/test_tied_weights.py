"""Which stored table becomes the output layer."""

import pytest
import safetensors.torch
import torch

from tests.fixtures import published
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.weights import load_weights

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def output_layer(folder):
    return load_weights(open_checkpoint(str(folder)))["decoder.output.weight"]


@pytest.mark.parametrize("write", [published.write_marian, published.write_m2m])
def test_a_tied_model_ignores_a_stray_head(tmp_path, write):
    path = write(tmp_path) / "pytorch_model.bin"
    stored = torch.load(path)
    stored["lm_head.weight"] = torch.randn_like(stored["lm_head.weight"])
    torch.save(stored, path)
    assert torch.equal(output_layer(tmp_path), stored["model.shared.weight"])


def test_a_tied_table_may_be_stored_as_the_head_alone(tmp_path):
    path = published.write_marian(tmp_path) / "pytorch_model.bin"
    tables = ("shared.weight", "embed_tokens.weight")
    stored = {name: t for name, t in torch.load(path).items() if not name.endswith(tables)}
    torch.save(stored, path)
    assert torch.equal(output_layer(tmp_path), stored["lm_head.weight"])


@pytest.mark.parametrize(
    ("settings", "table"),
    [
        ({"tie_word_embeddings": None}, "decoder.embed_tokens.weight"),
        ({"tie_word_embeddings": False}, "lm_head.weight"),
        # As transformers 5 saves Flan-T5 and mT5.
        ({"tie_word_embeddings": True, "scale_decoder_outputs": False}, "lm_head.weight"),
        ({"tie_word_embeddings": True, "model_type": "mt5"}, "lm_head.weight"),
    ],
)
def test_a_t5_keeps_its_head_only_if_it_was_trained_with_one(tmp_path, settings, table):
    published.edit_json(published.write_madlad(tmp_path) / "config.json", **settings)
    stored = safetensors.torch.load_file(tmp_path / "model.safetensors")
    assert torch.equal(output_layer(tmp_path), stored[table])
