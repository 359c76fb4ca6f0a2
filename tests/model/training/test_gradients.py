"""Our loss and gradients against those of transformers, in float32."""

from functools import partial

import pytest
import torch

from tests.fixtures import published
from tests.model.checkpoints.oracle import load_oracle
from tolka_model.checkpoints.families import find_family
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.training.batches import Example
from tolka_model.training.loss import batch_loss
from tolka_model.training.models import pretrained_model

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

WRITERS = {
    "t5": published.write_t5,
    "marian": partial(published.write_marian, source="en", target="de"),
}


def padded(rows, filler):
    tensors = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("family", WRITERS)
def test_the_loss_and_every_gradient_match(family, smoothing, tmp_path):
    from transformers.trainer_pt_utils import LabelSmoother

    checkpoint = open_checkpoint(str(WRITERS[family](tmp_path)))
    tokenizer, prompt = checkpoint.tokenizer, checkpoint.prompts["en", "de"]
    start, end = checkpoint.start_token, checkpoint.end_token
    batch = [
        Example(
            (*prompt.prefix, *(piece.token for piece in tokenizer.encode(source)), *prompt.suffix),
            (start, *(piece.token for piece in tokenizer.encode_target(target)), end),
        )
        for source, target in zip(published.ENGLISH, published.GERMAN, strict=False)
    ]
    assert len({len(example.source) for example in batch}) > 1  # so transformers has to pad

    ours = pretrained_model(checkpoint)
    loss = batch_loss(ours, batch, smoothing)
    loss.backward()

    theirs = load_oracle(checkpoint).requires_grad_(True)
    labels = padded([example.target[1:] for example in batch], -100)
    output = theirs(
        input_ids=padded([example.source for example in batch], start),
        attention_mask=padded([[1] * len(example.source) for example in batch], 0),
        labels=labels,
    )
    expected = (
        LabelSmoother(smoothing)({"logits": output.logits}, labels) if smoothing else output.loss
    )
    expected.backward()
    torch.testing.assert_close(loss, expected)

    gradients = {
        name.removeprefix("model."): weight.grad
        for name, weight in theirs.named_parameters(remove_duplicate=False)
    }
    mapping = find_family(Files(checkpoint.name, checkpoint.folder))
    for name, weight in ours.named_parameters():
        if name == "decoder.output.bias":  # transformers never trains it
            continue
        parts = [next(n for n in names if n in gradients) for names in mapping.stored_parts(name)]
        gradient, wanted = weight.grad, torch.cat([gradients[part] for part in parts])
        if family == "marian" and name.endswith("tokens.weight"):
            # transformers gives the embedding of the padding token, its last, no gradient.
            gradient, wanted = gradient[:-1], wanted[:-1]
        assert wanted.abs().max() > 1e-5, name
        torch.testing.assert_close(gradient, wanted, rtol=1e-3, atol=1e-4 * wanted.abs().max())
