"""What the lock tells of an existing translation: the origin of each unit, and who has edited."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import IntEnum
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.formats import file_format, format_row, is_package, read
from tolka.formats.document import Document, Unit
from tolka.project.lock import OBSOLETE, LockEntry, Record, source_digest, text_digest
from tolka.project.pairing import pair, shapes


class Edits(IntEnum):
    NONE = 0
    UNKNOWN = 1  # the texts are Tolka's, and the lock does not tell about the rest
    SOME = 2


def read_as_written(
    content: bytes, filename: str, language: str, like: Document | None = None
) -> Document:
    """With the file's own units. A translation is cut into units `like` its source.

    A zipped document is one unit, since a correction cannot be put into a new translation of it.
    """
    name = file_format(filename)
    if is_package(name) or (like and is_whole(like)):
        return as_whole(content)
    language = language if format_row(name).kind == "multilingual" else ""
    return read(content, filename, language, in_blocks=like.options.in_blocks if like else None)


def as_whole(content: bytes) -> Document:
    """A file as one unit, without parsing it."""
    digest = hashlib.sha256(content).hexdigest()[:12]
    return Document(
        "whole", units=[Unit(None, None, "", is_open=True, text=digest, file_digest=digest)]
    )


def is_whole(document: Document) -> bool:
    return document.format == "whole"


def true_record(records: Sequence[Record], existing: Document) -> Record | None:
    """The one that is most like the file. Of equals, the later one."""
    present = Counter((unit.key, text_digest(unit)) for unit in existing.units)

    def differences(record: Record) -> int:
        recorded = Counter((entry.key, entry.text) for entry in record.entries)
        return (present - recorded).total() + (recorded - present).total()

    return min(reversed(records), key=differences, default=None)


def trace(records: Sequence[Record], draft: Document, existing: Document) -> list[LockEntry]:
    """An entry for each unit. What the lock lacks is a person's, made from today's source."""
    if is_whole(draft):
        return [_of_whole_file(records, draft.units[0], unit) for unit in existing.units]
    record = true_record(records, existing)
    entries = record.entries if record else []
    is_keyed = all(unit.key is not None for unit in (*existing.units, *draft.units))
    origins = (_by_key if is_keyed else _by_order)(existing, entries, draft)
    originals = {(unit.key, unit.source): unit for unit in draft.units if unit.original}
    traced = []
    for unit, origin in zip(existing.units, origins, strict=True):
        text = text_digest(unit)
        origin = origin or LockEntry(None, "", "", "", "person")
        source = origin.source if unit.target is None else source_digest(unit)
        if today := originals.get((unit.key, unit.source)):  # the file has only the source's key
            is_recorded = origin.source != source or origin.author != "person"
            source = origin.source if is_recorded else source_digest(today)
        entry = origin._replace(key=unit.key, source=source, text=text, fuzzy_by="")
        if origin.written == OBSOLETE:  # it has returned
            entry = entry._replace(written="")
        if origin.text != text:
            entry = entry._replace(author="person", is_edited=True)
        if entry.author == "person" and is_fuzzy(existing, unit):
            # Whoever corrects Tolka's draft may leave its flag.
            was_draft = origin.source == source and "tolka" in (origin.author, origin.fuzzy_by)
            entry = entry._replace(fuzzy_by="tolka" if was_draft and not unit.cleared else "person")
        traced.append(entry)
    return traced


def is_fuzzy(file: Document, unit: Unit) -> bool:
    """Only gettext leaves such an entry out of the program. Other formats just ask for review."""
    return unit.state == "fuzzy" and file.format == "po"


def written_digests(file: Document) -> list[str]:
    """One for each unit. Together they cover the file, but for line ends, which git may change.

    One digest of the whole file would make any two branches conflict.
    """
    if is_whole(file):
        return [""]
    digests, start, previous_key = [], 0, None
    for unit in file.units:
        end = len(file.text) if unit is file.units[-1] else unit.span[1]
        piece = f"{previous_key}\n" + re.sub(r"\r\n?", "\n", file.text[start:end])
        digests.append(hashlib.sha256(piece.encode(errors="surrogatepass")).hexdigest()[:8])
        start, previous_key = end, unit.key
    return digests


def find_edits(content: bytes, language: str, records: Sequence[Record]) -> Edits:
    """In a file that the lock has `records` of. Its source need not exist."""
    if not content.strip():
        return Edits.NONE  # nothing to lose
    name = PurePath(records[-1].source).name
    try:
        readings = [read_as_written(content, name, language)]
        if (in_blocks := readings[0].options.in_blocks) is not None:  # its source may differ
            readings.append(read(content, name, in_blocks=not in_blocks))
    except TolkaError:  # Tolka can read what it wrote
        return Edits.SOME
    return min(edits_in(file, records) for file in readings)


def edits_in(file: Document, records: Sequence[Record]) -> Edits:
    own = {each.text for record in records for each in record.entries if each.author != "person"}
    if any(text_digest(unit) not in own for unit in file.units):
        return Edits.SOME
    obsolete = (each for record in records for each in record.entries if each.written == OBSOLETE)
    if any(each.author == "person" for each in obsolete):
        return Edits.SOME
    if is_whole(file):
        return Edits.NONE
    # In the order of a saved lock.
    pairs = sorted(
        zip(file.units, written_digests(file), strict=True), key=lambda pair: pair[0].key or ""
    )
    present = [written for _, written in pairs]
    return min((_compare(present, record) for record in records), default=Edits.UNKNOWN)


def refusal(output: PurePath, lock: PurePath) -> TolkaError:
    return TolkaError(
        f"{output} has a person's work, as {lock} shows. Add --update to keep it, or delete the "
        "file.",
        "bad_output",
    )


def _compare(present: list[str], record: Record) -> Edits:
    entries = sorted(record.entries, key=lambda entry: entry.key or "")
    recorded = [entry.written for entry in entries if entry.written != OBSOLETE]
    if recorded and all(recorded):
        return Edits.NONE if recorded == present else Edits.SOME
    return Edits.SOME if set(recorded) - {"", *present} else Edits.UNKNOWN


def _of_whole_file(records: Sequence[Record], source: Unit, translation: Unit) -> LockEntry:
    entries = [entry for record in records for entry in record.entries]
    current, text = source_digest(source), text_digest(translation)
    known = [entry for entry in entries if entry.text == text]
    if own := [entry for entry in known if entry.author == "tolka"]:
        return own[-1]
    # After a kill or a merge it may come from any of several sources, so it counts as stale.
    sources = (entry.source for entry in known or entries if entry.source != current)
    return LockEntry(None, next(sources, current), text, "", "person")


def _unrecorded(unit: Unit) -> LockEntry:
    return LockEntry(unit.key, source_digest(unit), "", "", "person")


def _by_key(
    existing: Document, entries: Sequence[LockEntry], draft: Document
) -> list[LockEntry | None]:
    today = {unit.key: _unrecorded(unit) for unit in draft.units}
    recorded: defaultdict[str | None, list[LockEntry]] = defaultdict(list)  # several after a merge
    by_text: dict[tuple[str, str], LockEntry] = {}
    for entry in entries:
        recorded[entry.key].append(entry)
        by_text[entry.source, entry.text] = entry

    def origin(unit: Unit) -> LockEntry | None:
        text, now = text_digest(unit), today.get(unit.key)
        own = sorted(recorded[unit.key], key=lambda entry: not now or entry.source != now.source)
        unedited = next((entry for entry in own if entry.text == text), None)
        moved = by_text.get((now.source, text)) if now else None  # in both files, by hand
        return unedited or moved or next(iter(own), now)

    return [origin(unit) for unit in existing.units]


def _by_order(
    existing: Document, entries: Sequence[LockEntry], draft: Document
) -> list[LockEntry | None]:
    """Unedited paragraphs are found by their text, and edited ones lie between those."""
    today = [_unrecorded(unit) for unit in draft.units]
    entries = entries or today
    texts = [text_digest(unit) for unit in existing.units]
    source_shapes, target_shapes = shapes(draft), shapes(existing)
    shape_of = {entry.source: shape for entry, shape in zip(today, source_shapes, strict=True)}
    origins: list[LockEntry | None] = [None] * len(texts)

    recorded = [entry.text for entry in entries]
    blocks = SequenceMatcher(None, recorded, texts).get_opcodes()
    changed = [block[1:] for block in blocks if block[0] != "equal"]
    for kind, first, last, start, end in blocks:
        if kind == "equal":
            origins[start:end] = entries[first:last]
    unused = {index for first, last, _, _ in changed for index in range(first, last)}
    movable = {recorded[index]: index for index in sorted(unused)}
    for index, text in enumerate(texts):
        if origins[index] is None and text in movable:
            unused.remove(moved := movable.pop(text))
            origins[index] = entries[moved]

    def pair_up(candidates: list[LockEntry], indexes: list[int]) -> None:
        sides = [shape_of.get(f.source) for f in candidates], [target_shapes[i] for i in indexes]
        for source, target in pair(*sides):
            origins[indexes[target]] = candidates[source]

    for first, last, start, end in changed:
        edited = [index for index in range(start, end) if origins[index] is None]
        pair_up([entries[index] for index in range(first, last) if index in unused], edited)

    # A person may have added a paragraph to the source, and its translation too.
    known = {entry.source for entry in entries}
    new_after: defaultdict[str, list[LockEntry]] = defaultdict(list)
    added_after: defaultdict[str, list[int]] = defaultdict(list)
    previous = ""
    for entry in today:
        if entry.source in known:
            previous = entry.source
        else:
            new_after[previous].append(entry)
    previous = ""
    for index, origin in enumerate(origins):
        if origin is None:
            added_after[previous].append(index)
        elif origin.source in shape_of:
            previous = origin.source
        else:  # its source was changed, so the new source there is that change
            del new_after[previous][:1]
    for previous, indexes in added_after.items():
        pair_up(new_after[previous], indexes)
    return origins
