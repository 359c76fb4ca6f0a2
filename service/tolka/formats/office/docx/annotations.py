"""Word's annotations: bookmarks, the ranges of comments, and tracked changes. Each has an id.

Moving and cutting runs can break two of their rules, which are restored in the finished part.
"""

import re
from itertools import count

from tolka.formats.template import Edit, fill, splice_all

EDGE = re.compile(r"(bookmark|perm|\w+Range)(Start|End)")

_EDGE_TAG = re.compile(rf"""<\w+:{EDGE.pattern}\s(?=[^<>]*?:id=["']([^"']*))[^<>]*/>""")
_FORMAT_CHANGE = re.compile(r"""(<\w+:rPrChange\s[^<>]*?:id=["'])([^"']*)""")
_FIRST_NEW_ID = 1_000_000  # beyond those of other parts, as Word counts from 0
_ID = re.compile(r""":id=["']([0-9]{1,10})["']""")


def with_starts_first(xml: str) -> str:
    """A start inside a link or a field moves with that, perhaps past its end. Then they swap."""
    first: dict[tuple[str, str], re.Match[str]] = {}  # by kind and id
    edits: list[Edit] = []
    for tag in _EDGE_TAG.finditer(xml):
        earlier = first.setdefault((tag[1], tag[3]), tag)
        if (earlier[2], tag[2]) == ("End", "Start"):
            edits += (*earlier.span(), tag[0]), (*tag.span(), earlier[0])
            first[tag[1], tag[3]] = tag
    return fill(splice_all(xml, edits), ())


def with_unique_ids(xml: str) -> str:
    """A tracked change of formatting is repeated in each piece of a run that was cut."""
    if "rPrChange" not in xml:
        return xml
    taken, seen = set(_ID.findall(xml)), set()
    unused = (id for id in map(str, count(_FIRST_NEW_ID)) if id not in taken)

    def renumbered(change: re.Match[str]) -> str:
        id = next(unused) if change[2] in seen else change[2]
        seen.add(id)
        return change[1] + id

    return _FORMAT_CHANGE.sub(renumbered, xml)
