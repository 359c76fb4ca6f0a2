"""Finds the feed-forward layers whose hidden units are mostly zero, by running the model."""

from collections.abc import Callable
from contextlib import ExitStack
from ctypes import CDLL
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from tolka_model.transformer.layers import FeedForward
from tolka_model.transformer.model import Transformer

SENTENCES, LENGTH = 2, 24


def sparse_layers(kernels: CDLL, model: Transformer) -> set[nn.Module]:
    """Those for which the sparse product is the faster.

    The two products round differently, so the choice is the model's, and never a batch's.
    """
    limit = kernels.sparse_percent() / 100
    return {layer for layer, share in measure_activity(model).items() if share <= limit}


@torch.inference_mode()
def measure_activity(model: Transformer) -> dict[nn.Module, float]:
    """For each feed-forward layer, the share of its hidden units that seeded tokens make active.

    A layer with a negative unit counts as wholly active, since the sparse product takes none.
    """
    spec = model.spec
    activity: dict[nn.Module, float] = {}
    owners = {each.contract: each for each in model.modules() if isinstance(each, FeedForward)}

    def record(contract: nn.Linear, inputs: tuple[Tensor]) -> None:
        (hidden,) = inputs
        share = int(hidden.count_nonzero()) / hidden.numel()
        activity[owners[contract]] = share if hidden.min() >= 0 else 1.0

    # Vocabularies begin with their commonest tokens.
    places = np.random.RandomState(0).rand(2, SENTENCES, min(LENGTH, spec.max_positions)) ** 3
    sources, targets = (
        list(torch.from_numpy(size * own).long())
        for size, own in zip((spec.vocab_size, spec.output_size), places, strict=True)
    )
    with ExitStack() as hooks, _InFloat32():
        for contract in owners:
            hooks.enter_context(contract.register_forward_pre_hook(record))
        model(sources, targets)
    return activity


class _InFloat32(TorchFunctionMode):
    """Widens 16-bit weights one at a time, since T5's activations overflow in float16."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        def widen(value: Any) -> Any:
            is_float = isinstance(value, Tensor) and value.is_floating_point()
            return value.float() if is_float else value

        named = {name: widen(value) for name, value in (kwargs or {}).items()}
        return function(*map(widen, args), **named)
