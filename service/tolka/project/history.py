"""Tells, from the lock, what each entry of an existing translation was made from, and by whom."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from tolka.formats.entries.entry import Entry
from tolka.formats.entries.reading import EntryFile
from tolka.project.lock import Fact, Record
from tolka.project.pairing import pair, shapes
from tolka.text.digests import digest


def source_digest(entry: Entry) -> str:
    return digest(entry.text + entry.shared if entry.source is None else entry.source)


def true_record(records: Sequence[Record], existing: EntryFile) -> Record | None:
    """The one that is most like the file. Of equals, the later one."""
    present = Counter((entry.key, digest(entry.text)) for entry in existing.entries)

    def differences(record: Record) -> int:
        recorded = Counter((fact.key, fact.text) for fact in record.facts)
        return (present - recorded).total() + (recorded - present).total()

    return min(reversed(records), key=differences, default=None)


def trace(existing: EntryFile, facts: Sequence[Fact], draft: EntryFile) -> list[Fact]:
    """A fact for each entry. What the lock lacks is a person's, made from today's source."""
    is_keyed = all(entry.key is not None for entry in (*existing.entries, *draft.entries))
    origins = (_by_key if is_keyed else _by_order)(existing, facts, draft)
    traced = []
    for entry, origin in zip(existing.entries, origins, strict=True):
        text = digest(entry.text)
        origin = origin or Fact(None, "", "", "", "person")
        source = origin.source if entry.source is None else source_digest(entry)
        author = origin.author if origin.text == text else "person"
        traced.append(Fact(entry.key, source, text, origin.layout, author, origin.written))
    return traced


def _unrecorded(entry: Entry) -> Fact:
    return Fact(entry.key, source_digest(entry), "", "", "person")


def _by_key(existing: EntryFile, facts: Sequence[Fact], draft: EntryFile) -> list[Fact | None]:
    today = {entry.key: _unrecorded(entry) for entry in draft.entries}
    recorded: defaultdict[str | None, list[Fact]] = defaultdict(list)  # several after a merge
    by_text: dict[tuple[str, str], Fact] = {}
    for fact in facts:
        recorded[fact.key].append(fact)
        by_text[fact.source, fact.text] = fact

    def origin(entry: Entry) -> Fact | None:
        text, now = digest(entry.text), today.get(entry.key)
        own = sorted(recorded[entry.key], key=lambda fact: not now or fact.source != now.source)
        unedited = next((fact for fact in own if fact.text == text), None)
        moved = by_text.get((now.source, text)) if now else None  # in both files, by hand
        return unedited or moved or next(iter(own), now)

    return [origin(entry) for entry in existing.entries]


def _by_order(existing: EntryFile, facts: Sequence[Fact], draft: EntryFile) -> list[Fact | None]:
    """Unedited paragraphs are found by their text, and edited ones lie between those."""
    today = [_unrecorded(entry) for entry in draft.entries]
    facts = facts or today
    texts = [digest(entry.text) for entry in existing.entries]
    source_shapes, target_shapes = shapes(draft), shapes(existing)
    shape_of = {fact.source: shape for fact, shape in zip(today, source_shapes, strict=True)}
    origins: list[Fact | None] = [None] * len(texts)

    recorded = [fact.text for fact in facts]
    blocks = SequenceMatcher(None, recorded, texts).get_opcodes()
    changed = [block[1:] for block in blocks if block[0] != "equal"]
    for kind, first, last, start, end in blocks:
        if kind == "equal":
            origins[start:end] = facts[first:last]
    unused = {index for first, last, _, _ in changed for index in range(first, last)}
    movable = {recorded[index]: index for index in sorted(unused)}
    for index, text in enumerate(texts):
        if origins[index] is None and text in movable:
            unused.remove(moved := movable.pop(text))
            origins[index] = facts[moved]

    def pair_up(candidates: list[Fact], indexes: list[int]) -> None:
        sides = [shape_of.get(f.source) for f in candidates], [target_shapes[i] for i in indexes]
        for source, target in pair(*sides):
            origins[indexes[target]] = candidates[source]

    for first, last, start, end in changed:
        edited = [index for index in range(start, end) if origins[index] is None]
        pair_up([facts[index] for index in range(first, last) if index in unused], edited)

    # A person may have added a paragraph to the source, and its translation too.
    known = {fact.source for fact in facts}
    new_after: defaultdict[str, list[Fact]] = defaultdict(list)
    added_after: defaultdict[str, list[int]] = defaultdict(list)
    previous = ""
    for fact in today:
        if fact.source in known:
            previous = fact.source
        else:
            new_after[previous].append(fact)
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
