"""`tolka.lock`: for each translated file, what each of its texts was made from, and by whom.

Each line is JSON. An empty line follows each, since git takes changes of adjacent lines for a
conflict. While a run goes on, it appends records. When it ends, it writes the file anew, sorted.
"""

import fcntl
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from tolka.errors import TolkaError
from tolka.formats.document import Unit
from tolka.project.files import write_file
from tolka.text.digests import digest
from tolka.text.marking.protected import find_protected

LOCK_NAME = "tolka.lock"
VERSION = 2  # version 1 lacks the fields that have a default

OBSOLETE = "obsolete"  # in place of `written`, for a `#~` entry of gettext, which is no unit

Author = Literal["tolka", "person", "source"]  # "source": it is a copy
Cause = Literal["changed", "removed", "between", "fuzzy"]

_HEADER = json.dumps({"version": VERSION}) + "\n\n"
_CONFLICT_MARK = re.compile(r"([<=>|])\1{6}")
_FINAL_PUNCTUATION = ".:!?…。：！？"
_SPACING = re.compile(r"(?<!\d)\s|\s(?!\d)")  # `1 2` is not `12`


class LockEntry(NamedTuple):
    """About one unit of a translated file."""

    key: str | None
    source: str  # a digest, as are the next two; empty for a paragraph that a person added
    text: str
    layout: str  # of what stands before the unit in the source
    author: Author
    written: str = ""  # of the unit and what stands before it, as Tolka wrote them; or unknown
    # The next two are only for a person's text.
    wording: str = ""  # the `wording_digest` of its source; or unknown
    fuzzy_by: str = ""  # the author of its fuzzy flag, if it has one
    is_edited: bool = False  # since the last update; not stored


class Displaced(NamedTuple):
    """A person's text that an update took out of the file, and that nobody has dealt with."""

    cause: Cause  # what happened to its source, or that it stood between the units
    where: str | None
    text: str
    source: str = ""  # the digest of the paragraph in its place, whose line may change


@dataclass
class Record:
    source: str
    entries: list[LockEntry] = field(default_factory=list)
    displaced: list[Displaced] = field(default_factory=list)


def source_digest(unit: Unit) -> str:
    return unit.file_digest or digest(unit.basis)


def wording_digest(unit: Unit) -> str:
    """The same for sources that differ only in case, spacing or final punctuation."""
    if unit.file_digest:
        return ""
    if unit.target is None or unit.original:
        texts = [unit.original or unit.source + unit.basis.removeprefix(unit.text)]
    else:
        texts = unit.basis.split("\0")  # its context and its plural forms
    text = "\n".join(texts)
    words = "\0".join(
        _SPACING.sub("", each).casefold().rstrip(_FINAL_PUNCTUATION) for each in texts
    )
    literals = (text[each.start : each.end] for each in find_protected(text))  # their case counts
    return digest("\0".join([words, *(each.replace(" ", "") for each in literals)]))


def text_digest(unit: Unit) -> str:
    return unit.file_digest or digest(unit.text)


class Lock:
    """A file has several records only after a kill or a merge. Any thread may call this."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = path.absolute().parent
        try:
            content = path.read_bytes() if path.exists() else b""
        except OSError as error:
            raise TolkaError(f"Cannot read {path}: {error.strerror}.", "bad_lock") from None
        text = content.decode("utf-8-sig", "replace")
        self._records = _parse(text, path)
        self.has_conflict = any(map(_CONFLICT_MARK.match, text.splitlines()))
        self._is_changed = False
        self._is_appending = False
        self._mutex = threading.Lock()

    def name(self, path: Path) -> str:
        """The same on every machine, and from whichever folder the command is run."""
        return Path(os.path.relpath(path, self._folder)).as_posix()

    def files(self) -> list[tuple[Path, Path]]:
        """Each translated file, and its source."""
        return [(self._path(name), self._path(of[-1].source)) for name, of in self._records.items()]

    def records(self, output: Path) -> list[Record]:
        return self._records.get(self.name(output), [])

    def adopt(self, output: Path, source: Path, units: Sequence[Unit]) -> list[Record]:
        """For an untracked file: the records of one that is gone, if it had most of these texts."""
        present = set(map(text_digest, units))

        def likeness(name: str) -> float:
            texts, old_source = self._vanished[name], self._records[name][-1].source
            if old_source != self.name(source) and self._path(old_source).exists():
                return 0  # it is only missing
            return 2 * len(texts & present) / max(len(texts) + len(present), 1)

        with self._mutex:
            if adopted := self.records(output):  # by another thread
                return adopted
            name = max(self._vanished, key=likeness, default=None)
            if name is None or likeness(name) < 0.5:
                return []
            del self._vanished[name]
            records = self._records[self.name(output)] = self._records.pop(name)
            self._is_changed = True
            return records

    @cached_property
    def _vanished(self) -> dict[str, set[str]]:
        """The digests of the texts in each file that does not exist."""
        return {
            name: {each.text for each in records[-1].entries}
            for name, records in self._records.items()
            if not self._path(name).exists()
        }

    def write_ahead(self, output: Path, *records: Record) -> None:
        """Call before a file is replaced, with its old and its new record. One will be true."""
        name = self.name(output)
        with self._mutex:
            if not self._is_appending:  # which also drops a line that a kill cut off
                write_file(self.path, self._content())
                self._is_appending = True
            try:
                with self.path.open("ab") as stream:
                    stream.write("".join(_write(name, r, counted=True) for r in records).encode())
            except OSError as error:
                message = f"Cannot write {self.path}: {error.strerror}."
                raise TolkaError(message, "bad_lock") from None
            self._records[name] = [*self._records.get(name, ()), *records]
            self._is_changed = True

    def commit(self, output: Path, record: Record | None) -> None:
        """The one record that is true now, or None for a file that is gone."""
        name = self.name(output)
        with self._mutex:
            before = [_write(name, each) for each in self._records.pop(name, ())]
            if record:
                self._records[name] = [record]
            self._is_changed |= before != ([_write(name, record)] if record else [])

    def save(self) -> None:
        with self._mutex:
            if self._is_changed or self.has_conflict:
                write_file(self.path, self._content())
                self._is_changed = self._is_appending = self.has_conflict = False

    def _path(self, name: str) -> Path:
        return Path(os.path.relpath(self._folder / name))

    def _content(self) -> bytes:
        names = sorted(self._records)
        records = (_write(name, record) for name in names for record in self._records[name])
        return (_HEADER + "".join(records)).encode()


@contextmanager
def exclusively(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Two runs would each write the lock without the other's records."""
    try:
        folder = os.open(path.absolute().parent, os.O_RDONLY)  # the file itself gets replaced
    except OSError as error:
        raise TolkaError(f"Cannot use {path}: {error.strerror}.", "bad_lock") from None
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _write(name: str, record: Record, counted: bool = False) -> str:
    """The count shows a record that was cut off. Saved locks omit it, to avoid merge conflicts."""
    # Keys are sorted, so that two branches that both add one at the end change different places.
    entries = sorted(record.entries, key=lambda entry: entry.key or "")
    rows = [
        {"file": name, "source": record.source} | ({"count": len(entries)} if counted else {}),
        *(
            {key: value for key, value in each._asdict().items() if value or key != "source"}
            for each in record.displaced
        ),
        *map(_row, entries),
    ]
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n\n" for row in rows)
    return text.encode(errors="backslashreplace").decode()  # a name need not be UTF-8


def _row(entry: LockEntry) -> list[object]:
    row: list[object] = list(entry[:-1])
    while not row[-1]:
        row.pop()
    return row


def _parse(text: str, path: Path) -> dict[str, list[Record]]:
    records: dict[str, list[Record]] = {}
    record: Record | None = None
    version: object = None
    counted: list[tuple[str, Record, object]] = []
    lines = re.split(r"\r\n?|\n", text)
    for number, line in enumerate(lines, 1):
        if not line.strip() or _CONFLICT_MARK.match(line):  # both sides of a conflict count
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            if version and number == len(lines):  # a kill cut it off
                break
            row = None
        match row:
            case {"version": int()}:
                if (version := row["version"]) not in (1, VERSION):
                    raise TolkaError(
                        f"{path} has version {version}, and this Tolka reads up to {VERSION}. "
                        "Install a newer Tolka.",
                        "bad_lock",
                    )
            case {"file": str(name), "source": str(source)} if version:
                record = Record(source)
                records.setdefault(name, []).append(record)
                counted += [(name, record, row["count"])] if "count" in row else []
            case {"cause": cause, "where": str() | None, "text": str()} if (
                record and cause in get_args(Cause)
            ):
                in_place = str(row.get("source", ""))
                record.displaced.append(Displaced(cause, row["where"], row["text"], in_place))
            case [str() | None, str(), str(), str(), author, *rest] if (
                record
                and author in get_args(Author)
                and len(rest) <= 3
                and all(isinstance(each, str) for each in rest)
            ):
                record.entries.append(LockEntry(*row))
            case _:
                raise TolkaError(
                    f"Line {number} of {path} is not what Tolka writes. Restore the file, or "
                    "delete it: then every existing translation counts as a person's.",
                    "bad_lock",
                )
    for name, record, count in counted:
        if len(record.entries) != count:
            records[name].remove(record)
    return {name: whole for name, whole in records.items() if whole}
