"""Decides, unit by unit, what an update does to a translated file. It reads and writes nothing.

Before it, `history.trace` gives each unit of the existing translation its entry of the lock. On
a first run there is no lock, so each counts as a person's, made from today's source.

After it, `update.Update` carries out the actions. A dropped text of a person's goes to the lock
and the report, as a `lock.Displaced`. Any other dropped text is just gone.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tolka.formats.document import Unit
from tolka.project.contents import placeholder_fault
from tolka.project.keys import Keys
from tolka.project.lock import LockEntry, source_digest, text_digest, wording_digest

# In all of this file, `new` is an index in the source, and `old` one in the existing translation.


class Keep(NamedTuple):
    """A text that is written without the model."""

    new: int | None  # None for a paragraph that a person added; it follows the one that it followed
    old: int | None  # None if the source's own text is copied


class Translate(NamedTuple):
    new: int
    old: int | None = None  # a translation that stays, but lacks some of its plural forms


class Drop(NamedTuple):
    old: int
    new: int | None  # the unit that takes its place; None if its source is gone


Action = Keep | Translate | Drop


def merge(
    lock: Sequence[LockEntry],
    source: Sequence[Unit],
    existing: Sequence[Unit],
    keys: Keys = Keys(),  # noqa: B008
    accept: bool = False,
) -> list[Action]:
    """Each unit of `source` and each of `existing` is kept, translated or dropped exactly once.

    `lock[old]` says what `existing[old]` was made from, and by whom: "tolka", a "person", or
    "source" for an untranslated copy. A translation stays for as long as the source still has
    what it was made from. A person's also stays if it still fits the source that took that one's
    place. With `accept`, so does any that has the right placeholders.
    """
    kept = {
        new: old
        for new, old in _same_source(lock, source, existing, keys).items()
        if _may_stay(lock[old], source[new], keys)
    }
    changed = _replaced(lock, source, kept)
    accepted = _acceptable(lock, source, kept, changed) if accept else set()
    accepted = {new for new in accepted if not _is_broken(existing[changed[new]], source[new])}
    kept |= {
        new: old
        for new, old in changed.items()
        if _can_serve(existing[old], source[new])
        and (new in accepted or _still_fits(lock[old], source[new], keys))
    }
    kept |= _restyled(lock, source, existing, kept)
    actions: list[Action] = []
    for new, unit in enumerate(source):
        old = kept.get(new)
        is_complete = old is not None and not _has_gaps(existing[old])
        is_settled = is_complete or is_copied(unit, keys)
        actions.append(Keep(new, old) if is_settled else Translate(new, old))

    replaced = _replaced(lock, source, kept)
    actions += (Drop(old, new) for new, old in replaced.items())
    for old in sorted(set(range(len(lock))) - {*kept.values(), *replaced.values()}):
        is_added = lock[old].key is None and not lock[old].source
        actions.append(Keep(None, old) if is_added else Drop(old, None))
    return actions


def is_copied(unit: Unit, keys: Keys) -> bool:
    """It has no words, the source file has its translation already, or the user skips it."""
    return not unit.is_open or keys.exempts(unit)


def _is_broken(translation: Unit, unit: Unit) -> bool:
    return unit.key is not None and bool(placeholder_fault(unit, translation))


def _has_gaps(translation: Unit) -> bool:
    return translation.target is not None and translation.is_open


def _same_source(
    lock: Sequence[LockEntry],
    source: Sequence[Unit],
    existing: Sequence[Unit],
    keys: Keys,
) -> dict[int, int]:
    """For each unit of the source, any translation that was made from the same text."""
    digests, by_key = [source_digest(unit) for unit in source], _by_key(lock)
    found: dict[int, int] = {}

    # It is under the same key. An empty translation counts only for an empty source.
    for new, unit in enumerate(source):
        old = by_key.get(unit.key)
        if old is None or lock[old].source != digests[new]:
            continue
        if not existing[old].is_empty or (unit.is_empty and is_copied(unit, keys)):
            found[new] = old

    # Without keys it is in the same order, so of equal paragraphs each finds its own.
    if not by_key:
        matcher = SequenceMatcher(None, digests, [entry.source for entry in lock])
        for new, old, size in matcher.get_matching_blocks():
            found |= {new + n: old + n for n in range(size)}

    # It has moved, or its key was renamed. A unit that holds its own source and key cannot.
    left: defaultdict[str, deque[int]] = defaultdict(deque)
    for old in sorted(set(range(len(lock))) - set(found.values())):
        if not existing[old].is_empty:
            left[lock[old].source].append(old)
    for new, unit in enumerate(source):
        if new not in found and unit.target is None and left[digests[new]]:
            found[new] = left[digests[new]].popleft()
    return found


def _may_stay(entry: LockEntry, unit: Unit, keys: Keys) -> bool:
    """Whether a translation is still wanted, given that its source is the same."""
    if entry.author == "person":
        return entry.fuzzy_by != "person"  # a guess, which gettext does not show
    if entry.author == "tolka":  # it gives way to a translation in the source file
        source_has_one = unit.target is not None and unit.passages and not unit.is_open
        return not source_has_one and not keys.exempts(unit)
    return is_copied(unit, keys) and entry.text == text_digest(unit)  # "source": still a true copy


def _can_serve(translation: Unit, unit: Unit) -> bool:
    """For a source that has changed. Not if the file states that it translates another."""
    has_only_key = bool(unit.original) and translation.source == unit.source
    return not translation.is_empty and (unit.target is None or has_only_key)


def _acceptable(
    lock: Sequence[LockEntry], source: Sequence[Unit], kept: dict[int, int], changed: dict[int, int]
) -> set[int]:
    """Those of `changed` that surely have their own translation, which is not a mere copy.

    If a paragraph was added or removed beside a changed one, either may be the changed one.
    """
    paired_new, paired_old = {*kept, len(source)}, {*kept.values(), None}
    for new, old in sorted(changed.items(), reverse=True):
        if source[new].key is not None or (
            new + 1 in paired_new and _next(lock, old) in paired_old
        ):
            paired_new.add(new)
            paired_old.add(old)
    return {new for new in changed.keys() & paired_new if lock[changed[new]].author != "source"}


def _still_fits(entry: LockEntry, unit: Unit, keys: Keys) -> bool:
    """Whether a person's text suits a source that has changed since the last update.

    It does if the text was edited since then too (`is_edited`), or if the source has changed only
    in case, spacing or final punctuation, which `wording_digest` ignores.
    """
    if entry.author != "person":
        return False
    if keys.omits(unit):  # Tolka has nothing to put in its place
        return True
    return entry.is_edited or (bool(entry.wording) and entry.wording == wording_digest(unit))


def _restyled(
    lock: Sequence[LockEntry],
    source: Sequence[Unit],
    existing: Sequence[Unit],
    kept: dict[int, int],
) -> dict[int, int]:
    """In a file with both languages: a person's text whose own source has the same words.

    Its key may have changed too, since keys are often made from the source.
    """
    keys, used = {unit.key for unit in source}, set(kept.values())
    left: dict[tuple[str | None, str], int] = {}  # by its key if that is still in use, and wording
    for old, (entry, unit) in enumerate(zip(lock, existing, strict=True)):
        is_own = entry.author == "person" and entry.fuzzy_by != "person"
        if is_own and unit.target and not unit.is_empty and unit.passages and old not in used:
            left.setdefault((unit.key if unit.key in keys else None, wording_digest(unit)), old)
    found = {}
    for new, unit in enumerate(source):
        if left and new not in kept and unit.is_open and not unit.original:
            wording = wording_digest(unit)
            if name := next((n for n in ((unit.key, wording), (None, wording)) if n in left), None):
                found[new] = left.pop(name)
    return found


def _replaced(
    lock: Sequence[LockEntry], source: Sequence[Unit], kept: dict[int, int]
) -> dict[int, int]:
    """For each unit of the source that keeps no translation, the one that stood in its place."""
    by_key, used = _by_key(lock), set(kept.values())
    replaced: dict[int, int] = {}
    previous = -1
    for new, unit in enumerate(source):
        if new in kept:
            previous = kept[new]
            continue
        old = _next(lock, previous) if unit.key is None else by_key.get(unit.key)
        if old is not None and old not in used:
            used.add(old)
            replaced[new] = previous = old
    return replaced


def _next(lock: Sequence[LockEntry], old: int) -> int | None:
    """The next paragraph that a person did not add."""
    return next((index for index in range(old + 1, len(lock)) if lock[index].source), None)


def _by_key(lock: Sequence[LockEntry]) -> dict[str | None, int]:
    return {entry.key: old for old, entry in enumerate(lock) if entry.key is not None}
