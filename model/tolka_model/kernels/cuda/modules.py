"""Replacements for the Transformer's modules that call the Triton kernels.

They allocate by shape alone and never wait for the device, so a CUDA graph can record them.
"""

from typing import NamedTuple

import torch
import triton
from torch import Tensor, nn

from tolka_model.kernels.cuda.attention import attend_sentences, attend_step
from tolka_model.kernels.cuda.best_tokens import BANS_AT_ONCE, CHUNK, best_of_chunk, best_of_row
from tolka_model.kernels.cuda.norm import add_and_norm
from tolka_model.kernels.cuda.recurrence import step_cell
from tolka_model.transformer.attention import ScaledDotProductAttention, SelfAttention
from tolka_model.transformer.layers import AddAndNorm, FeedForward, OutputLayer
from tolka_model.transformer.recurrence import Cell
from tolka_model.transformer.view import View

_ALIGNED_COLUMNS = 16  # cuBLAS has its fast products only for rows that start on a round address
FEW_QUERIES = 64
_TILE = 16  # queries and keys; with larger tiles, more scores are of another sentence's keys
_USUAL_COUNT = 16  # any count up to this shares one compiled kernel


class PagedAttention(ScaledDotProductAttention):
    """Scores and sums are float32, whatever the inputs are."""

    def __init__(self, reference: ScaledDotProductAttention) -> None:
        super().__init__(reference.heads, reference.head_width, reference.scale)

    def forward(
        self,
        query: Tensor,
        memory: Tensor,
        view: View,
        bias: Tensor | None,
        new_slots: Tensor | None = None,
    ) -> Tensor:
        """In a step, `new_slots` first stores the key and the value that follow each query."""
        out, lanes = query.new_empty(query.shape), max(16, triton.next_power_of_2(self.head_width))
        reach = 0 if bias is None else bias.shape[1] // 2
        shared = (
            query, memory, None if bias is None else bias.contiguous(), out,
            view.slots, view.group, view.visible, view.position,
            query.stride(0), memory.stride(0), view.slots.stride(0), reach, self.scale,
        )  # fmt: skip
        if view.largest_group == 1:
            # A few queries wait for the longest, so it gets many threads. Many queries fill the
            # GPU anyway, and then small programs waste the least.
            keys, warps = (128, 4) if len(query) <= FEW_QUERIES else (32, 1)
            keys = keys * 2 // memory.itemsize  # they must fit in registers
            attend_step[(len(query) * self.heads,)](
                *shared, new_slots, self.heads, self.head_width, lanes, keys, num_warps=warps,
            )  # fmt: skip
        else:  # tf32 holds any number of 16 bits exactly
            precision, warps = ("ieee", 4) if query.dtype == torch.float32 else ("tf32", 1)
            attend_sentences[(triton.cdiv(len(query), _TILE) * self.heads,)](
                *shared, len(query), self.heads, self.head_width, lanes,
                _TILE, _TILE, precision, num_warps=warps, num_stages=1,
            )  # fmt: skip
        return out


class FusedSelfAttention(SelfAttention):
    """In a step, the attention kernel itself writes to the cache."""

    def __init__(self, reference: SelfAttention) -> None:
        nn.Module.__init__(self)  # with the reference's weights, and no new ones
        self.widths = reference.widths
        self.query_key_value, self.output = reference.query_key_value, reference.output
        self.attend = PagedAttention(reference.attend)

    def forward(
        self,
        x: Tensor,
        view: View,
        bias: Tensor | None,
        cache: Tensor | None = None,
        new_slots: Tensor | None = None,
    ) -> Tensor:
        if cache is None or view.largest_group > 1:
            return super().forward(x, view, bias, cache, new_slots)
        query = self.query_key_value(x)[:, : self.widths[0]]
        attended: Tensor = self.output(self.attend(query, cache, view, bias, new_slots))
        return attended


class Sum(NamedTuple):
    """x + update, left for the next norm to add up."""

    x: Tensor
    update: Tensor


class FusedNorm(nn.Module):
    """Also takes a `Sum`, and leaves the total in its `x`."""

    def __init__(self, reference: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        self.weight, self.bias = reference.weight, getattr(reference, "bias", None)
        self.epsilon = reference.eps

    def forward(self, given: Tensor | Sum) -> Tensor:
        x, update = given if isinstance(given, Sum) else (given, None)
        out = x.new_empty(x.shape)
        rows, width = x.shape
        add_and_norm[(rows,)](
            x, update, self.weight, self.bias, out,
            self.epsilon, width, triton.next_power_of_2(width),
        )  # fmt: skip
        return out


class FusedAddAndNorm(nn.Module):
    """Where norms come first, the layers hand on a `Sum`, and the final norm takes the last."""

    def __init__(self, reference: AddAndNorm) -> None:
        super().__init__()
        self.norm_first = reference.norm_first

    def forward(
        self, norm: FusedNorm, sublayer: nn.Module, x: Tensor | Sum, *context: object
    ) -> Tensor | Sum:
        total = x.x if isinstance(x, Sum) else x
        if self.norm_first:
            return Sum(total, sublayer(norm.forward(x), *context))
        return norm.forward(Sum(total, sublayer(x, *context)))


class FusedFeedForward(nn.Module):
    """cuBLAS applies the ReLU as it stores the first product."""

    bias: Tensor

    def __init__(self, reference: FeedForward) -> None:
        super().__init__()
        self.weight, self.contract = reference.expand.weight, reference.contract
        bias = reference.expand.bias
        self.register_buffer(
            "bias", self.weight.new_zeros(len(self.weight)) if bias is None else bias.detach()
        )

    def forward(self, x: Tensor) -> Tensor:
        contracted: Tensor = self.contract(torch._addmm_activation(self.bias, x, self.weight.T))
        return contracted


class FusedCell(Cell):
    """A step in one kernel. Only alignment runs whole sentences, and takes the plain way."""

    def forward(
        self, candidate: Tensor, forget: Tensor, view: View, cache: Tensor, new_slots: Tensor
    ) -> Tensor:
        if view.largest_group > 1:
            return super().forward(candidate, forget, view, cache, new_slots)
        out = candidate.new_empty(candidate.shape)
        rows, width = out.shape
        step_cell[(rows,)](
            candidate, forget, cache, out, view.slots, view.group, view.position, new_slots,
            cache.stride(0), view.slots.stride(0), width, triton.next_power_of_2(width),
        )  # fmt: skip
        return out


class FusedOutputLayer(nn.Module):
    """Logits are float32. In bfloat16 they would be 1/8 apart around 20, and often tie."""

    weight: Tensor
    bias: Tensor

    def __init__(self, reference: OutputLayer) -> None:
        super().__init__()
        size = reference.out_features
        padding = -size % _ALIGNED_COLUMNS
        weight = reference.weight.detach()
        bias = weight.new_zeros(size) if reference.bias is None else reference.bias.detach()
        padded_weight = nn.functional.pad(weight, (0, 0, 0, padding)) if padding else weight
        self.register_buffer("weight", padded_weight)
        self.register_buffer("bias", nn.functional.pad(bias, (0, padding), value=-torch.inf))

    def best(self, states: Tensor, count: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._product(states)
        rows, columns = logits.shape
        chunks = triton.cdiv(columns, CHUNK)
        of_chunks = (
            logits.new_empty(rows, chunks, count),
            logits.new_empty(rows, chunks, count, dtype=torch.int32),
            logits.new_empty(rows, chunks),
        )
        best_of_chunk[rows, chunks](
            logits, self.bias, banned.contiguous(), *of_chunks,
            columns, banned.shape[1], count, CHUNK, BANS_AT_ONCE, num_warps=2,
        )  # fmt: skip

        log_probabilities = logits.new_empty(rows, count)
        tokens = logits.new_empty(rows, count, dtype=torch.int64)
        entries = triton.next_power_of_2(chunks * max(count, _USUAL_COUNT))
        best_of_row[(rows,)](*of_chunks, log_probabilities, tokens, chunks, count, entries)
        return log_probabilities, tokens

    def _product(self, states: Tensor) -> Tensor:
        if states.dtype == torch.float32:
            return states @ self.weight.T
        return torch.mm(states, self.weight.T, out_dtype=torch.float32)


def triton_module_for(module: nn.Module) -> nn.Module | None:
    match module:
        case OutputLayer():
            return FusedOutputLayer(module)
        case ScaledDotProductAttention():
            return PagedAttention(module)
        case SelfAttention():
            return FusedSelfAttention(module)
        case nn.LayerNorm() | nn.RMSNorm():
            return FusedNorm(module)
        case AddAndNorm(ends_with_norm=True):
            return FusedAddAndNorm(module)
        case FeedForward(activation="relu", gate=None):
            return FusedFeedForward(module)
        case Cell():
            return FusedCell()
    return None
