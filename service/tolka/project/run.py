"""Runs the tasks of a project together, so that small files fill the model's batches."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from tolka.errors import TolkaError
from tolka.formats import read
from tolka.interface import Interface
from tolka.project.files import Backups
from tolka.project.keys import Keys
from tolka.project.lock import Lock
from tolka.project.own_memory import Pair, own_pairs, single_words, with_reuse_warnings
from tolka.project.sources import Task
from tolka.project.task import Mode, Outcome, remove_orphan, run_task
from tolka.results import TranslatedFile, TranslationWarning

# With what gives a language's options, from the project's own translations into it.
Ready = tuple[Interface, Callable[[str, list[Pair]], Mapping[str, Any]]]
OnProgress = Callable[[int, int], None]  # bytes done, and in all

_ENDS_THE_RUN = {"unreachable", "bad_reply", "closed"}  # every other file would fail alike

T = TypeVar("T")

_MOST_FILES = 96  # in flight; a client has 100 connections
_MOST_BYTES = 50_000  # in flight, beyond two files; a server queues 60,000 characters


class _Fatal(Exception):
    pass


@dataclass(frozen=True)
class Project:
    tasks: Sequence[Task]
    orphans: Sequence[Task]  # whose source is gone
    mode: Mode
    lock: Lock
    backups: Backups
    keys: Keys


class ProjectRunner:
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
        self._options: dict[str, Mapping[str, Any]] = {}  # by language
        self._single_words: dict[str, set[Pair]] = {}  # of its own memory, by language
        self._refusal: Exception | None = None
        self._connecting = threading.Lock()
        self._counting = threading.Lock()
        self._sizes = {task.source: _size(task.source) for task in project.tasks}
        self._total = sum(self._sizes[task.source] for task in project.tasks)
        # By language, so that a better one does not take over midway.
        self._models: dict[str, dict[str, None]] = {}
        self._done = 0
        self._done_of: dict[Task, int] = {}  # the running ones

    def outcomes(self) -> Generator[Outcome, None, None]:
        """A fault of one file is an outcome. One of the model or the server is raised."""
        project = self._project
        sized = ((self._sizes[task.source], partial(self._run, task)) for task in project.tasks)
        try:
            yield from _run_together(sized)
            if project.mode == "check" and project.lock.has_conflict:
                lock = Task(project.lock.path, "", project.lock.path)
                yield Outcome(lock, "out of date", "it has conflict marks, which --update resolves")
            # A renamed file has taken its records along.
            for task in (each for each in project.orphans if project.lock.records(each.output)):
                yield _guarded(task, partial(remove_orphan, task, project.mode, project.lock))
        except _Fatal as fatal:
            raise fatal.args[0] from None
        finally:
            with self._connecting:
                self._refusal = TolkaError("The run has ended.", "closed")
                self._stack.close()
            if project.mode != "check":
                project.lock.save()

    def _run(self, task: Task) -> Outcome:
        project, translate = self._project, partial(self._translate, task)
        work = partial(
            run_task,
            task,
            project.mode,
            project.lock,
            project.backups,
            project.keys,
            translate,
        )
        outcome = _guarded(task, work)
        self._advance(task, 1, 1)
        del self._done_of[task]
        return outcome

    def _translate(self, task: Task, content: bytes, skip_lines: str) -> TranslatedFile:
        """A folder's figures and scans are copied, so that they do not fail each run."""
        try:
            return self._by_model(task, content, skip_lines)
        except TolkaError as error:
            if error.code != "no_text" or not task.is_found:
                raise
            warning = TranslationWarning("no_text", f"{error} It is copied as it is.")
            return TranslatedFile(content, (warning,))

    def _by_model(self, task: Task, content: bytes, skip_lines: str) -> TranslatedFile:
        if self._ready is None:  # a bad file is refused before a model is loaded
            read(content, task.source.name, task.language)
        translator, options = self._translator(task.language)
        if words := self._single_words[task.language]:
            options = {**options, "sentences": True}
        if task.source.suffix.lower() != ".pdf":
            options = {**options, "bilingual": None}
        try:
            file = translator.translate_file(
                content,
                task.source.name,
                task.language,
                on_progress=partial(self._advance, task),
                skip_lines=skip_lines or None,
                prefer_models=list(self._models.get(task.language, ())) or None,
                **options,
            )
        except TolkaError as error:
            if error.code in _ENDS_THE_RUN:
                raise _Fatal(error) from None
            raise
        self._models.setdefault(task.language, {}).update(dict.fromkeys(file.models))
        return with_reuse_warnings(file, words)

    def _translator(self, language: str) -> tuple[Interface, Mapping[str, Any]]:
        with self._connecting:
            if language not in self._options and self._refusal is None:
                try:
                    self._ready = self._ready or self._stack.enter_context(self._connect())
                    own = self._own_pairs(language)
                    self._single_words[language] = single_words(own)
                    self._options[language] = self._ready[1](language, own)
                except Exception as error:  # for the main thread to raise, once
                    self._refusal = error
            if self._refusal or self._ready is None:
                raise _Fatal(self._refusal)
            return self._ready[0], self._options[language]

    def _own_pairs(self, language: str) -> list[Pair]:
        """Only an update knows who wrote what."""
        project = self._project
        tasks = (task for task in project.tasks if task.language == language)
        return own_pairs(tasks, project.lock, project.keys) if project.mode == "update" else []

    def _advance(self, task: Task, done: int, total: int) -> None:
        with self._counting:
            share = self._sizes[task.source] * done // max(total, 1)
            self._done += share - self._done_of.get(task, 0)
            self._done_of[task] = share
            self._on_progress(self._done, self._total)


def _guarded(task: Task, work: Callable[[], Outcome]) -> Outcome:
    try:
        return work()
    except TolkaError as error:
        is_named = error.code in ("bad_file", "bad_output", "bad_lock")
        return Outcome(task, "failed", f"{error}" if is_named else f"{task.source}: {error}")


def _size(path: Path) -> int:
    with suppress(OSError):  # its task will say why
        return path.stat().st_size
    return 0


def _run_together(tasks: Iterable[tuple[int, Callable[[], T]]]) -> Iterator[T]:
    """Each task comes with its size in bytes. Results come as they are ready.

    If the caller stops early, tasks that have begun run on until their translator is closed.
    """
    pool = ThreadPoolExecutor(_MOST_FILES, "tolka-file")
    finished: SimpleQueue[Future[T]] = SimpleQueue()
    sizes: dict[Future[T], int] = {}

    def next_result() -> T:
        future = finished.get()
        del sizes[future]
        return future.result()

    try:
        for size, task in tasks:
            while len(sizes) >= _MOST_FILES or (
                len(sizes) >= 2 and sum(sizes.values()) + size > _MOST_BYTES
            ):
                yield next_result()
            future = pool.submit(task)
            sizes[future] = size
            future.add_done_callback(finished.put)
        while sizes:
            yield next_result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
