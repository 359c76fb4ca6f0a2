"""The one interface to kernels: a function that offers a faster module in place of a plain one.

A stand-in serves inference only. It takes the same arguments, and may overwrite its input.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from torch import nn

StandIn = Callable[[nn.Module], nn.Module | None]
Module = TypeVar("Module", bound=nn.Module)


def swap_modules(module: Module, stand_in: StandIn) -> Module:
    """The module's stand-in, or else the module itself with its parts swapped."""
    if (faster := stand_in(module)) is not None:
        return cast(Module, faster)
    for name, child in list(module.named_children()):
        setattr(module, name, swap_modules(child, stand_in))
    return module
