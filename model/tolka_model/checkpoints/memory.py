"""How much memory a model's weights take, without loading them."""

from typing import Literal

from tolka_model.engine.options import Precision
from tolka_model.transformer.spec import Spec

Part = Literal["encoder", "decoder"]


def weight_bytes(spec: Spec, precision: Precision, part: Part | None = None) -> int:
    """For one half of the model, or for both. `auto` counts as int8."""
    if part is None:
        return weight_bytes(spec, precision, "encoder") + weight_bytes(spec, precision, "decoder")
    attention = 4 * spec.width * spec.attention_width
    feed_forward = (3 if spec.gated else 2) * spec.width * spec.feed_forward_width
    if part == "encoder":
        embedded = spec.vocab_size * spec.width
        multiplied = spec.encoder_layers * (attention + feed_forward)
    else:
        embedded = spec.output_size * spec.width
        output_layer = embedded
        own = 2 * spec.width**2 if spec.recurrent_decoder else attention
        multiplied = spec.decoder_layers * (own + attention + feed_forward) + output_layer
    if precision in ("auto", "int8"):
        # Embeddings stay in 16 bits. So does a copy of an untied output layer, as gated T5 has.
        tables = 2 if part == "decoder" and spec.gated else 1
        return multiplied + 2 * tables * embedded
    return (multiplied + embedded) * (4 if precision == "float32" else 2)
