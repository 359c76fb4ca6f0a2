"""One T5 with seeded weights, for both transformers and Tolka, and sentences to give it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from transformers import T5Config, T5ForConditionalGeneration

from tolka_model.checkpoints.checkpoint import Checkpoint, Tokenizer
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import build_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions
from tolka_model.transformer.spec import Spec

START, END = 0, 1
SHAPES = {  # vocabulary, layers, width, heads, feed-forward width
    "t5-base": (32128, 12, 768, 12, 3072),
    "t5-small": (32128, 6, 512, 8, 2048),
    "tiny": (300, 2, 32, 2, 64),
}


@dataclass(frozen=True)
class Seeded:
    peer: Any  # transformers' model, float32, on the CPU
    checkpoint: Checkpoint

    def engine(self, options: EngineOptions) -> Engine:
        spec, weights = self.checkpoint.spec, _our_weights(self.peer)
        return Engine([self.checkpoint], options, lambda *_: build_model(spec, weights))

    def requests(self, count: int, beams: int = 1, mean_length: float = 36) -> list[Request]:
        """Lengths spread as those of news sentences do, and outputs are about as long.

        Seeded weights would not end a sentence, so the end is banned and the length prescribed.
        """
        random, spec = np.random.default_rng(0), self.checkpoint.spec
        sources = random.gamma(6, mean_length / 6, count)
        targets = sources * random.lognormal(0.07, 0.2, count)
        lengths = np.stack([sources, targets], 1).round().clip(2, spec.max_positions).astype(int)
        return [
            Request(
                self.checkpoint.name,
                source=tuple(random.integers(2, spec.vocab_size, source).tolist()),
                max_tokens=target,
                beams=beams,
                banned=(END,),
            )
            for source, target in lengths.tolist()
        ]


def seed_model(name: str) -> Seeded:
    vocabulary, layers, width, heads, feed_forward = SHAPES[name]
    spec = Spec(
        vocabulary, None, layers, layers, width, heads, width // heads, feed_forward,
        bias=False, norm="rms", norm_epsilon=1e-6, norm_first=True, final_norm=True,
        positions="relative", scale_embeddings=False, scale_attention=False, scale_output=True,
    )  # fmt: skip
    config = T5Config.from_dict(
        {
            "vocab_size": vocabulary, "num_layers": layers, "d_model": width, "num_heads": heads,
            "d_kv": spec.head_width, "d_ff": feed_forward, "decoder_start_token_id": START,
        }
    )  # fmt: skip
    torch.manual_seed(0)
    peer: Any = T5ForConditionalGeneration(config)
    peer.requires_grad_(False).eval()
    # As initialised, it repeats its input token and hardly heeds positions, and so would hide
    # a wrong kernel.
    peer.decoder.final_layer_norm.weight.normal_()
    for stack in (peer.encoder, peer.decoder):
        stack.block[0].layer[0].SelfAttention.relative_attention_bias.weight.normal_(std=2)
    no_tokenizer = cast(Tokenizer, None)  # the engine deals in tokens alone
    return Seeded(
        peer, Checkpoint(name, "seeded", Path(), "t5", spec, no_tokenizer, {}, START, END)
    )


def _our_weights(peer: Any) -> dict[str, Tensor]:
    """`checkpoints` knows these names too, but needs packages that a GPU machine may lack."""

    def joined(attention: Any, *names: str) -> Tensor:
        return torch.cat([getattr(attention, name).weight for name in names])

    weights = {"decoder.output": peer.lm_head.weight}
    for half in ("encoder", "decoder"):
        stack = getattr(peer, half)
        first_attention = stack.block[0].layer[0].SelfAttention
        weights[f"{half}.embedding.tokens"] = peer.shared.weight
        weights[f"{half}.position_bias"] = first_attention.relative_attention_bias.weight
        weights[f"{half}.final_norm"] = stack.final_layer_norm.weight
        for index, block in enumerate(stack.block):
            own, dense = block.layer[0], block.layer[-1]
            layer = {
                "self_attention_norm": own.layer_norm.weight,
                "self_attention.query_key_value": joined(own.SelfAttention, "q", "k", "v"),
                "self_attention.output": own.SelfAttention.o.weight,
                "feed_forward_norm": dense.layer_norm.weight,
                "feed_forward.expand": dense.DenseReluDense.wi.weight,
                "feed_forward.contract": dense.DenseReluDense.wo.weight,
            }
            if half == "decoder":
                cross = block.layer[1]
                layer["cross_attention_norm"] = cross.layer_norm.weight
                layer["cross_attention.query"] = cross.EncDecAttention.q.weight
                layer["cross_attention.key_value"] = joined(cross.EncDecAttention, "k", "v")
                layer["cross_attention.output"] = cross.EncDecAttention.o.weight
            weights |= {f"{half}.layers.{index}.{name}": value for name, value in layer.items()}
    return {f"{name}.weight": value.detach() for name, value in weights.items()}
