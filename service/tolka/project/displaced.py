"""People's texts that updates take out of a file. The lock holds each until it is dealt with."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tolka.formats.document import Document, Unit
from tolka.project.lock import Cause, Displaced, LockEntry, source_digest
from tolka.results import TranslationWarning


def newly_displaced(
    lock: Sequence[LockEntry], existing: Document, dropped: Mapping[int, Unit | None]
) -> Iterator[Displaced]:
    """`dropped` leads from units of `existing` to the source in their place, if there is one."""
    for old, successor in dropped.items():
        unit = existing.units[old]
        text = unit.text
        if unit.cleared:  # its reader hides a guess
            text = existing.raw(unit) if unit.plural else unit.target or ""
        if lock[old].author != "person" or (unit.is_empty and not unit.cleared):
            continue
        cause: Cause = "fuzzy" if lock[old].fuzzy_by == "person" else "changed"
        yield _followed(Displaced(cause, unit.place, text), successor)


def still_displaced(
    earlier: Sequence[Displaced],
    lock: Sequence[LockEntry],
    existing: Document,
    successors: Mapping[int, Unit | None],
) -> Iterator[Displaced]:
    """A person deals with a text by editing the translation in its place, or putting it back."""
    put_back = {existing.units[old].text for old, entry in enumerate(lock) if entry.is_edited}
    by_name: defaultdict[str | None, list[int]] = defaultdict(list)
    for old, entry in enumerate(lock):
        if not existing.units[old].is_empty:
            by_name[entry.source if entry.key is None else entry.key].append(old)
    for each in earlier:
        has_place = each.cause in ("changed", "fuzzy")
        in_place = by_name[each.source or each.where] if has_place else []
        unedited = [old for old in in_place if lock[old].author != "person" or _is_guess(lock[old])]
        if unedited:
            found = [successors[old] for old in unedited if old in successors]
            # Of equal paragraphs, it stays with the one at its line.
            found.sort(key=lambda unit: unit is None or unit.place != each.where)
            yield _followed(each, found[0]) if found else each
        elif not in_place and (each.cause != "removed" or each.text not in put_back):
            yield each


def at_its_line(displaced: Displaced, draft: Document) -> Displaced:
    """Its paragraph may have moved while the translation lacked it."""
    units = draft.units if displaced.source else ()
    places = [unit.place for unit in units if source_digest(unit) == displaced.source]
    is_moved = places and displaced.where not in places
    return displaced._replace(where=places[0]) if is_moved else displaced


def warning(displaced: Displaced) -> TranslationWarning:
    text = displaced.text
    quote = f"“{text[1:-1] if len(text) > 1 and text[0] == text[-1] == chr(34) else text}”"
    if displaced.cause == "changed":
        message = f"The source has changed. The translation that a person wrote was {quote}."
        return TranslationWarning("correction_replaced", message, displaced.where)
    if displaced.cause == "fuzzy":
        message = f"The entry was fuzzy, and is translated anew. It had {quote}."
        return TranslationWarning("fuzzy_replaced", message, displaced.where)
    if displaced.cause == "between":
        message = f"The translation had this beside its texts, and the source does not: “{text}”."
        return TranslationWarning("edit_removed", message, displaced.where)
    message = f"The source no longer has this. The translation that a person wrote was {quote}."
    return TranslationWarning("correction_removed", message, displaced.where)


def reminder(displaced: Displaced) -> TranslationWarning:
    """For the reports of later runs."""
    first = warning(displaced)
    return replace(first, message=f"{first.message} --accept dismisses this.")


def _is_guess(entry: LockEntry) -> bool:
    return entry.fuzzy_by == "person"


def _followed(displaced: Displaced, successor: Unit | None) -> Displaced:
    if successor is None:
        return displaced._replace(cause="removed", source="")
    source = source_digest(successor) if successor.key is None else ""
    return displaced._replace(where=successor.place, source=source)
