"""Replacements for the Transformer's modules that call the Triton kernels.

They allocate by shape alone and never wait for the device, so a CUDA graph can record them.
"""

import torch
import triton
from torch import Tensor, nn

from tolka_model.kernels.cuda.attention import KEYS_AT_ONCE, attend
from tolka_model.kernels.cuda.best_tokens import BANS_AT_ONCE, CHUNK, best_of_chunk, best_of_row
from tolka_model.kernels.cuda.recurrence import step_cell
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.recurrence import Cell
from tolka_model.transformer.view import View

_ALIGNED_COLUMNS = 16  # cuBLAS has its fast products only for rows that start on a round address
_USUAL_COUNT = 16  # any count up to this shares one compiled kernel


class PagedAttention(ScaledDotProductAttention):
    """Scores and sums are float32, whatever the inputs are."""

    def __init__(self, reference: ScaledDotProductAttention) -> None:
        super().__init__(reference.heads, reference.head_width, reference.scale)

    def forward(self, query: Tensor, memory: Tensor, view: View, bias: Tensor | None) -> Tensor:
        out = query.new_empty(query.shape)
        reach = 0 if bias is None else bias.shape[1] // 2
        attend[len(query), self.heads](
            query, memory, None if bias is None else bias.contiguous(), out,
            view.slots, view.group, view.visible, view.position,
            query.stride(0), memory.stride(0), view.slots.stride(0), reach, self.scale,
            self.heads, self.head_width, triton.next_power_of_2(self.head_width), KEYS_AT_ONCE,
        )  # fmt: skip
        return out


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
            columns, banned.shape[1], count, CHUNK, BANS_AT_ONCE,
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
        case Cell():
            return FusedCell()
    return None
