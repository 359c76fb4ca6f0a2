"""Brings one translated file up to date.

The *draft* is the source with the target's plural forms, so that its entries can be compared with
those of the existing translation.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from tolka.errors import TolkaError
from tolka.formats.entries.entry import Entry
from tolka.formats.entries.reading import EntryFile, read_entries, untranslated
from tolka.project.between import kept_gaps, layouts, lost_lines
from tolka.project.edits import written_digests
from tolka.project.history import source_digest, trace, true_record
from tolka.project.lock import Author, Displaced, Fact, Record
from tolka.project.merging import Edit, added_paragraphs, apply_edits, moved_text
from tolka.project.pairing import pair, shapes
from tolka.text.digests import digest, line_digests


class Update:
    """Decides at once what is kept. `request` says what to translate, and `finish` merges it in."""

    def __init__(
        self,
        content: bytes,
        filename: str,
        language: str,
        draft: EntryFile,
        existing: EntryFile | None,
        records: Sequence[Record],
        skipped_keys: Sequence[str],
    ) -> None:
        self._content, self._filename, self._language = content, filename, language
        self._draft = draft
        self._exists = existing is not None
        self._existing = existing or EntryFile("", [], self._draft.encoding)
        self._records = records
        self._record = true_record(records, self._existing)
        # One fact for each existing entry.
        self.old = trace(self._existing, self._record.facts if self._record else (), self._draft)

        self._by_key: dict[str | None, int] = {
            fact.key: index for index, fact in enumerate(self.old) if fact.key is not None
        }

        entries = self._draft.entries
        self._sources = [source_digest(entry) for entry in entries]
        self._layouts = list(layouts(self._draft))
        self._skipped = {i for i, each in enumerate(entries) if _is_skipped(each, skipped_keys)}
        self._copied = self._skipped | {i for i, each in enumerate(entries) if _is_done(each)}
        self._kept = self._find_kept()  # from the draft's indexes to those of the existing file
        self._replaced = self._find_replaced()
        used = {*self._kept.values(), *self._replaced.values()}
        rest = [index for index in range(len(self.old)) if index not in used]
        self._added = [i for i in rest if self.old[i].key is None and not self.old[i].source]
        self._gone = sorted(set(rest) - set(self._added))
        self._wanted = [
            index
            for index in range(len(entries))
            if index not in self._copied
            and (index not in self._kept or self._existing.entries[self._kept[index]].is_unfinished)
        ]

    @property
    def missing(self) -> list[Entry]:
        return [self._draft.entries[i] for i in self._wanted if not self._is_stale(i)]

    @property
    def stale(self) -> list[Entry]:
        return [self._draft.entries[i] for i in self._wanted if self._is_stale(i)]

    @property
    def gone(self) -> list[Entry]:
        return [self._existing.entries[index] for index in self._gone]

    @property
    def kept_count(self) -> int:
        return len(self._kept.keys() - self._copied - set(self._wanted))

    @property
    def needs_model(self) -> bool:
        return bool(self._wanted)

    @property
    def is_current(self) -> bool:
        """Whether the file can stay as it is, in whatever way a person has laid it out."""
        if not self._exists or self._wanted or self._gone or len(self._kept) < len(self._sources):
            return False
        if not self._sources or len(self._records) > 1:
            return False  # writing it anew will tell
        order = [self._kept[i] for i, each in enumerate(self._draft.entries) if each.key is None]
        return order == sorted(order) and all(
            self.old[old].layout in ("", self._layouts[new]) for new, old in self._kept.items()
        )

    def present_record(self, source: str) -> Record:
        """Of the file as it is."""
        return Record(source, self.old, self._earlier_displaced())

    def current_record(self, source: str) -> Record:
        """Of a file that `is_current`. A person's edits are left out: they show by themselves."""
        by_old = {old: self._layouts[new] for new, old in self._kept.items()}
        facts = [fact._replace(layout=by_old.get(i, "")) for i, fact in enumerate(self.old)]
        record = Record(source, facts, self._earlier_displaced())
        if self._record and _outline(self._record) == _outline(record):
            return self._record
        return record

    def request(self) -> tuple[bytes, str]:
        """The file to translate, and the digests of those lines in it that need no translation."""
        draft, content = self._draft, self._content
        if draft.catalogue:  # its reader passes over what has a translation
            edits = [(*draft.entries[i].span, self._kept_text(i)) for i in self._kept]
            edits += [
                (*entry.span, entry.cleared)
                for index, entry in enumerate(draft.entries)
                if entry.cleared and index not in self._kept
            ]
            content = draft.encode(apply_edits(draft.text, edits))
        wanted = set(self._wanted)
        lines: dict[bool, set[str]] = {True: set(), False: set()}
        for index, entry in enumerate(draft.entries):
            lines[index in wanted].update(*map(line_digests, entry.passages))
        return content, " ".join(sorted(lines[False] - lines[True]))

    def settled_places(self) -> frozenset[str | None]:
        """Keys that need no translation. One may get it even so, if a wanted key has its text."""
        entries = self._draft.entries
        wanted = {entries[index].where for index in self._wanted}
        return frozenset(entry.where for entry in entries if entry.key is not None) - wanted

    def finish(self, translated: bytes | None, source: str) -> tuple[bytes, Record]:
        """The new file and its record. `translated` is None if nothing needed the model."""
        if translated is None:
            translated = untranslated(self.request()[0], self._filename, self._language)
        fresh = self._read(translated)
        partners = self._partners(fresh)
        wanted = set(self._wanted)
        edits: list[Edit] = []
        for index, entry in enumerate(self._draft.entries):
            # A catalogue went to its reader with all that it keeps, and that may set its header.
            if index in wanted or (fresh.catalogue and index not in self._skipped):
                continue
            if index not in partners:
                raise _mismatch()
            text = self._kept_text(index) if index in self._kept else self._draft.raw(entry)
            edits.append((*fresh.entries[partners[index]].span, text))
        edits += self._kept_gaps(fresh, partners)
        placed = {o: partners[n] for n, o in (self._kept | self._replaced).items() if n in partners}
        added = list(added_paragraphs(self._existing, self._added, fresh, placed))
        content = fresh.encode(merged := apply_edits(fresh.text, [*edits, *added]))
        written = fresh if merged == fresh.text else self._read(content)
        displaced = [*self._displaced(), *lost_lines(self._existing, self.old, written)]
        return content, Record(source, self._facts(written), list(dict.fromkeys(displaced)))

    def _find_kept(self) -> dict[int, int]:
        """An entry with the same source: under the same key, or else one that is left over."""
        kept: dict[int, int] = {}
        usable = {i for i, entry in enumerate(self._existing.entries) if not entry.is_empty}
        for new, entry in enumerate(self._draft.entries):
            old = self._by_key.get(entry.key, -1)
            is_usable = old in usable or (old >= 0 and entry.is_empty and new in self._copied)
            if is_usable and self.old[old].source == self._sources[new]:
                kept[new] = old
        if not self._by_key:  # of equal paragraphs, each gets the one that has the same neighbours
            matcher = SequenceMatcher(None, self._sources, [fact.source for fact in self.old])
            for new, old, size in matcher.get_matching_blocks():
                kept |= {new + n: old + n for n in range(size)}
        left: defaultdict[str, deque[int]] = defaultdict(deque)
        for old in sorted(usable - set(kept.values())):
            left[self.old[old].source].append(old)
        # A catalogue's entry holds its key, so it cannot move to another.
        for new, source in enumerate(() if self._draft.catalogue else self._sources):
            if new not in kept and left[source]:
                kept[new] = left[source].popleft()
        return {new: old for new, old in kept.items() if self._still_fits(new, old)}

    def _still_fits(self, new: int, old: int) -> bool:
        """Tolka's text goes if its key is now skipped, or the source file has a translation."""
        fact, entry = self.old[old], self._draft.entries[new]
        if fact.author == "person":
            return True
        if fact.author == "tolka":
            has_own = entry.source is not None and entry.passages and new in self._copied
            return new not in self._skipped and not has_own
        return new in self._copied and fact.text == digest(entry.text)

    def _find_replaced(self) -> dict[int, int]:
        """For a changed source, the entry that translated the old one."""
        used = set(self._kept.values())
        replaced: dict[int, int] = {}
        previous = -1
        for new, entry in enumerate(self._draft.entries):
            if new in self._kept:
                previous = self._kept[new]
                continue
            if entry.key is None:  # the next paragraph that has a source
                following = range(previous + 1, len(self.old))
                old = next((i for i in following if self.old[i].source), -1)
            else:
                old = self._by_key.get(entry.key, -1)
            if old >= 0 and old not in used:
                used.add(old)
                replaced[new] = previous = old
        return replaced

    def _is_stale(self, new: int) -> bool:
        return new in self._replaced and not self._existing.entries[self._replaced[new]].is_empty

    def _kept_text(self, index: int) -> str:
        old, new = self._existing.entries[self._kept[index]], self._draft.entries[index]
        text = moved_text(self._existing, old, self._draft, new)
        if catalogue := self._draft.catalogue:
            return catalogue.carry_over(text, self._draft.raw(new), self._language)
        return text

    def _kept_gaps(self, fresh: EntryFile, partners: dict[int, int]) -> Iterator[Edit]:
        """Not in a string file, where the keys and commas stand between the entries."""
        kept = {new: old for new, old in self._kept.items() if self.old[old].key is None}
        same = {partners[n] for n, o in kept.items() if self.old[o].layout == self._layouts[n]}
        return kept_gaps(self._existing, fresh, {partners[n]: o for n, o in kept.items()}, same)

    def _partners(self, file: EntryFile) -> dict[int, int]:
        """From the draft's entries to those of a file that was made from it."""
        entries = self._draft.entries
        if all(entry.key is not None for entry in entries):
            indexes = {entry.key: index for index, entry in enumerate(file.entries)}
            return {i: indexes[each.key] for i, each in enumerate(entries) if each.key in indexes}
        if len(entries) == len(file.entries):
            return {index: index for index in range(len(entries))}
        return dict(pair(shapes(self._draft), shapes(file)))

    def _facts(self, written: EntryFile) -> list[Fact]:
        """Those of the paragraphs that a person added have no source."""
        added = [self.old[index].text for index in self._added]
        texts = [digest(entry.text) for entry in written.entries]
        own = list(_without(texts, added, len(texts) - len(self._sources)))
        rest = EntryFile(written.text, [written.entries[i] for i in own], written.encoding)
        origins = {own[other]: index for index, other in self._partners(rest).items()}
        before, after = written_digests(self._existing), written_digests(written)
        facts = []
        for number, (entry, text) in enumerate(zip(written.entries, texts, strict=True)):
            if (index := origins.get(number)) is None:
                facts.append(Fact(entry.key, "", text, "", "person"))
                continue
            is_copy = index in self._copied and text == digest(self._draft.entries[index].text)
            author: Author = "source" if is_copy else "tolka"
            as_written = after[number]
            if (old := self._kept.get(index)) is not None:
                author = self.old[old].author
                if self.old[old].written != before[old]:  # an edit may have come along
                    as_written = self.old[old].written
            source, layout = self._sources[index], self._layouts[index]
            facts.append(Fact(entry.key, source, text, layout, author, as_written))
        return facts

    def _displaced(self) -> list[Displaced]:
        entries = self._existing.entries
        found = [
            (old, Displaced("changed", self._draft.entries[new].where, entries[old].text))
            for new, old in self._replaced.items()
        ]
        found += [(o, Displaced("removed", entries[o].where, entries[o].text)) for o in self._gone]
        now = [
            e for old, e in found if self.old[old].author == "person" and not entries[old].is_empty
        ]
        # After a kill, nobody may have seen those of the run before.
        return list(dict.fromkeys(self._earlier_displaced() * (len(self._records) > 1) + now))

    def _earlier_displaced(self) -> list[Displaced]:
        return list(dict.fromkeys(each for record in self._records for each in record.displaced))

    def _read(self, content: bytes) -> EntryFile:
        return read_entries(content, self._filename, self._language, self._draft.in_blocks)


def _is_done(entry: Entry) -> bool:
    """It has no words, or the source file has its translation already."""
    return not (entry.passages if entry.source is None else entry.is_unfinished)


def _is_skipped(entry: Entry, skipped_keys: Sequence[str]) -> bool:
    """A key's brackets, as in `items[0]`, are no character class."""
    return entry.key is not None and any(
        fnmatchcase(entry.where or "", glob.replace("[", "[[]")) for glob in skipped_keys
    )


def _outline(record: Record) -> tuple[str, list[tuple[str | None, str, str]]]:
    facts = sorted(record.facts, key=lambda fact: fact.key or "")
    return record.source, [(fact.key, fact.source, fact.layout) for fact in facts if fact.source]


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
