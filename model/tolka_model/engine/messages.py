"""What goes into the engine and what comes out. Plain data that pickles without torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Tokens = tuple[int, ...]
TokenScores = tuple[float | None, ...]  # log-probabilities; None for a token that was forced


class ModelKey(NamedTuple):
    """Tells one loaded model from another."""

    name: str
    revision: str
    full_precision: bool


@dataclass(frozen=True, slots=True)
class Request:
    """One segment to translate. Equal requests have equal answers, so this is a cache key too."""

    model: str  # Checkpoint.name
    source: Tokens  # the encoder's whole input, control tokens included
    max_tokens: int  # the most to generate, counting forced tokens and the end token
    beams: int = 1
    hypotheses: int = 1  # how many to return; at most `beams`
    length_penalty: float = 1.0
    forced: Tokens = ()  # the output begins with these
    banned: Tokens = ()  # never chosen, unless forced
    no_repeat_ngram: int = 0  # if positive, no run of this many tokens is generated twice
    attention: bool = False  # return the best hypothesis's cross-attention
    background: bool = False  # it gives way to other requests, and is not streamed
    revision: str = ""  # Checkpoint.revision. Empty: whichever is loaded under the name
    full_precision: bool = False  # run the model in float32, whatever the engine's precision


@dataclass(frozen=True, slots=True)
class Job:
    """A request on its way through the engine."""

    id: str
    request: Request
    stream: bool = False  # report tokens as soon as they are certain


@dataclass(frozen=True, slots=True)
class Encoded:
    """The encoder's answer, and the decoder's input."""

    job: Job
    fingerprint: str  # revision and precision; a decoder refuses any but its own
    # [source tokens, width]. They leave a process as raw bytes, since NumPy has no bfloat16.
    states: "bytes | Tensor"


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: Tokens  # with the forced tokens, without the start and end tokens
    score: float  # sum of log-probabilities / length ** length_penalty
    truncated: bool = False  # it reached max_tokens before the model ended it
    token_scores: TokenScores = ()  # for each of the tokens, and for the end token


@dataclass(frozen=True, slots=True)
class Result:
    hypotheses: tuple[Hypothesis, ...]  # best first
    attention: NDArray[np.float16] | None = None  # [best hypothesis's tokens, source tokens]


@dataclass(frozen=True, slots=True)
class Progress:
    """Further tokens of a streamed job. They begin its best hypothesis, whatever follows."""

    id: str
    tokens: Tokens


@dataclass(frozen=True, slots=True)
class Finished:
    id: str
    result: Result


@dataclass(frozen=True, slots=True)
class Failed:
    id: str
    # invalid: no retry can help. mismatch: encode again. internal: the computation raised.
    # unavailable: the model cannot be loaded.
    cause: Literal["invalid", "mismatch", "internal", "unavailable"]
    message: str


Update = Progress | Finished | Failed


@dataclass(frozen=True, slots=True)
class Load:
    """A stage's state after a step. The encoder has no blocks and nothing running."""

    waiting: int = 0  # jobs
    running: int = 0
    batch_size: int = 0  # sentences in the last step
    blocks_used: int = 0  # pages of the KV cache
    blocks_total: int = 0
    without_model: int = 0  # those of the waiting jobs whose model is not loaded yet
    models: frozenset[ModelKey] = frozenset()  # the loaded ones
