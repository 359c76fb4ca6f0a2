"""A gettext catalogue keeps the entries that have left its template, in case they return."""

from collections.abc import Iterator, Sequence

from tolka.formats import encode, read
from tolka.formats.document import Document
from tolka.formats.locales import po_merge
from tolka.project.lock import OBSOLETE, LockEntry, source_digest, text_digest


def with_returned(existing: Document, draft: Document) -> Document:
    """The translation, with the obsolete entries that the source has again as its units."""
    if existing.format != "po":
        return existing
    lacking = {unit.key for unit in draft.units} - {unit.key for unit in existing.units}
    found = {unit.key: unit for unit in po_merge.obsolete_units(existing.text)}
    if not (returned := [unit for key, unit in found.items() if key in lacking]):
        return existing
    return read(encode(existing, po_merge.revived(existing.text, returned)), "revived.po")


def obsolete_entries(
    file: Document, draft: Document, known: Sequence[LockEntry]
) -> Iterator[LockEntry]:
    """The lock keeps who wrote each, since a draft of Tolka's looks like a guess of msgmerge's."""
    if file.format != "po":
        return
    copied = {(unit.key, text_digest(unit)) for unit in po_merge.obsolete_units(draft.text)}
    by_text = {(entry.key, entry.text): entry for entry in known}
    for unit in po_merge.obsolete_units(file.text):
        name = unit.key, text_digest(unit)
        entry = LockEntry(
            unit.key or "",
            source_digest(unit),
            name[1],
            "",
            "source" if name in copied else "person",
        )
        yield by_text.get(name, entry)._replace(layout="", written=OBSOLETE, is_edited=False)
