"""Finds the locks that track the files which a command is about to write."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.project.files import identity, read_file
from tolka.project.history import Edits, find_edits, refusal
from tolka.project.lock import LOCK_NAME, Lock
from tolka.project.pattern import Pattern


class Tracked(NamedTuple):
    lock: Lock
    output: Path  # as the lock names it
    source: Path

    def is_pair(self, source: Path, output: Path) -> bool:
        return (self.source.resolve(), self.output.resolve()) == (
            source.resolve(),
            output.resolve(),
        )


class Locks:
    """The `given` one, and each `tolka.lock` in or above the current folder or a file's own."""

    def __init__(self, given: Path = Path(LOCK_NAME)) -> None:
        self._given = given
        self._read: dict[object, dict[object, Tracked]] = {}  # by the lock, then by the file

    def tracking(self, file: Path) -> list[Tracked]:
        """Under any of the file's names."""
        if not file.is_file():
            return []
        found = (self._files(lock).get(identity(file)) for lock in self._paths(file))
        return list(dict.fromkeys(filter(None, found)))

    def check_report(self, report: Path) -> None:
        for each in self.tracking(report):
            message = f"{report} is a translation in {each.lock.path}. Give --report another name."
            raise TolkaError(message, "bad_output")

    def _paths(self, file: Path) -> Iterator[Path]:
        places = [Path.cwd(), file.resolve().parent]
        places += (folder.resolve() for folder in file.absolute().parents)  # above a link
        folders = dict.fromkeys(each for place in places for each in (place, *place.parents))
        paths = self._given, *(Path(os.path.relpath(folder / LOCK_NAME)) for folder in folders)
        return filter(os.path.isfile, paths)

    def _files(self, path: Path) -> dict[object, Tracked]:
        if (key := identity(path)) not in self._read:
            lock = Lock(path)
            self._read[key] = {identity(pair[0]): Tracked(lock, *pair) for pair in lock.files()}
        return self._read[key]


def find_lock(pattern: Pattern, languages: Sequence[str]) -> Path:
    """The nearest lock, in or above the current folder, that has files where the pattern writes.

    One that has none belongs to another project. Without any, a new one goes in this folder.
    """
    folders = Path.cwd(), *Path.cwd().parents
    paths = [Path(os.path.relpath(folder / LOCK_NAME)) for folder in folders]
    paths = list(filter(os.path.isfile, paths))
    if paths not in ([], [Path(LOCK_NAME)]):
        for matcher in pattern.matcher(languages), pattern.matcher():  # a language may be new
            for path in paths:
                outputs = (os.path.abspath(output) for output, _ in Lock(path).files())  # noqa: PTH100
                if any(map(matcher.fullmatch, outputs)):
                    return path
    return Path(LOCK_NAME)


def check_unedited(file: Path, language: str, tracking: list[Tracked]) -> None:
    for lock, output, _ in tracking:
        if find_edits(read_file(file), language, lock.records(output)) == Edits.SOME:
            raise refusal(file, lock.path)
