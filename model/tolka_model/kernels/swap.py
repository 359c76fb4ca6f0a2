"""The one interface to kernels: a function that offers a faster module in place of a plain one.

A stand-in serves inference only. It takes the same arguments, and may overwrite its input.
"""

from collections.abc import Callable

from torch import nn

StandIn = Callable[[nn.Module], nn.Module | None]


def swap_modules(parent: nn.Module, stand_in: StandIn) -> None:
    for name, child in list(parent.named_children()):
        if (faster := stand_in(child)) is None:
            swap_modules(child, stand_in)
        else:
            setattr(parent, name, faster)
