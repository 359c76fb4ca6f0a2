"""`tolka translate` for many files or languages, or with `--update`, `--check` or `--accept`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from typer import Exit

from tolka.cli.files import check_report, keeping_replaced_files
from tolka.cli.glossary import read_glossary
from tolka.cli.memory import memory_options, read_memory_pairs
from tolka.cli.progress import progress_bar
from tolka.cli.terminal import say
from tolka.cli.tracked import Locks, check_unedited, find_lock
from tolka.cli.warnings import is_of_run, print_warnings
from tolka.errors import TolkaError
from tolka.formats import EXTENSIONS, read
from tolka.interface import Interface
from tolka.memory.memory import Memory
from tolka.memory.reading import chosen_items, data_files, read_parallel_text
from tolka.project import android
from tolka.project.files import read_file
from tolka.project.keys import Keys
from tolka.project.links import broken_links, with_folders
from tolka.project.lock import Lock, exclusively
from tolka.project.own_memory import Pair, following_glossary
from tolka.project.pattern import Pattern
from tolka.project.report import ReviewedFile, render_report
from tolka.project.run import Project, ProjectRunner, Ready
from tolka.project.sources import Task, check_outputs, find_orphans, find_sources
from tolka.project.task import Mode, Outcome
from tolka_model.checkpoints.tags import standard_tag


def translate_project(
    paths: Sequence[Path],
    to: str,
    output: Path | None,
    *,
    mode: Mode,
    lock_path: Path | None,
    excluded: Sequence[str],
    keys: Keys,
    report: Path | None,
    glossary: Path | None,
    memory: Sequence[str],
    options: dict[str, Any],
    open_translator: Callable[[], Interface],
    check_files: Callable[[str, Iterable[Path]], None] | None = None,
) -> None:
    """`check_files` may refuse the files that a flag leads to, before any is used."""
    if not paths or Path("-") in paths:
        raise TolkaError(
            "Name the files or folders, here or in tolka.toml. Standard input is no project.",
            "bad_flags",
        )
    if output in (None, Path("-")):
        raise TolkaError("Say where the files go, as in -o 'i18n/{lang}/{path}'.", "bad_flags")
    languages, pattern = _languages(to), Pattern(str(output))
    pattern.check(languages)
    lock_path = lock_path or find_lock(pattern, languages)
    check_files = check_files or (lambda flag, files: None)
    check_files("paths", paths)
    check_files("lock", [lock_path])
    if report:
        check_files("report", [report])
        check_report(report, None, None)
        Locks(lock_path).check_report(report)
    glossaries = {each: Path(_in_language(glossary, each)) for each in languages if glossary}
    memories = {each: [_in_language(m, each) for m in memory] for each in languages if memory}
    if memory and mode != "translate":  # of its own translations, an update knows the stale ones
        tasks = find_sources(paths, languages, pattern, excluded, ()).tasks
        outputs = {task.output.resolve() for task in tasks}
        memories = {
            each: items
            for each, of in memories.items()
            if (items := list(_other_than(outputs, of, options["source_lang"], each)))
        }
    memory_files = [file for of in memories.values() for file in data_files(of)]
    check_files("glossary", glossaries.values())
    check_files("memory", memory_files)
    data = [*glossaries.values(), *memory_files]
    written = [*filter(None, [report]), lock_path]

    with keeping_replaced_files() as backups, ExitStack() as stack:
        if mode in ("update", "accept") or (mode == "translate" and lock_path.exists()):
            waiting = f"Waiting for another run in the folder of {lock_path}."
            stack.enter_context(exclusively(lock_path, lambda: say(waiting)))
        lock = Lock(lock_path)
        recorded = lock.files()
        own = [*data, *written, *(output for output, _ in recorded)]
        sources = find_sources(paths, languages, pattern, excluded, own)
        orphans = list(find_orphans(recorded, paths, languages, pattern)) * (mode != "translate")
        if not (sources.tasks or sources.failures or orphans):
            endings = ", ".join(EXTENSIONS)
            raise TolkaError(f"Found no file to translate. Tolka reads {endings}.", "bad_file")
        check_files("paths", (task.source for task in sources.tasks))
        check_files("output", (task.output for task in (*sources.tasks, *orphans)))
        check_outputs(sources.tasks, data, written)

        connect = _connector(
            open_translator, sources.tasks, languages, options, glossaries, memories
        )
        summary = _Summary(keeps_sentences=report is not None)
        for failure in sources.failures:
            summary.fail(str(failure))
        for file in sources.other_languages[:1]:
            count = len(sources.other_languages)
            say(f"Passed over {count:,} in other target languages, such as {file}.")
        for file in sources.configuration[:1]:
            count = len(sources.configuration)
            say(
                f"Passed over {count:,} as configuration, such as {file}. Name one to translate it."
            )
        tasks = sources.tasks
        if mode == "translate":
            tasks = list(_without_edited(tasks, lock, summary.fail))
        project = Project(tasks, orphans, mode, lock, backups, keys)
        planned = with_folders(task.output for task in tasks)
        with (
            progress_bar(
                "Checking" if mode in ("check", "accept") else "Translating"
            ) as on_progress,
            closing(ProjectRunner(project, connect, on_progress).outcomes()) as outcomes,
        ):
            for outcome in outcomes:
                if outcome.status == "written":
                    task = outcome.task
                    with suppress(TolkaError):  # it cannot be read back
                        outcome.warnings += broken_links(task.source, task.output, planned)
                summary.add(outcome)
        if report:
            backups.replace(report, render_report(summary.reviewed(), report))

    for line in *sorted(filter(None, summary.advice)), summary.text():
        say(line)
    if summary.files["failed"] or (mode == "check" and summary.files["out of date"]):
        raise Exit(1)


def _without_edited(
    tasks: Iterable[Task], lock: Lock, on_refusal: Callable[[str], None]
) -> Iterator[Task]:
    """A task checks its own lock, but not another, nor its output's other names."""
    locks = Locks(lock.path)
    for task in tasks:
        try:
            if not lock.records(task.output):
                check_unedited(task.output, task.language, locks.tracking(task.output))
        except TolkaError as error:
            on_refusal(str(error))
        else:
            yield task


def _languages(to: str) -> list[str]:
    languages = list(dict.fromkeys(filter(None, map(str.strip, to.split(",")))))
    for language in languages or [to]:
        if not standard_tag(language):
            message = f"--to {language!r:.40} is no language code."
            if standard_tag(code := android.language_of(language)):
                message += f" Give --to {code}, and write {{android}} in -o."
            raise TolkaError(message, "unsupported_language")
    return languages


def _in_language(name: Path | str, language: str) -> str:
    return str(name).replace("{lang}", language)


def _other_than(
    outputs: set[Path], data: Sequence[str], source: str, language: str
) -> Iterator[str]:
    """The memories, or of a folder those files, that are no outputs."""

    def is_output(item: str) -> bool:
        names = item, item.partition("=")[2] or item
        return any(Path(name).expanduser().resolve() in outputs for name in names)

    for item in (each for each in data if not is_output(each)):
        if any(file.resolve() in outputs for file in data_files([item])):
            yield from (f for f in chosen_items([item], source, language) if not is_output(f))
        else:
            yield item


def _check_differ(flag: str, pairs: Mapping[str, Iterable[tuple[str, str]]]) -> None:
    """A file that names no language would put one language's words into all the others."""
    first: dict[frozenset[tuple[str, str]], str] = {}
    for language, found in pairs.items():
        translated = frozenset(pair for pair in found if pair[0] != pair[1])
        other = first.setdefault(translated, language)
        bases = {str(standard_tag(each)).partition("-")[0] for each in (other, language)}
        if translated and len(bases) > 1:
            raise TolkaError(
                f"{flag} gives {other} and {language} the same translations. Name the languages "
                "in the file, or give each its own, with {lang} in the name.",
                "bad_flags",
            )


def _check_shared_memories(data: Mapping[str, Sequence[str]], source: str) -> None:
    """Each file by itself, since beside a language's own files it would not show."""
    items = {language: chosen_items(of, source, language) for language, of in data.items()}
    if all(len(of) == 1 for of in items.values()):
        return  # the whole memories have been compared
    for item, count in Counter(item for of in items.values() for item in of).items():
        pairs = {}
        for language in (each for each in items if count > 1 and item in items[each]):
            with suppress(TolkaError):  # it has nothing in this language
                pairs[language] = read_parallel_text([item], source, language).pairs
        _check_differ(f"--memory {item}", pairs)


def _passages(tasks: Iterable[Task], language: str) -> Iterator[str]:
    for source in (task.source for task in tasks if task.language == language):
        with suppress(TolkaError):  # its task will say why
            document = read(read_file(source), source.name, language)
            yield from (passage.text for passage in document.passages)


def _connector(
    open_translator: Callable[[], Interface],
    tasks: Sequence[Task],
    languages: list[str],
    options: dict[str, Any],
    glossaries: Mapping[str, Path],
    memory_data: Mapping[str, Sequence[str]],
) -> Callable[[], AbstractContextManager[Ready]]:
    """Glossaries and memories are read at once, so that a bad one is refused before any work."""
    source = options["source_lang"]
    terms = {
        each: read_glossary(file, source, each, _passages(tasks, each))
        for each, file in glossaries.items()
    }
    _check_differ("--glossary", {each: found.items() for each, found in terms.items()})
    pairs = {each: read_memory_pairs(data, source, each) for each, data in memory_data.items()}
    _check_differ("--memory", pairs)
    _check_shared_memories(memory_data, source)

    @contextmanager
    def connect() -> Iterator[Ready]:
        with open_translator() as translator, ExitStack() as stack:
            for each in languages:
                # A bad language fails once, and not for each file.
                translator.translate("", each, **options | {"bilingual": None})

            def of_memory(language: str, found: list[Pair]) -> dict[str, Any]:
                memory = Memory(found, source, language) if found else None
                return stack.enter_context(memory_options(translator, memory or None))

            def options_of(language: str, own: list[Pair]) -> dict[str, Any]:
                given = pairs.get(language, [])
                own = list(following_glossary(own, terms.get(language, {}), source, language))
                try:
                    chosen = of_memory(language, [*own, *given])  # the later pair counts
                except TolkaError as error:  # a server may have no room for it
                    if not own:
                        raise
                    say(f"The project's own translations ({language}) are not reused. {error}")
                    chosen = of_memory(language, given)
                return options | chosen | {"glossary": terms.get(language)}

            yield translator, options_of

    return connect


class _Summary:
    """Prints what needs saying about each file, and counts the rest."""

    def __init__(self, keeps_sentences: bool) -> None:
        self.files: Counter[str] = Counter()
        self._texts: Counter[str] = Counter()
        self._warnings = 0
        self.advice: set[str] = set()
        self._failures: set[str] = set()
        self._said_of_run: set[str] = set()  # codes
        self._keeps_sentences = keeps_sentences
        self._reviewed: dict[Task, ReviewedFile] = {}

    def fail(self, message: str) -> None:
        self.files["failed"] += 1
        if message not in self._failures:  # a bad source fails in each language
            self._failures.add(message)
            say(f"tolka: {message}")

    def add(self, outcome: Outcome) -> None:
        task = outcome.task
        if outcome.status == "failed":
            return self.fail(outcome.message)
        if outcome.status == "out of date":
            say(f"{task.output}: {outcome.message}.")
        of_run = [w for w in outcome.warnings if is_of_run(w) and w.code not in self._said_of_run]
        self._said_of_run.update(each.code for each in of_run)
        print_warnings(of_run)
        of_file = [each for each in outcome.warnings if not is_of_run(each)]
        print_warnings(of_file, f"{task.source} ({task.language})")
        self.files[outcome.status] += 1
        self._texts.update(
            translated=outcome.translated,
            kept=outcome.kept,
            removed=outcome.removed,
            accepted=outcome.accepted,
            dismissed=outcome.dismissed,
        )
        self.advice.add(outcome.advice)
        self._warnings += len(of_run) + len(of_file)
        if self._keeps_sentences:
            warnings = [*of_file, *outcome.reminders]
            reviewed = ReviewedFile(str(task.source), task.language, outcome.sentences, warnings)
            self._reviewed[task] = reviewed
        return None

    def reviewed(self) -> list[ReviewedFile]:
        return sorted(self._reviewed.values(), key=lambda file: (file.name, file.target_lang))

    def text(self) -> str:
        order = "written", "up to date", "out of date", "deleted", "failed"
        files = (f"{self.files[name]:,} {name}" for name in order if self.files[name])
        texts = ", ".join(f"{count:,} {name}" for name, count in self._texts.items() if count)
        sentences = [f"Files: {', '.join(files)}."]
        sentences += [f"Strings and paragraphs: {texts}."] * bool(texts)
        sentences += [f"Warnings: {self._warnings:,}."] * bool(self._warnings)
        return " ".join(sentences)
