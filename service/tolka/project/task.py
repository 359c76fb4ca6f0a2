"""One source file in one language: read, translate what needs it, and write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tolka.errors import TolkaError
from tolka.formats import file_format, is_package
from tolka.formats.entries.entry import Entry
from tolka.formats.entries.reading import EntryFile, read_draft, read_entries
from tolka.project.backups import Backups
from tolka.project.edits import Edits, edits_in, find_edits, refusal
from tolka.project.files import read_file, write_file
from tolka.project.lock import Displaced, Lock
from tolka.project.sources import Task
from tolka.project.update import Update
from tolka.project.whole_files import Standing, file_digest, record_of, standing
from tolka.results import TranslatedFile, TranslatedSentence, TranslationWarning

Mode = Literal["translate", "update", "check"]
Status = Literal["written", "up to date", "out of date", "deleted", "failed"]
Translate = Callable[[bytes, str], TranslatedFile]  # a file, and the digests of lines to skip

_MISSING = "the file is missing"
_MOST_NAMED = 5  # places in a message
_FILLED = TranslationWarning(
    "nothing_translated",
    "The source has a translation of every entry already, and those were copied. If they are in "
    "another language, delete the output and give a source without them.",
)


@dataclass
class Outcome:
    task: Task
    status: Status
    message: str = ""  # why it failed, or in what it is out of date
    translated: int = 0  # strings and paragraphs, where they are told apart
    kept: int = 0
    removed: int = 0
    warnings: list[TranslationWarning] = field(default_factory=list)
    reminders: list[TranslationWarning] = field(default_factory=list)  # given by an earlier run
    sentences: Sequence[TranslatedSentence] = ()


def run_task(
    task: Task,
    mode: Mode,
    lock: Lock,
    backups: Backups,
    skipped_keys: Sequence[str],
    translate: Translate,
) -> Outcome:
    content, name = read_file(task.source), task.source.name
    records = lock.records(task.output)
    is_tracked = mode != "translate" or bool(records)
    if not is_tracked and (not skipped_keys or _is_zipped(task)):
        result = translate(content, "")
        backups.replace(task.output, result.content)
        warnings, sentences = list(result.warnings), result.sentences or ()
        return Outcome(task, "written", warnings=warnings, sentences=sentences)

    if _is_zipped(task):
        return _run_whole(task, mode, lock, content, translate)

    before = _read_if_present(task.output) if is_tracked else None
    draft = read_draft(content, name, task.language)
    existing = _read_existing(before, task, draft.in_blocks)
    update = Update(content, name, task.language, draft, existing, records, skipped_keys)
    if mode == "translate" and existing:
        has_corrections = any(fact.author == "person" for fact in update.old)
        if has_corrections or edits_in(existing, records) == Edits.SOME:
            raise refusal(task.output, lock.path)
        update = Update(content, name, task.language, draft, None, records, skipped_keys)

    source = lock.name(task.source)
    outcome = Outcome(task, "up to date", kept=update.kept_count)
    if mode == "check" and update.needs_model:
        return Outcome(task, "out of date", _faults(update, before))
    if update.is_current:
        after, record = before, update.current_record(source)
    else:
        translated = _translate(update, translate, outcome) if update.needs_model else None
        after, record = update.finish(translated, source)
    if existing is None and not update.needs_model and _is_filled(draft):
        outcome.warnings.append(_FILLED)
    if mode == "check" and after != before:
        return Outcome(task, "out of date", _faults(update, before))

    if after is not None and after != before:
        if is_tracked:
            _check_unchanged(task.output, before)
            lock.announce(task.output, update.present_record(source), record)
        is_own = existing is not None and edits_in(existing, records) == Edits.NONE
        (write_file if is_own else backups.replace)(task.output, after)
        outcome.status, outcome.removed = "written", len(update.gone)
    is_new = outcome.status == "written" or len(records) > 1
    corrections = [_warning(each) for each in record.displaced]
    (outcome.warnings if is_new else outcome.reminders).extend(corrections)
    outcome.sentences = _with_corrections(outcome.sentences, corrections)
    if is_tracked and mode != "check" and [record] != lock.records(task.output):
        lock.settle(task.output, record)
    return outcome


def remove_orphan(task: Task, mode: Mode, lock: Lock) -> Outcome:
    """Deletes the translation of a file that is gone, unless a person may have worked on it."""
    output, source = task.output, task.source
    content = _read_if_present(output)
    if content and find_edits(content, task.language, lock.records(output)) != Edits.NONE:
        message = f"{source} is gone. {output} may hold a person's work, so move or delete it."
        warnings = [TranslationWarning("source_removed", message)]
        return Outcome(task, "up to date", warnings=warnings)
    if mode == "check":
        return Outcome(task, "out of date" if content else "up to date", f"{source} is gone")
    try:
        output.unlink(missing_ok=True)
    except OSError as error:
        raise TolkaError(f"Cannot delete {output}: {error.strerror}.", "bad_output") from None
    lock.settle(output, None)
    return Outcome(task, "deleted")


def _run_whole(task: Task, mode: Mode, lock: Lock, content: bytes, translate: Translate) -> Outcome:
    """For a zipped document that the lock is to know."""
    before, records = _read_if_present(task.output), lock.records(task.output)
    name, fresh = lock.name(task.source), Standing(file_digest(content), is_corrected=False)
    old = standing(records, content, before) if before else None
    present = [record_of(name, old, before)] if old and before else []
    if old and old.source == fresh.source and mode != "translate":
        if mode == "update" and present != records:
            lock.settle(task.output, present[0])
        return Outcome(task, "up to date")
    if mode == "check":
        return Outcome(task, "out of date", "the source has changed" if old else _MISSING)
    if old and old.is_corrected and old.source == fresh.source:
        raise refusal(task.output, lock.path)
    if old and old.is_corrected:
        raise TolkaError(
            f"{task.source} has changed, but a person has edited {task.output}, which is left as "
            "it is. Move it away to get a new translation, and carry the corrections over.",
            "bad_output",
        )

    result = translate(content, "")
    record = record_of(name, fresh, result.content)
    _check_unchanged(task.output, before)
    lock.announce(task.output, *present, record)
    write_file(task.output, result.content)
    lock.settle(task.output, record)
    warnings, sentences = list(result.warnings), result.sentences or ()
    return Outcome(task, "written", warnings=warnings, sentences=sentences)


def _is_filled(draft: EntryFile) -> bool:
    """Whether the source holds translations, as a PO or XLIFF file may, and lacks none."""
    pairs = [entry for entry in draft.entries if entry.source is not None and entry.passages]
    return bool(pairs) and not any(entry.is_unfinished for entry in pairs)


def _is_zipped(task: Task) -> bool:
    return is_package(file_format(task.source.name))


def _check_unchanged(output: Path, before: bytes | None) -> None:
    if _read_if_present(output) != before:
        message = f"{output} was changed during the run, and is left as it is. Run again."
        raise TolkaError(message, "bad_output")


def _translate(update: Update, translate: Translate, outcome: Outcome) -> bytes:
    result = translate(*update.request())
    settled = update.settled_places()
    outcome.translated = len(update.missing) + len(update.stale)
    outcome.warnings += (each for each in result.warnings if each.where not in settled)
    outcome.sentences = [each for each in result.sentences or () if each.where not in settled]
    return result.content


def _read_if_present(path: Path) -> bytes | None:
    return read_file(path) if path.exists() else None


def _read_existing(content: bytes | None, task: Task, in_blocks: bool) -> EntryFile | None:
    if not content or content.isspace():
        return None
    try:
        return read_entries(content, task.source.name, task.language, in_blocks)
    except TolkaError as error:
        raise TolkaError(f"{task.output} is left as it is. {error}", "bad_output") from None


def _faults(update: Update, existing: bytes | None) -> str:
    if existing is None:
        return _MISSING
    groups = {"missing": update.missing, "stale": update.stale, "no longer needed": update.gone}
    faults = [f"{len(of):,} {name}{_places(of)}" for name, of in groups.items() if of]
    return "; ".join(faults) or "the source has changed around its texts"


def _places(entries: Sequence[Entry]) -> str:
    places = [" ".join(entry.where.split())[:60] for entry in entries if entry.where]
    more = ["…"] * (len(places) > _MOST_NAMED)
    return f" ({', '.join(places[:_MOST_NAMED] + more)})" if places else ""


def _with_corrections(
    sentences: Sequence[TranslatedSentence], corrections: list[TranslationWarning]
) -> list[TranslatedSentence]:
    """A report shows each beside the sentence that took its place, or else in a row of its own."""
    rows = list(sentences)
    first = {row.where: index for index, row in reversed(list(enumerate(rows)))}
    for each in corrections:
        if each.code == "correction_replaced" and (index := first.get(each.where)) is not None:
            rows[index] = replace(rows[index], warnings=(*rows[index].warnings, each))
        else:
            rows.append(TranslatedSentence("", "", None, "unchanged", (each,), each.where))
    return rows


def _warning(displaced: Displaced) -> TranslationWarning:
    text = displaced.text
    quote = f"“{text[1:-1] if len(text) > 1 and text[0] == text[-1] == chr(34) else text}”"
    if displaced.cause == "changed":
        message = f"The source has changed. The translation that a person wrote was {quote}."
        return TranslationWarning("correction_replaced", message, displaced.where)
    if displaced.cause == "between":
        message = f"The translation had this beside its texts, and the source does not: “{text}”."
        return TranslationWarning("edit_removed", message, displaced.where)
    message = f"The source no longer has this. The translation that a person wrote was {quote}."
    return TranslationWarning("correction_removed", message, displaced.where)
