"""The switches that tell one encoder-decoder Transformer from another."""

from dataclasses import dataclass
from typing import Literal

Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
Positions = Literal[
    "interleaved",  # the paper's sinusoids: sin, cos, sin, cos, ...
    "halves",  # the same sinusoids, all sines and then all cosines (Marian)
    "halves_inclusive",  # halves whose last wavelength is exactly 10000 * 2π (M2M-100)
    "learned",  # a trained table (BART)
    "relative",  # nothing added to the embedding; a bias on attention scores (T5)
]


@dataclass(frozen=True)
class Spec:
    """The defaults are the base model of "Attention Is All You Need" (table 3)."""

    vocab_size: int = 37000
    target_vocab_size: int | None = None  # None: one vocabulary for both sides
    encoder_layers: int = 6  # N
    decoder_layers: int = 6
    width: int = 512  # d_model
    heads: int = 8  # h
    head_width: int = 64  # d_k and d_v
    feed_forward_width: int = 2048  # d_ff

    activation: Activation = "relu"
    gated: bool = False  # multiply the activation by a second projection
    bias: bool = True  # in the projections of attention and feed-forward
    output_bias: bool = False

    norm: Literal["layer", "rms"] = "layer"
    norm_epsilon: float = 1e-5
    norm_first: bool = False  # x + f(norm(x)) in place of norm(x + f(x))
    embedding_norm: bool = False
    final_norm: bool = False  # one more norm closes each stack

    positions: Positions = "interleaved"
    max_positions: int = 512  # the longest source, and the longest output
    position_offset: int = 0  # the first token's row in the table of positions
    relative_buckets: int = 32
    relative_max_distance: int = 128

    scale_embeddings: bool = True  # by sqrt(width)
    scale_attention: bool = True  # by 1 / sqrt(head_width)
    scale_output: bool = False  # by 1 / sqrt(width), before the output layer

    recurrent_decoder: bool = False  # a recurrent unit in place of its self-attention (Firefox)
    embed_start_token: bool = True  # or else the decoder's first input is its position alone

    def __post_init__(self) -> None:
        if self.recurrent_decoder and self.attention_width != self.width:
            raise ValueError("a recurrent decoder needs heads * head_width to equal width.")

    @property
    def attention_width(self) -> int:
        return self.heads * self.head_width

    @property
    def score_scale(self) -> float:
        return float(self.head_width**-0.5) if self.scale_attention else 1.0

    @property
    def output_size(self) -> int:
        return self.target_vocab_size or self.vocab_size
