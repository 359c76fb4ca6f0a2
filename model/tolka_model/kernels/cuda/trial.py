"""Tries the kernels on this very device before they are trusted. That also compiles them."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tolka_model.kernels.cuda.modules import FusedCell, FusedOutputLayer, PagedAttention
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.positions import RelativePositionBias
from tolka_model.transformer.recurrence import Cell
from tolka_model.transformer.view import int32_tensor, make_view

_TOLERANCE = 0.02  # a few roundings to bfloat16


@torch.no_grad()
def try_kernels(half: nn.Module) -> None:
    """Raises unless the replacements for this encoder or decoder agree with its own modules."""
    like = next(half.parameters())
    modules = {type(module): module for module in half.modules()}  # every layer has the same shapes
    attention = modules[ScaledDotProductAttention]
    assert isinstance(attention, ScaledDotProductAttention)
    _try_attention(attention, None, like)
    if position_bias := modules.get(RelativePositionBias):
        _try_attention(attention, position_bias(), like)
    if Cell in modules:
        _try_cell(attention.heads * attention.head_width, like)
    if isinstance(output := modules.get(OutputLayer), OutputLayer):
        _try_output(output, like)


def _try_attention(reference: ScaledDotProductAttention, bias: Tensor | None, like: Tensor) -> None:
    width = reference.heads * reference.head_width
    query, memory = _noise(like, 3, width), _noise(like, 150, 2 * width)
    query *= 3 / (reference.scale * reference.head_width**0.5)  # so that a few keys stand out
    view = make_view([np.arange(149, 9, -1), np.arange(1, 4)], [1, 2], like.device)
    found = PagedAttention(reference)(query, memory, view, bias)
    _compare("attention", found, reference(query.float(), memory, view, bias))


def _try_cell(width: int, like: Tensor) -> None:
    candidate, forget = _noise(like, 2, 2, width)
    view = make_view([[4], [1, 2, 3]], [1, 1], like.device)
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
