"""Tries the kernels on this very device before they are trusted. That also compiles them."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tolka_model.kernels.cuda.modules import (
    FEW_QUERIES,
    FusedCell,
    FusedNorm,
    FusedOutputLayer,
    PagedAttention,
    Sum,
)
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.positions import RelativePositionBias
from tolka_model.transformer.recurrence import Cell
from tolka_model.transformer.view import int32_tensor, make_view, packed_slots

_TOLERANCE = 0.02  # a few roundings to bfloat16


@torch.no_grad()
def try_kernels(half: nn.Module) -> None:
    """Raises unless the replacements for this encoder or decoder agree with its own modules."""
    like = next(half.parameters())
    modules = {type(module): module for module in half.modules()}  # every layer has the same shapes
    attention = modules[ScaledDotProductAttention]
    assert isinstance(attention, ScaledDotProductAttention)
    position_bias = modules.get(RelativePositionBias)
    bias = position_bias() if position_bias else None
    _try_norm(modules.get(nn.LayerNorm) or modules[nn.RMSNorm], like)
    _try_attention(attention, bias, like, [1, 20])
    if not isinstance(output := modules.get(OutputLayer), OutputLayer):
        _try_attention(attention, bias, like, [1, 1])  # sentences of one token
        _try_attention(attention, bias, like, [1] * (FEW_QUERIES + 1))
        return

    _try_attention(attention, None, like, [1, 20])
    for step in ([1, 1], [1] * (FEW_QUERIES + 1)):
        _try_attention(attention, None, like, step)
        if Cell not in modules:
            _try_attention(attention, bias, like, step, stores=True)
    if Cell in modules:
        _try_cell(attention.heads * attention.head_width, like)
    _try_output(output, like)


def _try_attention(
    reference: ScaledDotProductAttention,
    bias: Tensor | None,
    like: Tensor,
    group_sizes: list[int],
    stores: bool = False,
) -> None:
    """The first group has 140 keys, and each other has 3 of its own."""
    width, groups = reference.heads * reference.head_width, len(group_sizes)
    query, new = _noise(like, sum(group_sizes), 3 * width).split_with_sizes([width, 2 * width], 1)
    query *= 3 / (reference.scale * reference.head_width**0.5)  # so that a few keys stand out
    slots = packed_slots([140] + [3] * (groups - 1))
    view = make_view([own[::-1] for own in slots], group_sizes, like.device)
    memory, new_slots = _noise(like, 140 + 3 * groups, 2 * width), None
    expected_memory = memory.clone()
    if stores:
        new_slots = view.slots[:, 1].long()
        expected_memory[new_slots] = new
    found = PagedAttention(reference)(query, memory, view, bias, new_slots)
    _compare("attention", found, reference(query.float(), expected_memory, view, bias))
    _compare("attention", memory, expected_memory.float())


def _try_norm(reference: nn.Module, like: Tensor) -> None:
    assert isinstance(reference, nn.LayerNorm | nn.RMSNorm)
    fused, exact = FusedNorm(reference), deepcopy(reference).float()
    x, update = _noise(like, 2, 3, *reference.normalized_shape)
    _compare("norm", fused(x), exact(x.float()))
    total = x.float() + update
    _compare("norm", fused(Sum(x, update)), exact(total))
    _compare("norm", x, total)


def _try_cell(width: int, like: Tensor) -> None:
    candidate, forget = _noise(like, 2, 2, width)
    view = make_view([np.array([4]), np.arange(1, 4)], [1, 1], like.device)
    view = replace(view, position=view.visible - 1)
    new_slots = int32_tensor([4, 3], like.device).long()
    cache, expected_cache = _noise(like, 5, 2 * width), _noise(like, 5, 2 * width)
    found = FusedCell()(candidate, forget, view, cache, new_slots)
    _compare("cell", found, Cell()(candidate.float(), forget, view, expected_cache, new_slots))
    _compare("cell", cache, expected_cache.float())


def _try_output(reference: OutputLayer, like: Tensor) -> None:
    states = _noise(like, 2, reference.in_features) / reference.in_features**0.5
    exact = deepcopy(reference).float()
    logits = exact(states.float())
    banned = int32_tensor([[int(logits[0].argmax())], [-1]], like.device)
    scores, tokens = FusedOutputLayer(reference).best(states, 2, banned)
    _compare("token choice", scores, exact.best(states.float(), 2, banned)[0])
    # Tokens may swap in a near tie, so each is held to its own score.
    shifts = logits.cpu().gather(1, tokens.cpu()) - scores.cpu()
    _compare("token choice", shifts[:, 0] - shifts[:, 1], torch.zeros(2))


def _noise(like: Tensor, *shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(like)


def _compare(kernel: str, found: Tensor, expected: Tensor) -> None:
    if not torch.allclose(found.float(), expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise ArithmeticError(f"the {kernel} kernel disagrees with the reference")
