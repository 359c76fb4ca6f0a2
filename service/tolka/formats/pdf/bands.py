"""Finds the boxes at a height, so that a large table is not searched whole for each cell."""

import numpy as np
from numpy.typing import NDArray

from tolka.formats.pdf.geometry import Box, Boxes, meeting

_HEIGHT = 24  # points


def bands_of(box: Box) -> range:
    return range(int(box.bottom // _HEIGHT), int(box.top // _HEIGHT) + 1)


class Bands:
    def __init__(self, boxes: Boxes) -> None:
        self.boxes = boxes
        self._found: dict[range, NDArray[np.intp]] = {}

    def around(self, box: Box) -> NDArray[np.intp]:
        """The numbers of all boxes at its height, and of some just above and below."""
        if (bands := bands_of(box)) not in self._found:
            bottom, top = bands.start * _HEIGHT, bands.stop * _HEIGHT
            is_level = (self.boxes[:, 1] <= top) & (self.boxes[:, 3] >= bottom)
            self._found[bands] = np.flatnonzero(is_level)
        return self._found[bands]

    def near(self, box: Box) -> Boxes:
        return self.boxes[self.around(box)]

    def meeting(self, box: Box) -> Boxes:
        near = self.near(box)
        return near[meeting(near, box)] if len(near) else near
