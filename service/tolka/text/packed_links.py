"""Links as plain numbers. A long document has a million, and as objects they fill its memory."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from tolka.results import Link


class PackedLinks(Sequence[Link]):
    """24 bytes for each link, where a `Link` with its spans takes about 300."""

    __slots__ = ("_offsets", "_weights")

    def __init__(self, links: Iterable[Link]) -> None:
        self._offsets, self._weights = array("i"), array("d")  # four offsets for each weight
        for link in links:
            self._offsets.extend((*link.source, *link.target))
            self._weights.append(link.weight)

    def __len__(self) -> int:
        return len(self._weights)

    def __iter__(self) -> Iterator[Link]:
        return map(self._link, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Link: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Link]: ...
    def __getitem__(self, index: int | slice) -> Link | Sequence[Link]:
        chosen = range(len(self))[index]
        return self._link(chosen) if isinstance(chosen, int) else tuple(map(self._link, chosen))

    def _link(self, index: int) -> Link:
        start, end, to, to_end = self._offsets[4 * index : 4 * index + 4]
        return Link((start, end), (to, to_end), self._weights[index])
