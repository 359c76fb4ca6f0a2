"""Links as arrays. A sentence has about 70 and a long document a million: too many for objects."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from tolka.results import Link, Span

Triple = tuple[Span, Span, float]  # the fields of a `Link`


class PackedLinks(Sequence[Link]):
    """In the order of their targets."""

    __slots__ = ("sources", "targets", "weights")

    def __init__(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike) -> None:
        self.sources = np.asarray(sources, np.int32).reshape(-1, 2)
        self.targets = np.asarray(targets, np.int32).reshape(-1, 2)
        self.weights = np.asarray(weights, np.float64)

    @staticmethod
    def of(links: Sequence[Link]) -> "PackedLinks":
        if isinstance(links, PackedLinks):
            return links
        return PackedLinks(
            [k.source for k in links], [k.target for k in links], [k.weight for k in links]
        )

    @staticmethod
    def join(parts: Iterable[tuple[Sequence[Link], int]]) -> "PackedLinks":
        """Each part comes with the offset at which its text starts."""
        packed = [(PackedLinks.of(links), offset) for links, offset in parts]
        return PackedLinks(
            np.concatenate([links.sources for links, _ in packed]),
            np.concatenate([links.targets + offset for links, offset in packed]),
            np.concatenate([links.weights for links, _ in packed]),
        )

    def cut(self, start: int, end: int) -> "PackedLinks":
        """Those whose targets lie wholly in this span, with offsets from its start."""
        first, last = self.targets[:, 0].searchsorted(np.array([start, end], np.int32))
        inside = first + (self.targets[first:last, 1] <= end).nonzero()[0]
        return PackedLinks(self.sources[inside], self.targets[inside] - start, self.weights[inside])

    def moved(self, offsets: Sequence[int]) -> "PackedLinks":
        """`offsets` has the new place of each offset of the targets' text."""
        return PackedLinks(self.sources, np.take(offsets, self.targets), self.weights)

    def triples(self) -> Iterator[Triple]:
        sources, targets = (
            zip(*spans.T.tolist(), strict=True) for spans in (self.sources, self.targets)
        )
        return zip(sources, targets, self.weights.tolist(), strict=True)

    def __len__(self) -> int:
        return len(self.weights)

    def __iter__(self) -> Iterator[Link]:
        return starmap(Link, self.triples())

    @overload
    def __getitem__(self, index: int) -> Link: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Link]: ...
    def __getitem__(self, index: int | slice) -> Link | Sequence[Link]:
        rows = index if isinstance(index, slice) else [index]
        chosen = PackedLinks(self.sources[rows], self.targets[rows], self.weights[rows])
        return chosen if isinstance(index, slice) else next(iter(chosen))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))
