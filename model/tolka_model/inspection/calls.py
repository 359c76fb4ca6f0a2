"""Watches a model through forward hooks, so that its own code knows nothing of being watched."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn


class Call(NamedTuple):
    inputs: tuple[Any, ...]
    output: Tensor


Calls = dict[nn.Module, Call]


@contextmanager
def recorded_calls(model: nn.Module) -> Iterator[Calls]:
    """The latest call of the model, and of each module in it."""
    calls: Calls = {}

    def record(module: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
        calls[module] = Call(inputs, output)

    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_hook(record))
        yield calls
