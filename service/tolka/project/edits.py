"""Whether a person has changed a translated file in any way since Tolka wrote it."""

import hashlib
import re
from collections.abc import Sequence
from enum import IntEnum
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.formats import file_format, is_package
from tolka.formats.entries.reading import EntryFile, read_entries
from tolka.project.lock import Record
from tolka.project.whole_files import file_digest
from tolka.text.digests import digest


class Edits(IntEnum):
    NONE = 0
    UNKNOWN = 1  # the texts are Tolka's, and the lock does not tell about the rest
    SOME = 2


def written_digests(file: EntryFile) -> list[str]:
    """One for each entry. Together they cover the file, but for line ends, which git may change.

    One digest of the whole file would make any two branches conflict.
    """
    digests, start, previous_key = [], 0, None
    for entry in file.entries:
        end = len(file.text) if entry is file.entries[-1] else entry.span[1]
        piece = f"{previous_key}\n" + re.sub(r"\r\n?", "\n", file.text[start:end])
        digests.append(hashlib.sha256(piece.encode(errors="surrogatepass")).hexdigest()[:8])
        start, previous_key = end, entry.key
    return digests


def find_edits(content: bytes, language: str, records: Sequence[Record]) -> Edits:
    """In a file that the lock has `records` of. Its source need not exist."""
    if not content.strip():
        return Edits.NONE  # nothing to lose
    name = PurePath(records[-1].source).name
    try:
        if is_package(file_format(name)):
            return Edits.NONE if file_digest(content) in _own_texts(records) else Edits.SOME
        ways = (False, True) if file_format(name) == "txt" else (False,)
        readings = [read_entries(content, name, language, in_blocks) for in_blocks in ways]
    except TolkaError:  # Tolka can read what it wrote
        return Edits.SOME
    return min(edits_in(file, records) for file in readings)


def edits_in(file: EntryFile, records: Sequence[Record]) -> Edits:
    own = _own_texts(records)
    if any(digest(entry.text) not in own for entry in file.entries):
        return Edits.SOME
    # In the order of a saved lock.
    pairs = sorted(
        zip(file.entries, written_digests(file), strict=True), key=lambda pair: pair[0].key or ""
    )
    present = [written for _, written in pairs]
    return min((_compare(present, record) for record in records), default=Edits.UNKNOWN)


def refusal(output: PurePath, lock: PurePath) -> TolkaError:
    return TolkaError(
        f"{output} has a person's work, as {lock} shows. Add --update to keep it, or delete the "
        "file.",
        "bad_output",
    )


def _own_texts(records: Sequence[Record]) -> set[str]:
    return {fact.text for record in records for fact in record.facts if fact.author != "person"}


def _compare(present: list[str], record: Record) -> Edits:
    recorded = [fact.written for fact in sorted(record.facts, key=lambda fact: fact.key or "")]
    if recorded and all(recorded):
        return Edits.NONE if recorded == present else Edits.SOME
    return Edits.SOME if set(recorded) - {"", *present} else Edits.UNKNOWN
