"""Small seeded models, built in memory."""

from dataclasses import replace

import torch

from tolka_model.engine.messages import Finished, Job
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec

PAPER = Spec(
    vocab_size=203,
    encoder_layers=2,
    decoder_layers=2,
    width=64,
    heads=4,
    head_width=16,
    feed_forward_width=160,
    max_positions=64,
)
T5 = replace(
    PAPER,
    head_width=64,
    heads=2,
    bias=False,
    norm="rms",
    norm_first=True,
    final_norm=True,
    positions="relative",
    relative_buckets=8,
    relative_max_distance=6,
    scale_embeddings=False,
    scale_attention=False,
    scale_output=True,
)
RECURRENT = replace(PAPER, recurrent_decoder=True, embed_start_token=False, output_bias=True)
SPECS = {
    "paper": PAPER,
    "t5": T5,
    "gated": replace(T5, gated=True, activation="gelu_tanh"),
    "bart": replace(PAPER, activation="gelu", positions="learned", embedding_norm=True),
    **{
        f"recurrent {head_width}": replace(RECURRENT, width=4 * head_width, head_width=head_width)
        for head_width in (16, 32, 48, 64)
    },
    # No size is a multiple of a vector's.
    "odd silu": replace(
        PAPER, activation="silu", width=50, heads=3, head_width=7, output_bias=True
    ),
    "odd recurrent": replace(RECURRENT, width=42, heads=3, head_width=14, norm_first=True),
    "odd relu": replace(PAPER, width=270, heads=1, head_width=150, feed_forward_width=77),
}


def seeded_model(spec, seed=0):
    """Every weight is random, norms and position tables too, so that none can go unused."""
    torch.manual_seed(seed)
    model = Transformer(spec).requires_grad_(False).eval()
    for name, weight in model.named_parameters():
        if "norm" in name or "position" in name:
            weight += 0.3 * torch.randn_like(weight)
        if not spec.scale_attention and "query" in name:  # T5 starts with the scale in its queries
            weight[: spec.attention_width] *= spec.head_width**-0.5
    return model


def run_to_end(engine, requests):
    """Each request's result, after all of them went in together."""
    for index, request in enumerate(requests):
        engine.add(Job(str(index), request))
    results = {}
    while engine.busy:
        for update in engine.step():
            assert isinstance(update, Finished), update
            results[int(update.id)] = update.result
    return [results[index] for index in range(len(requests))]
