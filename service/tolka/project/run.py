"""Takes every file of a project through its job, with one translator and one lock."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.formats import parse_file
from tolka.interface import Interface
from tolka.project.batch import run_together
from tolka.project.job import Mode, Outcome, remove_orphan, run_job
from tolka.project.lock import Lock
from tolka.project.sources import Job
from tolka.results import TranslatedFile

Ready = tuple[Interface, Mapping[str, Mapping[str, Any]]]  # with the options of each language
OnProgress = Callable[[int, int], None]  # bytes done, and in all

_ENDS_THE_RUN = {"unreachable", "bad_reply", "closed"}  # every other file would fail alike


class _Fatal(Exception):
    pass


@dataclass(frozen=True)
class Project:
    jobs: Sequence[Job]
    orphans: Sequence[Job]  # whose source is gone
    mode: Mode
    lock: Lock
    skipped_keys: Sequence[str] = ()


class Run:
    """`connect` is entered when the first file needs the model, and so perhaps never."""

    def __init__(
        self,
        project: Project,
        connect: Callable[[], AbstractContextManager[Ready]],
        on_progress: OnProgress,
    ) -> None:
        self._project = project
        self._connect = connect
        self._on_progress = on_progress
        self._stack = ExitStack()
        self._ready: Ready | None = None
        self._refusal: Exception | None = None
        self._connecting = threading.Lock()
        self._counting = threading.Lock()
        self._sizes = {job.source: _size(job.source) for job in project.jobs}
        self._total = sum(self._sizes[job.source] for job in project.jobs)
        self._done = 0
        self._done_of: dict[Job, int] = {}  # the running ones

    def outcomes(self) -> Generator[Outcome, None, None]:
        """A fault of one file is an outcome. One of the model or the server is raised."""
        project = self._project
        tasks = ((self._sizes[job.source], partial(self._run, job)) for job in project.jobs)
        try:
            yield from run_together(tasks)
            for job in project.orphans:
                yield _guarded(job, partial(remove_orphan, job, project.mode, project.lock))
        except _Fatal as fatal:
            raise fatal.args[0] from None
        finally:
            with self._connecting:
                self._refusal = TolkaError("The run has ended.", "closed")
                self._stack.close()
            project.lock.save()

    def _run(self, job: Job) -> Outcome:
        project, translate = self._project, partial(self._translate, job)
        work = partial(run_job, job, project.mode, project.lock, project.skipped_keys, translate)
        outcome = _guarded(job, work)
        self._advance(job, 1, 1)
        del self._done_of[job]
        return outcome

    def _translate(self, job: Job, content: bytes, skip_lines: str) -> TranslatedFile:
        if self._ready is None:  # a bad file is refused before a model is loaded
            parse_file(content, job.source.name, job.language)
        translator, options = self._translator()
        try:
            return translator.translate_file(
                content,
                job.source.name,
                job.language,
                on_progress=partial(self._advance, job),
                skip_lines=skip_lines or None,
                **options[job.language],
            )
        except TolkaError as error:
            if error.code in _ENDS_THE_RUN:
                raise _Fatal(error) from None
            raise

    def _translator(self) -> Ready:
        with self._connecting:
            if self._ready is None and self._refusal is None:
                try:
                    self._ready = self._stack.enter_context(self._connect())
                except Exception as error:  # for the main thread to raise, once
                    self._refusal = error
            if self._refusal or self._ready is None:
                raise _Fatal(self._refusal)
            return self._ready

    def _advance(self, job: Job, done: int, total: int) -> None:
        with self._counting:
            share = self._sizes[job.source] * done // max(total, 1)
            self._done += share - self._done_of.get(job, 0)
            self._done_of[job] = share
            self._on_progress(self._done, self._total)


def _guarded(job: Job, work: Callable[[], Outcome]) -> Outcome:
    try:
        return work()
    except TolkaError as error:
        is_named = error.code in ("bad_file", "bad_output", "bad_lock")
        return Outcome(job, "failed", f"{error}" if is_named else f"{job.source}: {error}")


def _size(path: Path) -> int:
    with suppress(OSError):  # its job will say why
        return path.stat().st_size
    return 0
