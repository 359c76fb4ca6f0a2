"""The direction and alignment of a DrawingML paragraph.

There `l` and `r` are sides of the page, whatever the direction. In Word they turn with it.
"""

from collections.abc import Iterator, Sequence

from tolka.formats.office.language import is_written_from_right
from tolka.formats.office.xml_parts import descendants
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit
from tolka.text.words import has_letters

# For each level of a list, such as `lvl1pPr`, its `algn` and `rtl`. Either may be empty.
ListStyle = dict[str, tuple[str, str]]

SHAPE_DEFAULTS: ListStyle = {"defPPr": ("l", "0")}  # charts and diagrams have others

_MIRRORED = {"l": "r", "r": "l"}
_TRUE = ("1", "true")


def list_style(element: Element | None) -> ListStyle:
    levels = element.children() if element else ()
    return {each.name: (each.get("algn"), each.get("rtl")) for each in levels}


def direction_edits(
    paragraph: Element, styles: Sequence[ListStyle], to_right_to_left: bool
) -> Iterator[Edit]:
    """`styles` are those that the paragraph inherits from, the nearest first."""
    runs = paragraph.children("r")
    if not runs:
        return
    properties = paragraph.child("pPr")
    old = new = properties.open if properties else f"<{paragraph.prefix}pPr/>"
    text = "".join(each.text for run in runs for each in descendants(run, "t"))
    levels = _levels(properties, styles)

    # A side is chosen for the direction that holds where it is stated, as on the master.
    stated = next((index for index, (side, _) in enumerate(levels) if side), 0)
    side, was_right_to_left = levels[stated][0], _is_right_to_left(levels[stated:])
    if side == "r" and is_written_from_right(text):  # many writers set only the side
        was_right_to_left = True
    if side in _MIRRORED and was_right_to_left != to_right_to_left:
        new = with_attribute(new, "algn", _MIRRORED[side])

    if to_right_to_left and has_letters(text):  # or -5 would be shown as 5-
        new = with_attribute(new, "rtl", "1")
    elif not to_right_to_left and _is_right_to_left(levels):
        new = with_attribute(new, "rtl", "0")
    if new != old:
        start = paragraph.inner_span[0]
        yield *(properties.open_span if properties else (start, start)), new


def _levels(properties: Element | None, styles: Sequence[ListStyle]) -> list[tuple[str, str]]:
    own = (properties.get("algn"), properties.get("rtl")) if properties else ("", "")
    depth = properties.get("lvl") if properties else ""
    names = f"lvl{int(depth) + 1 if len(depth) == 1 and depth.isdecimal() else 1}pPr", "defPPr"
    return [own, *(style[name] for style in styles for name in names if name in style)]


def _is_right_to_left(levels: Sequence[tuple[str, str]]) -> bool:
    return next((rtl for _, rtl in levels if rtl), "") in _TRUE
