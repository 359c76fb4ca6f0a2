"""A file and its translation: text files are paired by line, and locale files by key."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from tolka.formats import extensions_of, read
from tolka.formats.encoding import decode
from tolka.memory.reading.catalogues import read_units
from tolka.memory.reading.parallel_text import UNPAIRED, UNTRANSLATED, ParallelText, bad_data

# Some projects put keys in `msgid`, and have a catalogue for the source language too.
_GETTEXT = (".mo", ".po")
KEYED = (*extensions_of("keyed"), *_GETTEXT)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Their lines are no texts, so pairing them by line would give nonsense.
_MARKUP = {".docx", ".html", ".resx", ".xcstrings", ".xlsx"}
_COPY_WORDS = 3  # from here on, a text that equals its source is taken to be a tool's fallback


@dataclass(frozen=True)
class Side:
    name: PurePath
    texts: list[str] | dict[str, str]  # lines, or strings by key


def _strings(content: bytes, name: PurePath) -> dict[str, str]:
    if name.suffix.lower() in _GETTEXT:
        units = [unit for unit in read_units(content, name) if unit.state != "header"]
        return {u.place or "": "" if u.state == "fuzzy" else u.target or "" for u in units}
    units = [unit for unit in read(content, name.name).units if unit.key and unit.target is None]
    if not units and name.suffix.lower() == ".xml":
        raise bad_data("An XML file can be paired only if it holds Android's strings.")
    return {unit.place or "": unit.source for unit in units if not _SURROGATE.search(unit.source)}


def read_side(content: bytes, name: PurePath) -> Side:
    suffix = name.suffix.lower()
    if suffix in KEYED:
        return Side(name, _strings(content, name))
    if suffix in _MARKUP:
        raise bad_data(f"Only plain text and {', '.join(KEYED)} files can be paired.")
    # Not `splitlines`: a corpus may have U+2028 or a form feed inside a line.
    text = decode(content)[0]
    return Side(name, [line.strip() for line in re.split("\n" if "\n" in text else "\r", text)])


def pair(source: Side, target: Side, text: ParallelText) -> None:
    if isinstance(source.texts, dict) and isinstance(target.texts, dict):
        _pair_by_key(source.texts, target.texts, text)
    elif isinstance(source.texts, list) and isinstance(target.texts, list):
        counts = _count_lines(source.texts), _count_lines(target.texts)
        if counts[0] != counts[1] and not _end_alike(source.texts, target.texts):
            raise bad_data(
                f"{source.name} has {counts[0]:,} lines and {target.name} has {counts[1]:,}. "
                "Each line must be the translation of the same line in the other file."
            )
        for lines in zip(source.texts[: max(counts)], target.texts, strict=False):
            text.add(*lines)
    else:
        raise bad_data(f"{source.name} and {target.name} are not the same kind of file.")


def is_fallback(source: str, target: str) -> bool:
    return source == target and len(source.split()) >= _COPY_WORDS


def _count_lines(lines: list[str]) -> int:
    """Without the empty ones at the end."""
    return next((count for count in range(len(lines), 0, -1) if lines[count - 1]), 0)


def _end_alike(first: list[str], second: list[str]) -> bool:
    """Whether both have as many line ends, so that a last line only lacks its translation."""
    return len(first) == len(second) and not first[-1] and not second[-1]


def _pair_by_key(sources: dict[str, str], targets: dict[str, str], text: ParallelText) -> None:
    text.skip(UNPAIRED, len(sources.keys() ^ targets.keys()))
    for key, source in sources.items():
        if key in targets:
            is_copy = is_fallback(source, targets[key])
            text.add(source, targets[key], UNTRANSLATED if is_copy else None)
