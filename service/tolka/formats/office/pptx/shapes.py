"""Where a slide's shapes are, and how much room there is around them. Lengths are in points."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tolka.formats.office.pptx.inheritance import Inheritance
from tolka.formats.office.pptx.properties import children, is_set, number, points, stated
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element

_FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")
# The share of a shape's width and height that its text may take, with the usual adjustments.
_TEXT_AREAS = {
    **dict.fromkeys(("ellipse", "flowChartConnector", "wedgeEllipseCallout"), (0.707, 0.707)),
    **dict.fromkeys(("diamond", "flowChartDecision", "triangle"), (0.5, 0.5)),
    **dict.fromkeys(("cloud", "cloudCallout", "hexagon", "pentagon"), (0.65, 0.65)),
    **dict.fromkeys(("octagon", "parallelogram", "trapezoid"), (0.7, 0.7)),
    **dict.fromkeys(("leftArrow", "rightArrow", "leftRightArrow"), (0.8, 0.5)),
    **dict.fromkeys(("upArrow", "downArrow", "upDownArrow"), (0.5, 0.8)),
    "flowChartTerminator": (0.9, 0.707),
}
# What corners and points take of the width, as a share of the shorter side.
_CORNERS = {"roundRect": 0.1, "wedgeRoundRectCallout": 0.1, "homePlate": 0.25, "chevron": 1.0}
_LEAST_OVERLAP = 0.2  # of a text's breadth, for a shape to be in its way


class Extent(NamedTuple):
    """On one axis."""

    start: float
    length: float

    @property
    def end(self) -> float:
        return self.start + self.length

    def part(self, length: float, side: float) -> "Extent":
        """`side` is 0 at the start, 0.5 in the middle and 1 at the end."""
        return Extent(self.start + (self.length - length) * side, length)

    def inset(self, before: float, after: float) -> "Extent":
        return Extent(self.start + before, self.length - before - after)

    def overlap(self, other: "Extent") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


Box = tuple[Extent, Extent]  # across and down


class Shape(NamedTuple):
    element: Element
    chain: list[Element]  # itself, and the placeholders that it inherits from
    box: Box
    is_turned: bool  # so `box` gives its size, and not its place

    @property
    def is_drawn(self) -> bool:
        """It has a fill or an outline."""
        own = children(self.chain, "spPr")
        style = children(self.chain, "style")
        for properties, reference in (own, "fillRef"), (children(own, "ln"), "lnRef"):
            fills = children(properties, *_FILLS)
            if fills[0].name != "noFill" if fills else number(children(style, reference), "idx"):
                return True
        return self.element.name != "sp"

    def text_area(self) -> Box:
        """Before the insets. A diagram states it."""
        if own := self.element.child("txXfrm"):
            return _box(own)
        x, y = self.box
        preset = stated(children(children(self.chain, "spPr"), "prstGeom"), "prst")
        across, down = _TEXT_AREAS.get(preset, (1, 1))
        corners = _CORNERS.get(preset, 0) * min(x.length / 2, y.length)
        return x.part(x.length * across - corners, 0.5), y.part(y.length * down, 0.5)


class _Group(NamedTuple):
    outer: Box = Extent(0, 1), Extent(0, 1)
    inner: Box = Extent(0, 1), Extent(0, 1)  # the same box, in its members' coordinates
    is_turned: bool = False

    def place(self, transform: Element) -> tuple[Box, bool]:
        placed = []
        for own, outer, inner in zip(_box(transform), self.outer, self.inner, strict=True):
            scale = outer.length / inner.length if inner.length else 1
            placed.append(
                Extent(outer.start + (own.start - inner.start) * scale, own.length * scale)
            )
        return (placed[0], placed[1]), self.is_turned or bool(number([transform], "rot"))


def read_shapes(part: XmlPart, inheritance: Inheritance) -> Iterator[Shape]:
    """Those that are shown and have a place."""
    groups = [_Group()]
    for each in part.find("sp", "pic", "graphicFrame", "grpSpPr", tags=("grpSp",), ends=True):
        if not each.name:
            groups.pop()
        elif each.name == "grpSp":
            groups += groups[-1:] * (not each.open.endswith("/>"))
        elif each.name == "grpSpPr":
            if len(groups) > 1 and (transform := each.child("xfrm")):
                box, is_turned = groups[-2].place(transform)
                is_turned |= is_set([transform], "flipH") or is_set([transform], "flipV")
                groups[-1] = _Group(box, _box(transform, "chOff", "chExt"), is_turned)
        elif not is_set(descendants(each, "cNvPr"), "hidden"):
            chain = [each, *inheritance.placeholders(part, each)]
            for transform in children([each, *children(chain, "spPr")], "xfrm")[:1]:
                yield Shape(each, chain, *groups[-1].place(transform))


def free_length(text: Box, axis: int, side: float, bounds: Extent, others: Sequence[Box]) -> float:
    """How long text that is held at `side` may get on an axis, within `bounds`.

    It may not reach another shape, nor leave one that it lies on.
    """
    along, across = text[axis], text[1 - axis]
    start, end, middle = bounds.start, bounds.end, along.start + along.length / 2
    for other in others:
        if other[1 - axis].overlap(across) <= _LEAST_OVERLAP * across.length:
            continue
        extent = other[axis]
        if extent.start > middle:
            end = min(end, extent.start)
        elif extent.end < middle:
            start = max(start, extent.end)
        elif extent.start <= along.start and along.end <= extent.end:
            start, end = max(start, extent.start), min(end, extent.end)
    sides = (along.start - start, side), (end - along.end, 1 - side)
    return along.length + max(min(free / share for free, share in sides if share), 0)


def _box(transform: Element, offset: str = "off", extent: str = "ext") -> Box:
    at, size = transform.children(offset), transform.children(extent)
    return Extent(points(at, "x"), points(size, "cx")), Extent(points(at, "y"), points(size, "cy"))
