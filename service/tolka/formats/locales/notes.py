"""The comment that a string file has for the translator of one string."""

import re

XCODE_FILLER = "No comment provided by engineer."
_REACH = 2000  # characters to look back
_XML_COMMENT = re.compile(r"[\r\n][ \t]*+<!--((?:(?!--).)*+)-->[ \t]*+(?:\r\n?|\n)?[ \t]*+\Z", re.S)


def in_lines_above(source: str, offset: int, signs: str = "#") -> str:
    """Of the lines that start with one of `signs`, directly above a key that begins its line."""
    lines = re.split(r"\r\n?|\n", source[max(0, offset - _REACH) : offset])
    if lines[-1].strip():
        return ""
    found: list[str] = []
    for line in map(str.strip, reversed(lines[offset > _REACH : -1])):
        if not line.startswith(tuple(signs)):
            break
        found.append(line.lstrip(signs).strip())
    return "\n".join(reversed(found)).strip()


def in_xml_above(source: str, offset: int) -> str:
    """A comment after another element on its line is about that element."""
    start = source.rfind("<!--", max(0, offset - _REACH), offset)
    line = max(source.rfind("\n", max(0, start - _REACH), max(0, start)), 0)
    match = _XML_COMMENT.match(source, line, offset) if start >= 0 else None
    return " ".join(match[1].split()) if match else ""
