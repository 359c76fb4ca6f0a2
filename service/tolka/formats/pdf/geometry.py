"""Boxes and matrices, in points. As in PDF, y grows upwards."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = tuple[float, float, float, float, float, float]
Boxes = NDArray[np.float64]  # [boxes, 4]

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
# By the quarter turns, against the clock, of a text's direction: from upright to the page.
TURNS: Sequence[Matrix] = (IDENTITY, (0, 1, -1, 0, 0, 0), (-1, 0, 0, -1, 0, 0), (0, -1, 1, 0, 0, 0))


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def grown(self, x: float, y: float) -> "Box":
        return Box(self.left - x, self.bottom - y, self.right + x, self.top + y)

    def clipped(self, by: "Box") -> "Box":
        """It has a negative size if the two do not meet."""
        return Box(*map(max, self[:2], by[:2]), *map(min, self[2:], by[2:]))

    def transformed(self, m: Matrix) -> "Box":
        return around([apply(m, x, y) for x in self[::2] for y in self[1::2]])

    def upright(self, turn: int) -> "Box":
        return self.transformed(TURNS[-turn]) if turn else self


def multiply(m: Matrix, n: Matrix) -> Matrix:
    """First `m`, and then `n`."""
    a, b, c, d, e, f = m
    g, h, i, j, k, l = n  # noqa: E741
    return (
        a * g + b * i,
        a * h + b * j,
        c * g + d * i,
        c * h + d * j,
        e * g + f * i + k,
        e * h + f * j + l,
    )


def apply(m: Matrix, x: float, y: float) -> tuple[float, float]:
    return x * m[0] + y * m[2] + m[4], x * m[1] + y * m[3] + m[5]


def around(points: Sequence[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def union(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


def as_array(boxes: Iterable[Box]) -> Boxes:
    return np.array(list(boxes), np.float64).reshape(-1, 4)


def meeting(boxes: Boxes, box: Box) -> NDArray[np.bool_]:
    left, bottom, right, top = boxes.T
    return np.asarray(
        (left < box.right) & (right > box.left) & (bottom < box.top) & (top > box.bottom)
    )


def containing(boxes: Boxes, box: Box) -> NDArray[np.bool_]:
    return np.asarray((boxes[:, :2] <= box[:2]).all(1) & (boxes[:, 2:] >= box[2:]).all(1))


def within(boxes: Boxes, box: Box) -> NDArray[np.bool_]:
    return np.asarray((boxes[:, :2] >= box[:2]).all(1) & (boxes[:, 2:] <= box[2:]).all(1))


def numbers(*values: float) -> str:
    """As operands of a content stream, which has no exponents."""
    return " ".join(f"{value:.4f}".rstrip("0").rstrip(".") for value in values)
