import math
from dataclasses import replace

import pytest
import torch
from torch import nn

from tests.model.tiny import PAPER, SPECS, seeded_model
from tolka_model.engine.loading import build_model
from tolka_model.errors import ModelError
from tolka_model.transformer.positions import sinusoids
from tolka_model.transformer.spec import Spec


def copy_layer(ours, theirs):
    def same(target, source):
        target.load_state_dict(source.state_dict())

    theirs.self_attn.in_proj_weight.copy_(ours.self_attention.query_key_value.weight)
    theirs.self_attn.in_proj_bias.copy_(ours.self_attention.query_key_value.bias)
    same(theirs.self_attn.out_proj, ours.self_attention.output)
    same(theirs.linear1, ours.feed_forward.expand)
    same(theirs.linear2, ours.feed_forward.contract)
    same(theirs.norm1, ours.self_attention_norm)
    if not hasattr(ours, "cross_attention"):
        return same(theirs.norm2, ours.feed_forward_norm)
    cross, their_cross = ours.cross_attention, theirs.multihead_attn
    their_cross.in_proj_weight.copy_(torch.cat([cross.query.weight, cross.key_value.weight]))
    their_cross.in_proj_bias.copy_(torch.cat([cross.query.bias, cross.key_value.bias]))
    same(their_cross.out_proj, cross.output)
    same(theirs.norm2, ours.cross_attention_norm)
    return same(theirs.norm3, ours.feed_forward_norm)


@torch.no_grad()
def test_the_default_spec_is_torchs_transformer():
    spec = Spec(vocab_size=100)
    ours = seeded_model(spec)
    theirs = nn.Transformer(dropout=0.0, batch_first=True).eval()  # torch's defaults: the paper's
    theirs.encoder.norm = theirs.decoder.norm = None  # torch adds these; the paper has none
    for half in ("encoder", "decoder"):
        for pair in zip(getattr(ours, half).layers, getattr(theirs, half).layers, strict=True):
            copy_layer(*pair)

    def embed(half, tokens):
        return half.embedding.tokens(tokens) * math.sqrt(512) + sinusoids(spec)[: len(tokens)]

    source, target = torch.randint(100, (11,)), torch.randint(100, (7,))
    causal = nn.Transformer.generate_square_subsequent_mask(len(target))
    states = theirs(embed(ours.encoder, source), embed(ours.decoder, target), tgt_mask=causal)
    torch.testing.assert_close(ours(source, target), ours.decoder.output(states), atol=1e-4, rtol=0)


@pytest.mark.parametrize("layout", ["interleaved", "halves"])
def test_sinusoids_follow_the_formula(layout):
    table = sinusoids(Spec(positions=layout))
    for position in (0, 1, 37, 511):
        for i in range(256):
            angle = position / 10000 ** (2 * i / 512)
            sine, cosine = (2 * i, 2 * i + 1) if layout == "interleaved" else (i, 256 + i)
            assert table[position, sine] == pytest.approx(math.sin(angle), abs=1e-6)
            assert table[position, cosine] == pytest.approx(math.cos(angle), abs=1e-6)


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_packed_sentences_do_not_see_each_other(spec):
    model = seeded_model(spec)
    sources = [torch.randint(200, (length,)) for length in (9, 1, 20)]
    targets = [torch.randint(200, (length,)) for length in (3, 14, 1)]
    alone = torch.cat([model(*pair) for pair in zip(sources, targets, strict=True)])
    torch.testing.assert_close(model(sources, targets), alone, atol=1e-4, rtol=0)


def test_a_missing_or_misshapen_weight_is_named():
    weights = seeded_model(PAPER).state_dict()
    with pytest.raises(ModelError, match=r"encoder\.embedding\.tokens\.weight.*\[203, 64\]"):
        build_model(replace(PAPER, vocab_size=204), weights)
    del weights["decoder.layers.1.cross_attention.query.bias"]
    with pytest.raises(ModelError, match=r"decoder\.layers\.1\.cross_attention\.query\.bias"):
        build_model(PAPER, weights)
