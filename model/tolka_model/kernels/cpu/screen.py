"""A screen: a low-rank copy of the output layer, which picks the tokens worth scoring in full.

The plain SVD of the weights would not do, since a decoder's states use few of the directions that
they could. So the screen is the best fit to the logits of states that the model really produces.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tolka_model.transformer.layers import OutputLayer

CANDIDATES = 256
_TOKENS_AT_ONCE = 4096  # bounds the memory for a float64 copy


class Screen(NamedTuple):
    """logits ≈ (x projectionᵀ + projection_bias) weightsᵀ + bias + x · mean_weights"""

    projection: Tensor  # [rank, width]
    projection_bias: Tensor  # [rank]
    weights: Tensor  # [tokens, rank]
    bias: Tensor  # [tokens]
    mean_weights: Tensor  # [width] what all tokens share, which would waste int8's range


def screen_rank(width: int) -> int:
    return width * 3 // 8


def fit_screen(layer: OutputLayer, states: Tensor) -> Screen:
    """It is computed in float64 and rounded to float16, so threads leave no trace in it."""
    tokens, width = layer.weight.shape
    rank = screen_rank(width)
    parts = torch.split(layer.weight, _TOKENS_AT_ONCE)
    mean_weights = (torch.stack([part.double().sum(0) for part in parts]).sum(0) / tokens).half()
    mean_state = states.double().mean(0)

    # In these coordinates, a state's length is the root mean square of its logits.
    gram = torch.zeros(width, width, dtype=torch.float64)
    for part in parts:
        centred = part.double() - mean_weights
        gram.addmm_(centred.T, centred, alpha=1 / tokens)
    root = torch.linalg.cholesky(gram + 1e-6 * gram.diagonal().mean() * torch.eye(width))
    whitened = (states.double() - mean_state) @ root

    # Their principal axes, the strongest last. Each is scaled so that the two int8 factors share
    # its strength, and turned so that its sign is not LAPACK's choice.
    variances, axes = torch.linalg.eigh(whitened.T @ whitened / len(states))
    deviations = variances.clamp(min=1e-12).sqrt()
    axes = axes * axes.sum(0).sign()
    projection = (root @ axes / deviations.sqrt())[:, -rank:].T
    loadings = torch.linalg.solve_triangular(root.T, axes, upper=True) * deviations

    weights, biases = [], []
    for part in parts:
        centred = part.double() - mean_weights
        loads = centred @ loadings  # what one deviation along each axis adds to each logit
        weights.append((loads / deviations.sqrt())[:, -rank:].half())
        # An error of variance v raises the mean of e^logit by e^(v / 2).
        biases.append(centred @ mean_state + loads[:, :-rank].square().sum(1) / 2)
    bias = torch.cat(biases) + (0 if layer.bias is None else layer.bias)
    factors = projection, -projection @ mean_state, torch.cat(weights), bias, mean_weights
    return Screen(*(factor.half().contiguous() for factor in factors))
