"""Attention (section 3.2 of the paper)."""

import torch
from torch import Tensor, nn

from tolka_model.transformer.spec import Spec
from tolka_model.transformer.view import View


class ScaledDotProductAttention(nn.Module):
    """softmax(Q Kᵀ / √d_k) V, in every head.

    query   [queries, heads * head_width]
    memory  [slots, 2 * heads * head_width], each row a key and then its value
    bias    [heads, 2 * reach + 1], added to a score by the distance from query to key
    """

    def __init__(self, heads: int, head_width: int, scale: float) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = head_width
        self.scale = scale

    def forward(self, query: Tensor, memory: Tensor, view: View, bias: Tensor | None) -> Tensor:
        keys, values = self.read(memory, view, query.dtype)
        weights = self.weights(query, keys, view, bias)
        return _product_by_group(weights, values, view).flatten(1)

    def read(self, memory: Tensor, view: View, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Keys and values, each [groups, heads, keys, head_width]."""
        rows = memory[view.slots].to(dtype).view(*view.slots.shape, 2, self.heads, -1)
        keys, values = rows.permute(2, 0, 3, 1, 4)
        return keys, values

    def weights(self, query: Tensor, keys: Tensor, view: View, bias: Tensor | None) -> Tensor:
        """[queries, heads, keys]"""
        query = query.view(-1, self.heads, self.head_width)
        scores = _product_by_group(query, keys.mT, view).float() * self.scale

        key_position = torch.arange(scores.shape[-1], device=scores.device)
        if bias is not None:
            reach = bias.shape[1] // 2
            distance = (key_position - view.position[:, None]).clamp(-reach, reach)
            scores = scores + bias[:, distance + reach].transpose(0, 1)

        hidden = key_position >= view.visible[:, None]
        return scores.masked_fill(hidden[:, None], -torch.inf).softmax(-1).to(query.dtype)


def _product_by_group(rows: Tensor, matrices: Tensor, view: View) -> Tensor:
    """[queries, heads, n] times each query's own of [groups, heads, n, m]: [queries, heads, m]."""
    # Spread the rows on a grid with a line for each group, multiply once, and pick them out again.
    groups, heads, width, _ = matrices.shape
    first_of_group = torch.searchsorted(view.group, view.group)
    place = torch.arange(len(rows), device=rows.device) - first_of_group
    grid = rows.new_zeros(groups, heads, view.largest_group, width)
    grid[view.group, :, place] = rows
    return (grid @ matrices)[view.group, :, place]


class SelfAttention(nn.Module):
    """Multi-head attention of a sentence to itself."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.widths = (spec.attention_width, 2 * spec.attention_width)
        self.query_key_value = nn.Linear(spec.width, 3 * spec.attention_width, spec.bias)
        self.attend = ScaledDotProductAttention(spec.heads, spec.head_width, spec.score_scale)
        self.output = nn.Linear(spec.attention_width, spec.width, spec.bias)

    def forward(
        self,
        x: Tensor,
        view: View,
        bias: Tensor | None,
        cache: Tensor | None = None,
        new_slots: Tensor | None = None,
    ) -> Tensor:
        """With a cache, these tokens' keys and values join the earlier ones, at `new_slots`."""
        query, memory = self.query_key_value(x).split_with_sizes(self.widths, dim=1)
        if cache is not None and new_slots is not None:
            memory = cache.index_copy_(0, new_slots, memory.to(cache.dtype))
        attended: Tensor = self.output(self.attend(query, memory, view, bias))
        return attended


class CrossAttention(nn.Module):
    """Multi-head attention of the translation to the source sentence.

    The source does not change while we translate, so `key_value` is applied to it only once,
    by `Decoder.remember_source`.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.query = nn.Linear(spec.width, spec.attention_width, spec.bias)
        self.key_value = nn.Linear(spec.width, 2 * spec.attention_width, spec.bias)
        self.attend = ScaledDotProductAttention(spec.heads, spec.head_width, spec.score_scale)
        self.output = nn.Linear(spec.attention_width, spec.width, spec.bias)

    def forward(self, x: Tensor, view: View, cache: Tensor, log: list[Tensor] | None) -> Tensor:
        query = self.query(x)
        if log is not None:
            log.append(query)
        attended: Tensor = self.output(self.attend(query, cache, view, None))
        return attended
