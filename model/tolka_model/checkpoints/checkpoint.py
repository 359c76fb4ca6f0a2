"""Everything about a model but its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from tolka_model.transformer.spec import Spec

# Which of the decoder's attention to the source shows where a token came from.
Alignment = Literal[
    "upper_layers",  # all heads of the upper half; for a model of which nothing more is known
    "upper_and_lower_layers",  # and of the lowest third, one step later
    "guided_head",  # the last layer's first head, which Marian can train on word alignments
]


class Piece(NamedTuple):
    """A token, and the half-open span of code points that it stands for, less any spaces."""

    token: int
    start: int
    end: int


class Tokenizer(Protocol):
    """Plain text only: nothing that a user writes becomes a control token."""

    @property
    def unknown_token(self) -> int | None: ...

    def encode(self, text: str) -> list[Piece]:
        """Source text, without control tokens."""

    def tokens(self, text: str) -> list[int]:
        """Those of `encode`, without the work of finding their spans."""

    def encode_target(self, text: str) -> list[Piece]:
        """Text as the decoder would write it."""

    def spelling(self, token: int, target: bool) -> str:
        """As the vocabulary has it, such as `▁the` or `</s>`. A filler token is its number."""

    def decode(self, tokens: Sequence[int]) -> str:
        """Target text. Control, unknown and filler tokens give nothing."""

    def decode_pieces(self, tokens: Sequence[int]) -> tuple[str, list[Piece]]:
        """The text of `decode`, and one piece for each token (empty if it gave nothing)."""


@dataclass(frozen=True)
class Prompt:
    """The control tokens that ask a model for one language pair."""

    prefix: tuple[int, ...] = ()  # before the source text
    suffix: tuple[int, ...] = ()  # after it
    forced: tuple[int, ...] = ()  # the first tokens of the output


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str  # changes whenever the weights do
    folder: Path
    family: str
    spec: Spec
    tokenizer: Tokenizer
    prompts: Mapping[tuple[str, str], Prompt]  # by (source, target), as BCP 47 tags
    start_token: int
    end_token: int
    banned_tokens: tuple[int, ...] = ()  # the engine never chooses these
    overflows_float16: bool = False
    licence: str | None = None  # as the model card spells it
    alignment: Alignment = "upper_layers"
    # A search stops once as many hypotheses have ended as it has beams, even if a live one leads.
    early_stopping: bool = True

    @property
    def non_commercial(self) -> bool:
        return "nc" in (self.licence or "").lower().split("-")
