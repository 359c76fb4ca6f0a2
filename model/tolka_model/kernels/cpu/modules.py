"""Stand-ins for the Transformer's modules that call the C kernels. Activations stay float32."""

from ctypes import CDLL, addressof

import torch
from torch import Tensor, nn

from tolka_model.kernels.cpu import library as c
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.layers import FeedForward, OutputLayer
from tolka_model.transformer.spec import Activation
from tolka_model.transformer.view import View

_ACTIVATIONS = (None, "relu", "gelu", "gelu_tanh", "silu")  # as in linear.c
_SPAN = 32  # as in tile.h


def _check(failed: int) -> None:
    if failed:
        raise MemoryError("a CPU kernel could not get its scratch memory")


class Int8Linear(nn.Module):
    def __init__(
        self, linear: nn.Linear, kernels: CDLL, activation: Activation | None = None
    ) -> None:
        super().__init__()
        self.kernels = kernels
        self.activation = _ACTIVATIONS.index(activation)
        self.columns, depth = linear.weight.shape
        panel = kernels.panel_width()
        padded_columns = -(-self.columns // panel) * panel
        padded_depth = -(-depth // _SPAN) * _SPAN

        self.panels = torch.full((padded_columns + panel, padded_depth), 128, dtype=torch.uint8)
        self.scales = torch.zeros(padded_columns)
        self.bias = torch.full((padded_columns,), -torch.inf)  # padding is never the best token
        self.bias[: self.columns] = 0 if linear.bias is None else linear.bias
        weight = linear.weight.float().contiguous()
        pointers = self.panels.data_ptr(), self.scales.data_ptr()
        kernels.pack_weights(weight.data_ptr(), self.columns, depth, *pointers)
        self.matrix = c.Matrix(*pointers, self.bias.data_ptr(), self.columns, depth)

    def forward(self, x: Tensor) -> Tensor:
        x, rows = x.contiguous(), x.shape[0]
        out = torch.empty(rows, self.columns)
        _check(
            self.kernels.linear(
                addressof(self.matrix), x.data_ptr(), rows,
                out.data_ptr(), self.activation, torch.get_num_threads(),
            )
        )  # fmt: skip
        return out


class Int8OutputLayer(Int8Linear):
    def best(self, states: Tensor, count: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        states, banned, rows = states.contiguous(), banned.contiguous(), states.shape[0]
        log_probabilities = torch.empty(rows, count)
        tokens = torch.empty(rows, count, dtype=torch.int64)
        _check(
            self.kernels.best_tokens(
                addressof(self.matrix), states.data_ptr(), rows,
                banned.data_ptr(), banned.shape[1], count,
                log_probabilities.data_ptr(), tokens.data_ptr(), torch.get_num_threads(),
            )
        )  # fmt: skip
        return log_probabilities, tokens


class Int8FeedForward(nn.Module):
    """The activation happens inside the first product."""

    def __init__(self, reference: FeedForward, kernels: CDLL) -> None:
        super().__init__()
        self.expand = Int8Linear(reference.expand, kernels, reference.activation)
        self.gate = Int8Linear(reference.gate, kernels) if reference.gate else None
        self.contract = Int8Linear(reference.contract, kernels)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.expand.forward(x)
        if self.gate is not None:
            hidden *= self.gate.forward(x)
        return self.contract.forward(hidden)


class RowNorm(nn.Module):
    def __init__(self, reference: nn.LayerNorm | nn.RMSNorm, kernels: CDLL) -> None:
        super().__init__()
        self.kernels = kernels
        self.epsilon = reference.eps
        self.gain = reference.weight.float().clone()
        self.bias = reference.bias.float().clone() if isinstance(reference, nn.LayerNorm) else None

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous()
        out = torch.empty_like(x)
        self.kernels.norm(
            x.data_ptr(), *x.shape,
            self.gain.data_ptr(), None if self.bias is None else self.bias.data_ptr(), self.epsilon,
            out.data_ptr(), torch.get_num_threads(),
        )  # fmt: skip
        return out


class PagedAttention(ScaledDotProductAttention):
    """Keys and values are float16, which halves what a step reads."""

    def __init__(self, reference: ScaledDotProductAttention, kernels: CDLL) -> None:
        super().__init__(reference.heads, reference.head_width, reference.scale)
        self.kernels = kernels

    def forward(self, query: Tensor, memory: Tensor, view: View, bias: Tensor | None) -> Tensor:
        memory, out = memory.half().contiguous(), torch.empty(query.shape)
        pointers = c.View(
            view.slots.data_ptr(), view.group.data_ptr(), view.visible.data_ptr(),
            view.position.data_ptr(), view.slots.shape[1],
        )  # fmt: skip
        bias_pointer, reach = (None, 0) if bias is None else (bias.data_ptr(), bias.shape[1] // 2)
        _check(
            self.kernels.attention(
                query.data_ptr(), query.shape[0], query.stride(0), memory.data_ptr(),
                addressof(pointers), self.heads, self.head_width, self.scale, bias_pointer, reach,
                out.data_ptr(), torch.get_num_threads(),
            )
        )  # fmt: skip
        return out


class HalfEmbedding(nn.Module):
    """The largest table of a model, in half the memory."""

    def __init__(self, reference: nn.Embedding) -> None:
        super().__init__()
        self.table = reference.weight.to(torch.float16, copy=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table.index_select(0, tokens).float()


def int8_stand_in(module: nn.Module, kernels: CDLL) -> nn.Module | None:
    match module:
        case OutputLayer():
            return Int8OutputLayer(module, kernels)
        case nn.Linear():
            return Int8Linear(module, kernels)
        case FeedForward():
            return Int8FeedForward(module, kernels)
        case nn.LayerNorm() | nn.RMSNorm():
            return RowNorm(module, kernels)
        case ScaledDotProductAttention():
            return PagedAttention(module, kernels)
        case nn.Embedding():
            return HalfEmbedding(module)
    return None
