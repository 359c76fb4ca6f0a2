"""Content controls (`sdt`). One may be *bound* to data, from which Word fills it in on opening."""

import re

from tolka.formats.syntax.xml_tree import Element

_KINDS_WITH_VALUES = ("checkbox", "citation", "date", "equation", "picture")
_END_TAG = re.compile(r"</(?:\w++:)?sdt\s*+>")
_PROSE_PROPERTY = re.compile(r":(?:title|subject|description|category|Abstract)\b")


def is_prose_binding(element: Element) -> bool:
    """Such as to the document's title."""
    return element.name == "dataBinding" and bool(_PROSE_PROPERTY.search(element.open))


def holds_value(properties: Element) -> bool:
    """Whether Word fills the control in by itself, as with a date or the author's name."""
    if properties.children("showingPlcHdr", "repeatingSection"):
        return False
    is_bound = any(not is_prose_binding(each) for each in properties.children("dataBinding"))
    return is_bound or bool(properties.children(*_KINDS_WITH_VALUES))


def end_of_control(properties: Element) -> int:
    """In the source. A control may hold a whole document, so it is not read as a tree."""
    end = _END_TAG.search(properties.source, properties.end)
    return end.end() if end else len(properties.source)


def may_hold_prose(properties: Element) -> bool:
    """Of a control with a value: whether that is free text, and no property such as the author."""
    bindings = properties.children("dataBinding")
    is_own_data = any("Properties" not in each.open for each in bindings)
    return is_own_data and not properties.children(*_KINDS_WITH_VALUES)
