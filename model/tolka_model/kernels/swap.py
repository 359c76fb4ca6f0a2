"""The one interface to kernels: a function that offers a faster module in place of a plain one.

A replacement serves inference only. It takes the same arguments, and may overwrite its input.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from torch import nn

Replacer = Callable[[nn.Module], nn.Module | None]
Module = TypeVar("Module", bound=nn.Module)


def swap_modules(module: Module, replacer: Replacer) -> Module:
    """The module's replacement, or else the module itself with its parts swapped."""
    if (faster := replacer(module)) is not None:
        return cast(Module, faster)
    for name, child in list(module.named_children()):
        setattr(module, name, swap_modules(child, replacer))
    return module
