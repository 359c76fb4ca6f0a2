"""The boxes of the paper's figure 1, but for attention."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from tolka_model.transformer.positions import LearnedPositions, Sinusoids
from tolka_model.transformer.spec import Activation, Spec

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": nn.functional.relu,
    "gelu": nn.functional.gelu,
    "gelu_tanh": partial(nn.functional.gelu, approximate="tanh"),
    "silu": nn.functional.silu,
}


def make_norm(spec: Spec, wanted: bool = True) -> nn.Module:
    if not wanted:
        return nn.Identity()
    kind = nn.RMSNorm if spec.norm == "rms" else nn.LayerNorm
    return kind(spec.width, spec.norm_epsilon)


class AddAndNorm(nn.Module):
    """The residual connection and the norm around each sublayer (section 3.1)."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.norm_first = spec.norm_first
        self.ends_with_norm = spec.final_norm or not spec.norm_first  # its stack does
        self.dropout = nn.Dropout(0.0)  # training sets the rate (section 5.4)

    def forward(self, norm: nn.Module, sublayer: nn.Module, x: Tensor, *context: object) -> Tensor:
        if self.norm_first:
            added: Tensor = x + self.dropout(sublayer(norm(x), *context))
            return added
        normed: Tensor = norm(x + self.dropout(sublayer(x, *context)))
        return normed


class Embedding(nn.Module):
    """A token's vector plus its position's (sections 3.4 and 3.5)."""

    def __init__(self, spec: Spec, vocab_size: int, embed_first: bool = True) -> None:
        super().__init__()
        self.embed_first = embed_first
        self.scale = spec.width**0.5 if spec.scale_embeddings else 1.0
        bound = (3 / spec.width) ** 0.5  # unit variance once scaled
        table = torch.empty(vocab_size, spec.width).uniform_(-bound, bound)
        self.tokens = nn.Embedding(vocab_size, spec.width, _weight=table)
        self.positions: LearnedPositions | Sinusoids | None = None
        if spec.positions != "relative":
            self.positions = (LearnedPositions if spec.positions == "learned" else Sinusoids)(spec)
        self.norm = make_norm(spec, spec.embedding_norm)
        self.dropout = nn.Dropout(0.0)  # training sets the rate (section 5.4)

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        x = self.tokens(tokens) * self.scale
        if not self.embed_first:
            x = x * (position[:, None] > 0)
        if self.positions is not None:
            x = x + self.positions(position)
        embedded: Tensor = self.dropout(self.norm(x))
        return embedded


class FeedForward(nn.Module):
    """max(0, x W₁ + b₁) W₂ + b₂, for each token by itself (section 3.3)."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.activation = spec.activation
        self.expand = nn.Linear(spec.width, spec.feed_forward_width, spec.bias)
        self.gate = (
            nn.Linear(spec.width, spec.feed_forward_width, spec.bias) if spec.gated else None
        )
        self.contract = nn.Linear(spec.feed_forward_width, spec.width, spec.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = ACTIVATIONS[self.activation](self.expand(x))
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        contracted: Tensor = self.contract(hidden)
        return contracted


class OutputLayer(nn.Linear):
    """Linear and softmax: from a decoder state to the next token's probabilities (section 3.4)."""

    def best(self, states: Tensor, count: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities and the ids of each row's likeliest tokens, both [rows, count].

        `banned` is [rows, any], padded with -1. Those tokens get no share of the probability.
        """
        penalty = torch.where(banned >= 0, -torch.inf, 0.0)
        logits = self(states).float().scatter_add_(1, banned.clamp(min=0).long(), penalty)
        log_probabilities, tokens = logits.log_softmax(-1).topk(count)
        return log_probabilities, tokens
