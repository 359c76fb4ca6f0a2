"""One source file in one language: read, translate what needs it, and write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tolka.errors import TolkaError
from tolka.formats.document import Document, Unit
from tolka.project.contents import conflict_line
from tolka.project.displaced import reminder, warning
from tolka.project.files import Backups, read_file, write_file
from tolka.project.history import (
    Edits,
    as_whole,
    edits_in,
    find_edits,
    is_whole,
    read_as_written,
    refusal,
)
from tolka.project.keys import Keys
from tolka.project.lock import Lock, Record
from tolka.project.sources import Task
from tolka.project.update import Update, plan, read_draft
from tolka.results import TranslatedFile, TranslatedSentence, TranslationWarning

Mode = Literal["translate", "update", "check", "accept"]
FileStatus = Literal["written", "up to date", "out of date", "deleted", "failed"]
Translate = Callable[[bytes, str], TranslatedFile]  # a file, and the digests of lines to skip

_MISSING = "the file is missing"
_STALE = "--update replaces stale translations. If they still fit, --accept keeps them."
_DISPLACED = "The lock keeps what people wrote until --accept dismisses it."
_NOT_ACCEPTED = "What is out of date cannot be accepted. Correct it, or run --update."
_MOST_NAMED = 5  # places in a message
_FILLED = TranslationWarning(
    "nothing_translated",
    "The source has a translation of every entry already, and those were copied. If they are in "
    "another language, delete the output and give a source without them.",
)
_BOTH = TranslationWarning(
    "changed_together",
    "The source and its translation have both changed since the last update, so the translation "
    "is kept. If it was written for the old source, correct it or delete it.",
)


@dataclass
class Outcome:
    task: Task
    status: FileStatus
    message: str = ""  # why it failed, or in what it is out of date
    translated: int = 0  # strings and paragraphs, where they are told apart
    kept: int = 0
    removed: int = 0
    accepted: int = 0
    dismissed: int = 0  # people's texts that the lock held
    advice: str = ""  # said once, after all files
    warnings: list[TranslationWarning] = field(default_factory=list)
    reminders: list[TranslationWarning] = field(default_factory=list)  # given by an earlier run
    sentences: Sequence[TranslatedSentence] = ()


def run_task(
    task: Task,
    mode: Mode,
    lock: Lock,
    backups: Backups,
    keys: Keys,
    translate: Translate,
) -> Outcome:
    if mode == "accept":
        return _accept(task, lock, backups, keys, translate)
    content, name = read_file(task.source), task.source.name
    records = lock.records(task.output)
    is_tracked = mode != "translate" or bool(records)
    # With nothing to keep or to skip, the file is translated as one unit.
    draft = (
        read_draft(content, name, task.language) if is_tracked or any(keys) else as_whole(content)
    )
    before = _read_if_present(task.output) if is_tracked else None
    existing = _read_existing(before, task, draft)
    if mode != "translate" and existing and not records:
        records = lock.adopt(task.output, task.source, existing.units)
    update = plan(content, name, task.language, draft, existing, records, keys)
    if mode != "check" and is_whole(draft) and update.displaced:
        raise TolkaError(
            f"{task.source} has changed, but a person has edited {task.output}, which is left as "
            "it is. Move it away to get a new translation, and carry the corrections over. If it "
            "still fits, give --accept.",
            "bad_output",
        )
    if mode == "translate" and existing:
        has_corrections = any(entry.author == "person" for entry in update.lock)
        if has_corrections or edits_in(existing, records) == Edits.SOME:
            raise refusal(task.output, lock.path)
        update = plan(content, name, task.language, draft, None, records, keys)

    source = lock.name(task.source)
    outcome = Outcome(task, "up to date")
    if not is_whole(draft):
        outcome.kept, outcome.translated = (
            update.kept_count,
            len(update.missing + update.stale + update.fuzzy),
        )
    broken = list(update.broken())
    for unit, fault in broken:
        message = f"The translation {fault}. Correct it, or delete it."
        outcome.warnings.append(TranslationWarning("broken_placeholder", message, unit.place))
    if mode == "check" and (count := update.draft_count):
        message = f"Fuzzy entries of Tolka's, which wait for review: {count:,}."
        outcome.warnings.append(TranslationWarning("awaiting_review", message))
    failed_check = Outcome(
        task,
        "out of date",
        _faults(update, [unit for unit, _ in broken], before),
        warnings=list(outcome.warnings),
        reminders=list(map(reminder, update.reminders)),
        advice=_STALE if update.has_stale_text else "",
    )
    if mode == "check" and (update.needs_model or broken):
        if is_whole(draft):
            failed_check.message = "the source has changed" if existing else _MISSING
        return failed_check
    if update.is_current:
        after, record = before, update.current_record(source)
    else:
        translated = _translate(update, translate, outcome) if update.needs_model else None
        after, record = update.finish(translated, source)
    if existing is None and not update.needs_model and _is_filled(draft):
        outcome.warnings.append(_FILLED)
    if mode == "check" and after != before:
        return failed_check

    if after is not None and (after != before or (is_whole(draft) and update.needs_model)):
        if is_tracked:
            _check_unchanged(task.output, before)
            lock.write_ahead(task.output, update.present_record(source), record)
        is_own = existing is not None and edits_in(existing, records) == Edits.NONE
        (write_file if is_own else backups.replace)(task.output, after)
        outcome.status, outcome.removed = "written", len(update.gone)
    seen = set(update.reminders) if len(records) == 1 else set()  # but not after a kill
    fresh = [warning(each) for each in record.displaced if each not in seen]
    outcome.reminders = [reminder(each) for each in record.displaced if each in seen]
    outcome.warnings += fresh
    outcome.advice = _DISPLACED if fresh else ""
    outcome.warnings += (replace(_BOTH, where=unit.place) for unit in update.changed_together)
    outcome.sentences = _with_corrections(outcome.sentences, [*outcome.reminders, *fresh])
    if is_tracked and mode != "check":
        lock.commit(task.output, record)
    return outcome


def plan_update(task: Task, lock: Lock, keys: Keys, accept: bool = False) -> Update:
    """Another thread may be writing the file meanwhile."""
    content, name = read_file(task.source), task.source.name
    draft = read_draft(content, name, task.language)
    records, before = lock.records(task.output), _read_if_present(task.output)
    while records != (later := lock.records(task.output)):
        records, before = later, _read_if_present(task.output)
    existing = _read_existing(before, task, draft)
    if existing and not records:
        records = lock.adopt(task.output, task.source, existing.units)
    return plan(content, name, task.language, draft, existing, records, keys, accept)


def _accept(task: Task, lock: Lock, backups: Backups, keys: Keys, translate: Translate) -> Outcome:
    """Changes only the lock, and then tells what a check still finds."""
    update = plan_update(task, lock, keys, accept=True)
    records = lock.records(task.output)
    if update.lock or records:
        source = lock.name(task.source)
        lock.commit(task.output, Record(source, update.current_record(source).entries))
    outcome = run_task(task, "check", lock, backups, keys, translate)
    advice = _NOT_ACCEPTED if outcome.status == "out of date" else ""
    dismissed = len({each for record in records for each in record.displaced})
    return replace(
        outcome, kept=0, accepted=update.changed_count, dismissed=dismissed, advice=advice
    )


def remove_orphan(task: Task, mode: Mode, lock: Lock) -> Outcome:
    """Deletes the translation of a file that is gone, unless a person may have worked on it."""
    output, source = task.output, task.source
    content, records = _read_if_present(output), lock.records(output)
    has_displaced = any(record.displaced for record in records)  # those would go with the file
    if content and (has_displaced or find_edits(content, task.language, records) != Edits.NONE):
        message = f"{source} is gone. {output} may hold a person's work, so move or delete it."
        warnings = [TranslationWarning("source_removed", message)]
        return Outcome(task, "up to date", warnings=warnings)
    if mode != "update":
        return Outcome(task, "out of date" if content else "up to date", f"{source} is gone")
    try:
        output.unlink(missing_ok=True)
    except OSError as error:
        raise TolkaError(f"Cannot delete {output}: {error.strerror}.", "bad_output") from None
    lock.commit(output, None)
    return Outcome(task, "deleted")


def _is_filled(draft: Document) -> bool:
    """Whether the source holds translations, as a PO or XLIFF file may, and lacks none."""
    pairs = [unit for unit in draft.units if unit.target is not None and unit.passages]
    return bool(pairs) and not any(unit.is_open for unit in pairs)


def _check_unchanged(output: Path, before: bytes | None) -> None:
    if _read_if_present(output) != before:
        message = f"{output} was changed during the run, and is left as it is. Run again."
        raise TolkaError(message, "bad_output")


def _translate(update: Update, translate: Translate, outcome: Outcome) -> bytes:
    result = translate(*update.request())
    settled = update.settled_places()
    outcome.warnings += (each for each in result.warnings if each.where not in settled)
    outcome.sentences = [each for each in result.sentences or () if each.where not in settled]
    return result.content


def _read_if_present(path: Path) -> bytes | None:
    return read_file(path) if path.exists() else None


def _read_existing(content: bytes | None, task: Task, draft: Document) -> Document | None:
    if not content or (content.isspace() and not is_whole(draft)):
        return None
    if not is_whole(draft) and (
        line := conflict_line(content.decode(errors="replace"), draft.text)
    ):
        message = f"{task.output} has a conflict mark at line {line}. Resolve the conflict first."
        raise TolkaError(message, "bad_output")
    try:
        return read_as_written(content, task.source.name, task.language, like=draft)
    except TolkaError as error:
        raise TolkaError(f"{task.output} is left as it is. {error}", "bad_output") from None


def _faults(update: Update, broken: list[Unit], existing: bytes | None) -> str:
    if existing is None:
        return _MISSING
    groups = {
        "missing": update.missing,
        "stale": update.stale,
        "fuzzy": update.fuzzy,
        "obsolete but needed again": update.returned,
        "no longer needed": update.gone,
        "with broken placeholders": broken,
    }
    faults = [f"{len(of):,} {name}{_places(of)}" for name, of in groups.items() if of]
    return "; ".join(faults) or "the source has changed around its texts"


def _places(units: Sequence[Unit]) -> str:
    places = [" ".join(unit.place.split())[:60] for unit in units if unit.place]
    more = ["…"] * (len(places) > _MOST_NAMED)
    return f" ({', '.join(places[:_MOST_NAMED] + more)})" if places else ""


def _with_corrections(
    sentences: Sequence[TranslatedSentence], corrections: list[TranslationWarning]
) -> list[TranslatedSentence]:
    """A report shows each beside the sentence that took its place, or else in a row of its own."""
    rows = list(sentences)
    first = {row.where: index for index, row in reversed(list(enumerate(rows)))}
    for each in corrections:
        if each.code.endswith("_replaced") and (index := first.get(each.where)) is not None:
            rows[index] = replace(rows[index], warnings=(*rows[index].warnings, each))
        else:
            rows.append(TranslatedSentence("", "", None, "unchanged", (each,), each.where))
    return rows
