"""Marian's binary format, in which Firefox's weights come. All numbers are little-endian.

u64 version, u64 count
for each item: u64 length of its name, u64 type, u64 rank, u64 length of its data
the names, each closed by NUL, and then the shapes, in int32
u64 length of a filler, the filler, and then the items' data
"""

import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolka_model.errors import ModelError

VERSION = 1
TEXT, FLOAT32, INTGEMM8 = 0x0101, 0x0404, 0x4101
_ALIGNMENT = 256


class Item(NamedTuple):
    """A matrix has the shape [inputs, outputs], and a table [tokens, width]."""

    type: int
    shape: tuple[int, ...]
    data: memoryview  # in INTGEMM8, the bytes and then a float32 that they were multiplied by

    @property
    def multiplier(self) -> float:
        return float(struct.unpack_from("<f", self.data, math.prod(self.shape))[0])


def read_items(path: Path) -> dict[str, Item]:
    """Their data is mapped, and not read."""
    damaged = f"Cannot read {path}: it is cut short or damaged. Delete it and fetch it again."
    if not path.stat().st_size:
        raise ModelError(damaged)
    rest = np.memmap(path, mode="r").data

    def take(length: int) -> memoryview:
        nonlocal rest
        if length > len(rest):
            raise ModelError(damaged)
        taken, rest = rest[:length], rest[length:]
        return taken

    version, count = struct.unpack("<2Q", take(16))
    if version != VERSION:
        raise ModelError(f"Cannot read {path}: it is not version {VERSION} of Marian's format.")
    headers = list(struct.iter_unpack("<4Q", take(32 * count)))
    names = [bytes(take(length)[:-1]).decode() for length, *_ in headers]
    shapes = [tuple(np.frombuffer(take(4 * rank), "<u4").tolist()) for *_, rank, _ in headers]
    take(*struct.unpack("<Q", take(8)))

    items = {}
    for name, shape, (_, kind, _, length) in zip(names, shapes, headers, strict=True):
        if kind not in (TEXT, FLOAT32, INTGEMM8):
            raise ModelError(
                f"Cannot read {path}: {name} has the type {kind:#06x}. Known: float32, intgemm8."
            )
        needed = math.prod(shape) * (4 if kind == FLOAT32 else 1) + (4 if kind == INTGEMM8 else 0)
        if name in items or length < needed:
            raise ModelError(damaged)
        items[name] = Item(kind, shape, take(length)[:needed])
    return items


def to_weight(name: str, item: Item) -> NDArray[np.float32]:
    """As torch has it: a vector, a table, or a matrix of [outputs, inputs]."""
    if item.type == FLOAT32:
        values = np.frombuffer(item.data, "<f4").reshape(item.shape)
        weight = (values if _is_table(name) else values.T).copy()
    else:  # a matrix is stored transposed, under the shape that it had before
        values = np.frombuffer(item.data[:-4], np.int8) / np.float32(item.multiplier)
        weight = values.reshape(item.shape if _is_table(name) else item.shape[::-1])
    return weight.ravel() if item.shape[0] == 1 else weight


def from_weight(name: str, weight: NDArray[np.float32]) -> Item:
    """The inverse of `to_weight`, in float32."""
    values = np.atleast_2d(weight if _is_table(name) else weight.T)
    return Item(FLOAT32, values.shape, memoryview(values.astype("<f4").tobytes()))


def write_items(path: Path, items: Mapping[str, Item]) -> None:
    names = [f"{name}\0".encode() for name in items]
    head = struct.pack("<2Q", VERSION, len(items))
    for name, item in zip(names, items.values(), strict=True):
        length = len(item.data) + len(_padding(len(item.data)))
        head += struct.pack("<4Q", len(name), item.type, len(item.shape), length)
    head += b"".join(names) + b"".join(np.array(i.shape, "<u4").tobytes() for i in items.values())
    filler = _padding(len(head) + 8)
    with path.open("wb") as file:
        file.write(head + struct.pack("<Q", len(filler)) + filler)
        for item in items.values():
            file.writelines([item.data, _padding(len(item.data))])


def _padding(length: int) -> bytes:
    return bytes(-length % _ALIGNMENT)


def _is_table(name: str) -> bool:
    return name.endswith("Wemb")
