"""What an inspection finds. Lists of numbers are annotated as JSON has them, but are NumPy's."""

from dataclasses import dataclass
from typing import Literal

from tolka_model.transformer.spec import Spec

Attention = list[list[list[list[float]]]]  # [layers, heads, queries, keys]
Fate = Literal["kept", "ended", "dropped"]


@dataclass(frozen=True)
class Candidate:
    token: str
    probability: float


@dataclass(frozen=True)
class Step:
    """How one token of the translation was chosen."""

    candidates: list[Candidate]  # likeliest first
    forced: bool  # the prompt gave the token, whatever the candidates


@dataclass(frozen=True)
class Branch:
    """A beam with one more token."""

    parent: int | None  # its index in the step before
    token: str
    probability: float
    log_probability: float  # of all its tokens
    fate: Fate
    best: bool  # the translation begins with it


@dataclass(frozen=True)
class EndedHypothesis:
    text: str
    length: int  # in tokens, with the end token
    log_probability: float
    score: float


@dataclass(frozen=True)
class Rows:
    """A vector for each source token."""

    sample: list[list[float]]  # [tokens, numbers] evenly spaced numbers of each vector
    length: list[float]  # [tokens] of the whole vector


@dataclass(frozen=True)
class Head:
    queries: Rows
    keys: Rows
    values: Rows
    output: Rows  # the weighted sum of the values
    products: list[list[float]]  # [queries, keys] Q Kᵀ, before scaling and bias


@dataclass(frozen=True)
class Sublayer:
    input: Rows
    update: Rows  # what the sublayer itself gives
    sum: Rows
    normed: Rows  # the input's norm if `Spec.norm_first`, or else the sum's


@dataclass(frozen=True)
class EncoderLayer:
    heads: list[Head]
    attention: Sublayer
    feed_forward: Sublayer
    hidden: Rows  # the feed-forward layer's, after the activation
    active: list[int]  # [tokens] how many of those numbers are above zero


@dataclass(frozen=True)
class Vectors:
    """The encoder's work in detail."""

    embeddings: Rows  # scaled
    positions: Rows | None
    position_bias: list[list[float]] | None  # [heads, 2 * tokens - 1] by key minus query
    input: Rows  # of the first layer
    layers: list[EncoderLayer]


@dataclass(frozen=True)
class Inspection:
    """The decoder's query i writes `target_tokens[i]`. It reads the token before, or the start."""

    model: str
    source_lang: str
    target_lang: str
    spec: Spec
    beam_size: int
    translation: str
    truncated: bool
    source_tokens: list[str]
    source_ids: list[int]
    text_span: tuple[int, int]  # the source tokens that are the text; the rest are the prompt
    start_token: str
    target_tokens: list[str]  # with the end token, unless it is truncated
    target_ids: list[int]
    encoder_attention: Attention
    decoder_attention: Attention | None  # None for a recurrent decoder
    cross_attention: Attention
    steps: list[Step]
    search: list[list[Branch]]  # for each step, best first
    hypotheses: list[EndedHypothesis]  # best first
    vectors: Vectors | None
