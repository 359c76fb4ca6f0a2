"""Packed weights in a form that holds no address, so that any process can map them.

In an image's structures, a `c_void_p` is an offset into its data, and a `POINTER` is the number of
another array of structures, counted from 1. Zero is null. Fields are found by their types, so a
new one needs no change here.
"""

import mmap
from contextlib import suppress
from ctypes import POINTER, Array, Structure, _Pointer, c_void_p, cast, sizeof
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

ALIGNMENT = 64

Root = TypeVar("Root", bound=Structure)


@dataclass(frozen=True)
class Image:
    data: NDArray[np.uint8]
    structures: list[bytes]  # arrays of C structures; the last is the root

    def root(self, kind: type[Root]) -> Root:
        """With real addresses, which are valid for as long as this image lives."""
        root: Root = self._array(kind, len(self.structures))[0]
        return root

    def _array(self, kind: Any, number: int) -> Any:
        raw = self.structures[number - 1]
        array = (kind * (len(raw) // sizeof(kind))).from_buffer_copy(raw)
        return self._with_addresses(type(array), array, self.data.ctypes.data)

    def _with_addresses(self, kind: Any, value: Any, base: int) -> Any:
        if kind is c_void_p and value:
            if not 0 < value < len(self.data):
                raise ValueError("A pointer lies outside the packed weights.")
            return base + value
        if issubclass(kind, _Pointer) and value:
            return self._array(kind._type_, cast(value, c_void_p).value or 0)
        if issubclass(kind, Structure):
            for name, part, *_ in kind._fields_:
                setattr(value, name, self._with_addresses(part, getattr(value, name), base))
        elif issubclass(kind, Array):
            for index, item in enumerate(value):
                value[index] = self._with_addresses(kind._type_, item, base)
        return value


class ImageBuilder:
    def __init__(self) -> None:
        self._tensors: dict[int, Tensor] = {}  # by offset
        self._size = ALIGNMENT
        self._structures: list[bytes] = []

    def add_tensor(self, tensor: Tensor) -> int:
        """The value for a `c_void_p`. Tensors lie in order, so a step reads front to back."""
        offset = self._size
        self._tensors[offset] = tensor
        self._size += -(-tensor.nbytes // ALIGNMENT) * ALIGNMENT
        return offset

    def add_structures(self, structures: list[Root]) -> Any:
        """The value for a `POINTER` to them."""
        self._structures.append(b"".join(map(bytes, structures)))
        return cast(len(self._structures), POINTER(type(structures[0])))

    def finish(self, root: Structure) -> Image:
        data = huge_pages(self._size)
        for offset, tensor in self._tensors.items():
            place = data[offset : offset + tensor.nbytes]
            place.view(tensor.dtype).view(tensor.shape).copy_(tensor.detach())
        return Image(data.numpy(), [*self._structures, bytes(root)])


def huge_pages(size: int) -> Tensor:
    """Private memory, which goes back to the system when the tensor is dropped."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # only a hint, and only on Linux
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.uint8)
