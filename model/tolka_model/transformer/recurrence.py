"""The simpler simple recurrent unit (Kim et al., 2019), in place of a decoder's self-attention."""

import torch
from torch import Tensor, nn

from tolka_model.transformer.spec import Spec
from tolka_model.transformer.view import View


class Cell(nn.Module):
    """max(0, c), where c = f c₋₁ + (1 - f) candidate, f = sigmoid(forget), and c begins as zero.

    A token leaves its c in its slot of the KV cache, where the next token finds it. The key's half
    has c, and the value's half what rounding c to the cache's precision lost.
    """

    def forward(
        self, candidate: Tensor, forget: Tensor, view: View, cache: Tensor, new_slots: Tensor
    ) -> Tensor:
        kept = forget.float().sigmoid()
        state = (1 - kept) * candidate
        follows = view.position[:, None] > 0
        if view.largest_group == 1:  # one step
            last = cache[view.slots[view.group, (view.position - 1).clamp(min=0)]].float()
            state = state + kept * torch.where(follows, last.view(len(last), 2, -1).sum(1), 0)
        else:  # whole sentences
            state = _running_sum(state, kept * follows, view.largest_group)

        rounded = state.to(cache.dtype)
        cache.index_copy_(0, new_slots, torch.hstack([rounded, (state - rounded).to(cache.dtype)]))
        return state.relu().to(candidate.dtype)


def _running_sum(added: Tensor, kept: Tensor, longest: int) -> Tensor:
    """sum[i] = added[i] + kept[i] sum[i - 1]. Each round doubles how far back a row has looked."""
    distance = 1
    while distance < longest:
        added, kept = added + kept * added.roll(distance, 0), kept * kept.roll(distance, 0)
        distance *= 2
    return added


class RecurrentUnit(nn.Module):
    """Takes `SelfAttention`'s arguments. A step costs the same however long the output is."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.candidate = nn.Linear(spec.width, spec.width, bias=False)
        self.forget = nn.Linear(spec.width, spec.width, spec.bias)
        self.cell = Cell()

    def forward(
        self, x: Tensor, view: View, bias: Tensor | None, cache: Tensor, new_slots: Tensor
    ) -> Tensor:
        output: Tensor = self.cell(self.candidate(x), self.forget(x), view, cache, new_slots)
        return output
