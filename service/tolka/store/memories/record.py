"""How a memory is stored: a small head, and numbered parts that are only ever appended.

A part is a JSON list of `[source, target]`, and a later entry corrects an earlier one. So a gateway
that has the first parts reads only the new ones.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import orjson

from tolka.errors import TolkaError

VERSION = 1
_PART_CHARACTERS = 100_000  # so that no call keeps Redis from the cache for long

Pair = tuple[str, str]


@dataclass(frozen=True)
class Head:
    id: str
    name: str
    source_lang: str
    target_lang: str
    created: str  # ISO 8601, with microseconds and in UTC, so that it sorts as text
    entries: int = 0  # different sources
    parts: int = 0
    size: int = 0  # bytes of all the parts
    checksum: int = 0  # their CRC-32

    def with_parts(self, parts: Sequence[bytes]) -> "Head":
        checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, self.checksum)
        size = self.size + sum(map(len, parts))
        return replace(self, parts=self.parts + len(parts), size=size, checksum=checksum)

    def without_parts(self) -> "Head":
        return Head(self.id, self.name, self.source_lang, self.target_lang, self.created)


def pack_head(head: Head) -> bytes:
    return orjson.dumps({"version": VERSION, **vars(head)})


def unpack_head(packed: bytes) -> Head:
    fields = orjson.loads(packed)
    if (version := fields.pop("version")) != VERSION:
        message = f"A memory is stored in form {version}, and this Tolka reads form {VERSION}."
        raise TolkaError(f"{message} Upgrade it.", "memory_too_new", 503)
    return Head(**fields)


def pack_parts(pairs: Iterable[Pair]) -> list[bytes]:
    parts: list[list[Pair]] = []
    room = 0
    for pair in pairs:
        if room <= 0:
            parts.append([])
            room = _PART_CHARACTERS
        parts[-1].append(pair)
        room -= sum(map(len, pair))
    return [orjson.dumps(part) for part in parts]


def unpack_parts(parts: Iterable[bytes]) -> Iterator[Pair]:
    return (pair for part in parts for pair in orjson.loads(part))
