"""Carries out what `merge` decides for one translated file, and makes its record for the lock."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tolka.errors import TolkaError
from tolka.formats import encode, format_row, read, write
from tolka.formats.document import Document, Unit
from tolka.formats.locales import po_merge
from tolka.project import layout
from tolka.project.contents import placeholder_fault
from tolka.project.displaced import at_its_line, newly_displaced, still_displaced
from tolka.project.history import is_fuzzy, is_whole, read_as_written, trace, written_digests
from tolka.project.keys import Keys, without_omitted
from tolka.project.lock import Author, LockEntry, Record, source_digest, text_digest, wording_digest
from tolka.project.merge import Drop, Keep, Translate, is_copied, merge
from tolka.project.obsolete import obsolete_entries, with_returned
from tolka.project.pairing import pair, shapes
from tolka.text.digests import line_digests


def read_draft(content: bytes, filename: str, language: str) -> Document:
    """A source with the plural forms of the target, so that it has the keys of its translation."""
    document = read_as_written(content, filename, language)
    if document.is_bilingual or all(unit.key is None for unit in document.units):
        return document
    return read_as_written(_untranslated(content, filename, language), filename, language)


def plan(
    content: bytes,
    filename: str,
    language: str,
    draft: Document,
    existing: Document | None,
    records: Sequence[Record],
    keys: Keys,
    accept: bool = False,
) -> "Update":
    """Omitted strings are taken out of the source, but for those that the translation keeps."""
    update = Update(content, filename, language, draft, existing, records, keys, accept)
    if keys.omitted and any(map(keys.omits, draft.units)):
        source = read_as_written(content, filename, language)
        if (rest := without_omitted(source, keys, update.staying_keys())) is not None:
            draft = read_draft(rest, filename, language)
            return Update(rest, filename, language, draft, existing, records, keys, accept)
    return update


class Update:
    """`request` says what to translate, and `finish` puts the kept texts into the result."""

    def __init__(
        self,
        content: bytes,
        filename: str,
        language: str,
        draft: Document,
        existing: Document | None,
        records: Sequence[Record],
        keys: Keys,
        accept: bool = False,
    ) -> None:
        self._content, self._filename, self._language = content, filename, language
        self._draft, self._records, self._keys = draft, records, keys
        self._exists = existing is not None
        existing = existing or Document(draft.format, encoding=draft.encoding)
        self._as_found, self._existing = existing, with_returned(existing, draft)
        present = {unit.key for unit in existing.units}
        self._returned = {(u.place, u.text) for u in self._existing.units if u.key not in present}
        self._is_gettext = self._exists and draft.format == "po"
        self._layouts = list(layout.digests(draft))
        self._traced = trace(records, draft, self._existing)
        self.lock = list(self._traced)

        self._wanted: set[int] = set()
        self._kept: dict[int, int] = {}  # from the draft's indexes to those of the existing file
        self._added: list[int] = []
        self._dropped: list[Drop] = []
        for action in merge(self.lock, draft.units, self._existing.units, keys, accept):
            if isinstance(action, Drop):
                self._dropped.append(action)
            elif action.old is not None and action.new is not None:
                self._kept[action.new] = action.old
            elif isinstance(action, Keep) and action.old is not None:
                self._added.append(action.old)
            if isinstance(action, Translate):
                self._wanted.add(action.new)

        units = self._existing.units
        fuzzy = {new for old, new in self._dropped if self.lock[old].fuzzy_by == "person"}
        stale = {new for old, new in self._dropped if not units[old].is_empty} - fuzzy
        self.missing = [draft.units[new] for new in sorted(self._wanted - stale - fuzzy)]
        self.stale = [draft.units[new] for new in sorted(self._wanted) if new in stale]
        self.fuzzy = [draft.units[new] for new in sorted(self._wanted) if new in fuzzy]
        self.returned = [unit for unit in units if unit.key not in present]
        self.gone = [units[old] for old, new in self._dropped if new is None]
        self.needs_model = bool(self._wanted)

        dropped = {old: None if new is None else draft.units[new] for old, new in self._dropped}
        successors = {old: draft.units[new] for new, old in self._kept.items()} | dropped
        earlier = list(dict.fromkeys(each for record in records for each in record.displaced))
        earlier = [each for each in earlier if (each.where, each.text) not in self._returned]
        self.displaced = list(newly_displaced(self.lock, self._existing, dropped))
        self._earlier = list(still_displaced(earlier, self.lock, self._existing, {}))
        reminders = still_displaced(earlier, self.lock, self._existing, successors)
        self.reminders = [at_its_line(each, draft) for each in reminders]

        self.changed_together: list[Unit] = []  # sources, with a person's translation
        self.changed_count = 0  # of the sources that have changed, and keep their translation
        for new, old in sorted(self._kept.items()):
            unit, entry = draft.units[new], self.lock[old]
            is_changed = entry.source != source_digest(unit)
            is_left = is_changed and keys.omits(unit) and not (accept or entry.is_edited)
            if is_left and not self._is_respelled(new):
                continue  # it is stale, which counts once its key is wanted again
            self.changed_together += [unit] * (
                is_changed and entry.is_edited and unit.target is None
            )
            self.changed_count += is_changed and not self._is_respelled(new)
            wording = wording_digest(unit) if entry.author == "person" else ""
            self.lock[old] = entry._replace(source=source_digest(unit), wording=wording)

    @property
    def kept_count(self) -> int:
        kept = (self._draft.units[new] for new in self._kept.keys() - self._wanted)
        return sum(not is_copied(unit, self._keys) for unit in kept)

    @property
    def has_stale_text(self) -> bool:
        """Whether `--accept` could keep a translation that an update would replace."""
        return any(unit.target is None or unit.original for unit in self.stale)

    @property
    def draft_count(self) -> int:
        """Of the entries that stay, and that Tolka marked fuzzy."""
        return sum(
            is_fuzzy(self._existing, self._existing.units[old])
            and self.lock[old].author != "source"
            for old in self._kept.values()
        )

    def staying_keys(self) -> list[str | None]:
        """Those with a person's text, and of entries that a tool such as `msgmerge` left empty."""
        units = self._existing.units
        empty = [unit.key for unit in units if unit.target == ""]
        kept = (new for new, old in self._kept.items() if self.lock[old].author == "person")
        return [*empty, *(self._draft.units[new].key for new in kept)]

    def peoples_translations(self) -> Iterator[tuple[Unit, Unit, bool]]:
        """Each that stays, after its source, and whether it is a guess that the two are a pair.

        That is so for a paragraph, unless it is a correction of one that Tolka wrote.
        """
        for new, old in sorted(self._kept.items()):
            unit, entry = self._draft.units[new], self.lock[old]
            if entry.author == "person" and not self._keys.exempts(unit):
                yield unit, self._existing.units[old], unit.key is None and not entry.written

    def sources_in_several_contexts(self) -> set[str]:
        """gettext repeats a source only to say that it has several meanings."""
        units = self._draft.units if self._draft.format == "po" else ()
        return {source for source, count in Counter(u.source for u in units).items() if count > 1}

    def broken(self) -> Iterator[tuple[Unit, str]]:
        """Strings whose translation stays, and what is wrong with its placeholders."""
        for new, old in sorted(self._kept.items()):
            unit, translation = self._draft.units[new], self._existing.units[old]
            if unit.key is None or unit.state == "header" or self._keys.exempts(unit):
                continue
            if not translation.is_empty and (fault := placeholder_fault(unit, translation)):
                yield unit, fault

    @property
    def is_current(self) -> bool:
        """Whether the file can stay as it is, in whatever way a person has laid it out."""
        units = self._draft.units
        if not self._exists or self._wanted or self.gone or len(self._kept) < len(units):
            return False
        if self._returned or not units or (len(self._records) > 1 and not is_whole(self._draft)):
            return False  # writing it anew will tell
        order = [self._kept[i] for i, each in enumerate(units) if each.key is None]
        return order == sorted(order) and all(
            self.lock[old].layout in ("", self._layouts[new]) and not self._is_respelled(new)
            for new, old in self._kept.items()
        )

    def _is_respelled(self, index: int) -> bool:
        """Whether a kept translation has a copy of its source or its key that is out of date."""
        old, new = self._existing.units[self._kept[index]], self._draft.units[index]
        is_same = (old.key, source_digest(old)) == (new.key, source_digest(new))
        return old.target is not None and not new.original and not is_same

    def present_record(self, source: str) -> Record:
        """Of the file as it is."""
        return Record(source, [*self.lock, *self._obsolete(self._existing)], self._earlier)

    def current_record(self, source: str) -> Record:
        """Of a file that stays. It notes edits, or they would seem to fit a later source."""
        entries = list(self._traced)
        for new, old in self._kept.items():
            if self._is_respelled(new):
                continue
            entry, around = self.lock[old], self._layouts[new]
            # `--accept` is for words. A key or code that has changed must still be written.
            is_reworded = entry.source != entries[old].source
            is_settled = not entry.layout or (is_reworded and layout.same_gap(entry.layout, around))
            entries[old] = entry._replace(layout=around) if is_settled else entry
        return Record(source, [*entries, *self._obsolete(self._existing)], self.reminders)

    def request(self) -> tuple[bytes, str]:
        """The file to translate, and the digests of those lines in it that need no translation."""
        draft, content = self._draft, self._content
        if draft.is_bilingual:  # its reader passes over what has a translation
            texts = po_merge.rewrapped(draft, self._existing) if self._is_gettext else {}
            texts |= {i: unit.cleared for i, unit in enumerate(draft.units) if unit.cleared}
            texts |= {i: self._kept_text(i) for i in self._kept}
            edits = [(*draft.units[i].span, texts[i]) for i in sorted(texts)]
            text = layout.apply_edits(draft.text, edits)
            if self._is_gettext:
                text = po_merge.with_obsolete(text, self._existing, self.gone)
            content = encode(draft, text)
        lines: dict[bool, set[str]] = {True: set(), False: set()}
        for index, unit in enumerate(draft.units):
            lines[index in self._wanted].update(*map(line_digests, unit.passages))
        return content, " ".join(sorted(lines[False] - lines[True]))

    def settled_places(self) -> frozenset[str | None]:
        """Keys that need no translation. One may get it even so, if a wanted key has its text."""
        units = self._draft.units
        wanted = {units[index].place for index in self._wanted}
        return frozenset(unit.place for unit in units if unit.key is not None) - wanted

    def finish(self, translated: bytes | None, source: str) -> tuple[bytes, Record]:
        """The new file and its record. `translated` is None if nothing needed the model."""
        if translated is None:
            translated = _untranslated(self.request()[0], self._filename, self._language)
        written = fresh = self._read(translated)
        if (text := layout.apply_edits(fresh.text, self._edits(fresh))) != fresh.text:
            written = self._read(translated := encode(fresh, text))
        displaced = [*self.reminders, *self.displaced]
        displaced += layout.lost_lines(self._existing, self.lock, written)
        entries = [*self._entries(written), *self._obsolete(written)]
        return translated, Record(source, entries, list(dict.fromkeys(displaced)))

    def _edits(self, fresh: Document) -> Iterator[layout.Edit]:
        """Those that put all that is kept into a new translation."""
        partners = self._partners(fresh)
        for index, unit in enumerate(self._draft.units):
            # A bilingual file went to its reader with all that it keeps, which may set its header.
            is_in_place = fresh.is_bilingual and not self._keys.exempts(unit)
            if index in self._wanted or is_in_place:
                continue
            if index not in partners:
                raise _mismatch()
            text = self._kept_text(index) if index in self._kept else self._draft.raw(unit)
            yield *fresh.units[partners[index]].span, text

        # Not in a string file, where the keys and commas stand between the units.
        kept = {new: old for new, old in self._kept.items() if self.lock[old].key is None}
        same = {partners[n] for n, o in kept.items() if self.lock[o].layout == self._layouts[n]}
        moved = {partners[new]: old for new, old in kept.items()}
        yield from layout.kept_gaps(self._existing, fresh, moved, same)

        pairs = [*self._kept.items(), *((new, old) for old, new in self._dropped)]
        placed = {old: partners[new] for new, old in pairs if new in partners}
        yield from layout.added_paragraphs(self._existing, self._added, fresh, placed)

    def _kept_text(self, index: int) -> str:
        old, new = self._existing.units[self._kept[index]], self._draft.units[index]
        text = layout.moved_text(self._existing, old, self._draft, new)
        if not self._draft.is_bilingual:
            return text
        return format_row(self._draft.format).carry_over(text, self._draft.raw(new), self._language)

    def _partners(self, file: Document) -> dict[int, int]:
        """From the draft's units to those of a file that was made from it."""
        units = self._draft.units
        if all(unit.key is not None for unit in units):
            indexes = {unit.key: index for index, unit in enumerate(file.units)}
            return {i: indexes[each.key] for i, each in enumerate(units) if each.key in indexes}
        if len(units) == len(file.units):
            return {index: index for index in range(len(units))}
        return dict(pair(shapes(self._draft), shapes(file)))

    def _entries(self, written: Document) -> list[LockEntry]:
        """Those of the paragraphs that a person added have no source."""
        added = [self.lock[index].text for index in self._added]
        texts = [text_digest(unit) for unit in written.units]
        own = list(_without(texts, added, len(texts) - len(self._draft.units)))
        rest = replace(written, units=[written.units[i] for i in own])
        origins = {own[other]: index for index, other in self._partners(rest).items()}
        before, after = written_digests(self._as_found), written_digests(written)
        if self._returned:
            by_key = dict(zip((unit.key for unit in self._as_found.units), before, strict=True))
            before = [by_key.get(unit.key, "") for unit in self._existing.units]
        entries = []
        for number, (unit, text) in enumerate(zip(written.units, texts, strict=True)):
            if (index := origins.get(number)) is None:
                entries.append(LockEntry(unit.key, "", text, "", "person"))
                continue
            origin: Unit = self._draft.units[index]
            is_copy = is_copied(origin, self._keys) and text == text_digest(origin)
            author: Author = "source" if is_copy else "tolka"
            source, as_written, wording, fuzzy_by = source_digest(origin), after[number], "", ""
            if (old := self._kept.get(index)) is not None:
                kept = self.lock[old]
                source, author, wording = kept.source, kept.author, kept.wording
                fuzzy_by = "tolka" if author == "person" and is_fuzzy(written, unit) else ""
                if kept.written != before[old]:  # an edit may have come along
                    as_written = kept.written
            around = self._layouts[index]
            entries.append(
                LockEntry(unit.key, source, text, around, author, as_written, wording, fuzzy_by)
            )
        return entries

    def _obsolete(self, file: Document) -> Iterator[LockEntry]:
        recorded = (entry for record in self._records for entry in record.entries)
        return obsolete_entries(file, self._draft, [*recorded, *self.lock])

    def _read(self, content: bytes) -> Document:
        return read_as_written(content, self._filename, self._language, like=self._draft)


def _untranslated(content: bytes, filename: str, language: str) -> bytes:
    """What Tolka writes if each text is its own translation."""
    document = read(content, filename, language)
    return write(document, document.untranslated())


def _without(texts: list[str], added: list[str], most: int) -> Iterator[int]:
    """The indexes of `texts`, but for up to `most` that are among `added`."""
    for index, text in enumerate(texts):
        if most > 0 and text in added:
            added.remove(text)
            most -= 1
        else:
            yield index


def _mismatch() -> TolkaError:
    return TolkaError(
        "The translation does not have the source's strings or paragraphs, so the existing ones "
        "cannot be put back. If you use --url, the server may run another version of Tolka.",
        "bad_document",
    )
