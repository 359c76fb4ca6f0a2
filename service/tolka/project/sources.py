"""Which files are translated, and where each translation goes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from babel import localedata

from tolka.errors import TolkaError
from tolka.formats import EXTENSIONS
from tolka.project import android
from tolka.project.files import identity
from tolka.project.pattern import Pattern

# These have the extension of a format, but programs read their values.
_CONFIGURATION = re.compile(
    r"(?:package(?:-lock)?|composer|[jt]sconfig(?:\..+)?|_category_|.+\.schema)\.json"
    r"|(?:mkdocs|_config|hugo|_quarto|_category_|pubspec|l10n|crowdin|pnpm-.+"
    r"|(?:docker-)?compose)\.ya?ml"
    r"|(?:AndroidManifest|pom|sitemap)\.xml|(?:gradle.*|local|application)\.properties"
    r"|(?:requirements(?:-.+)?|robots|CMakeLists)\.txt"
)


@dataclass(frozen=True)
class Task:
    """One source file in one language."""

    source: Path
    language: str
    output: Path
    is_found: bool = field(default=False, compare=False)  # in a folder, and not named


@dataclass
class Sources:
    tasks: list[Task] = field(default_factory=list)
    failures: list[TolkaError] = field(default_factory=list)
    other_languages: list[Path] = field(default_factory=list)  # taken for earlier output
    configuration: list[Path] = field(default_factory=list)


def find_sources(
    paths: Sequence[Path],
    languages: Sequence[str],
    pattern: Pattern,
    excluded: Sequence[str],
    own_files: Iterable[Path],
) -> Sources:
    """`own_files` are no sources, though they lie in a folder: the report, recorded outputs."""
    sources = Sources()
    own = {path.resolve() for path in own_files}
    is_output = pattern.matcher(languages).fullmatch
    below: dict[Path, PurePath] = {}  # by file
    found: list[Path] = []  # in a folder, and not named
    seen: set[str] = set()
    for path in paths:
        is_folder = path.is_dir()
        # All of a folder may lie where output goes, as with `docs/en -o 'docs/{path}'`.
        is_above = is_folder and not pattern.has_language and is_output(_whole(path / "a.md"))
        for file in _walk(path, excluded, sources.failures) if is_folder else [path]:
            if is_folder and (file.resolve() in own or (is_output(_whole(file)) and not is_above)):
                continue
            if file.name.startswith("~$"):  # Office's lock on an open document; *.docx names it too
                continue
            name = file.relative_to(path) if is_folder else PurePath(file.name)
            if _whole(file) in seen or _is_excluded(file, name, excluded):
                continue
            if is_folder and _CONFIGURATION.fullmatch(file.name) and file not in paths:
                sources.configuration.append(file)
            else:
                seen.add(_whole(file))
                below[file] = name
                found += [file] * is_folder

    sources.other_languages = list(_in_other_languages(found, below, pattern))
    for file in sources.other_languages:
        del below[file]
    unnamed = set(found) - set(paths)
    sources.tasks = [
        Task(file, language, pattern.output(name, language), file in unnamed)
        for file, name in below.items()
        for language in languages
    ]
    return sources


def find_orphans(
    recorded: Iterable[tuple[Path, Path]],
    folders: Sequence[Path],
    languages: Sequence[str],
    pattern: Pattern,
) -> Iterator[Task]:
    """Of recorded outputs and their sources, those of this run whose source is gone."""
    for output, source in recorded:
        for folder in () if os.path.lexists(source) else map(Path, map(_whole, folders)):
            if Path(_whole(source)).is_relative_to(folder) and folder.is_dir():
                below = Path(_whole(source)).relative_to(folder)
                tasks = (Task(source, each, pattern.output(below, each)) for each in languages)
                yield from (task for task in tasks if _whole(task.output) == _whole(output))


def check_outputs(tasks: Sequence[Task], read: Iterable[Path], written: Sequence[Path]) -> None:
    """Nothing is written twice, or over an input. `read` and `written` are the other files."""
    inputs = {identity(path) for path in (*read, *(task.source for task in tasks))}
    taken = inputs | {identity(task.output) for task in tasks}
    for path in written:
        if identity(path) in taken:
            message = f"{path} is an input or an output. Give --report or --lock another name."
            raise TolkaError(message, "bad_output")
        taken.add(identity(path))
    writers: dict[object, Task] = {}
    for task in tasks:
        android.check_folder(task.output, task.language)
        output = identity(task.output)
        if output in inputs:
            raise TolkaError(f"{task.output} is the input. Give -o another name.", "bad_output")
        if task.output.is_dir():
            example = task.output / "{path}"
            message = f"{task.output} is a folder. Give -o a pattern such as '{example}'."
            raise TolkaError(message, "bad_output")
        if (first := writers.setdefault(output, task)) is not task:
            raise TolkaError(
                f"{first.source} and {task.source} would both be written to {task.output}. "
                "Put {path} in -o, or leave one out with --exclude.",
                "bad_output",
            )


def _walk(folder: Path, excluded: Sequence[str], failures: list[TolkaError]) -> Iterator[Path]:
    def on_error(error: OSError) -> None:
        failures.append(TolkaError(f"Cannot read {error.filename}: {error.strerror}.", "bad_file"))

    for parent, folders, names in os.walk(folder, onerror=on_error):
        shown = (name for name in sorted(folders) if name[0] != "." and name != "node_modules")
        inner = (Path(parent, name) for name in shown)
        folders[:] = (f.name for f in inner if not _is_excluded(f, f.relative_to(folder), excluded))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in EXTENSIONS and (file.is_file() or not file.exists()):
                yield file


def _is_excluded(path: Path, below: PurePath, globs: Sequence[str]) -> bool:
    names = path.as_posix(), below.as_posix(), path.name
    return any(
        fnmatchcase(name, form)
        for glob in map(str, map(PurePath, globs))  # without `./` and a last `/`
        for form in (glob, glob.replace("**/", ""))
        for name in names
    )


def _in_other_languages(
    found: list[Path], below: dict[Path, PurePath], pattern: Pattern
) -> Iterator[Path]:
    """Those that are what the pattern gives for another source, in a language not asked for now."""
    matcher = pattern.matcher()
    matches = {
        file: android.language_of(match[1])
        for file in found
        if (match := matcher.fullmatch(_whole(file))) and match.lastindex
    }
    languages = {each for each in matches.values() if localedata.exists(each[:2])}
    outputs = {
        _whole(pattern.output(name, language))
        for file, name in below.items()
        for language in languages
        if matches.get(file) not in languages
    }
    return (file for file in matches if _whole(file) in outputs)


def _whole(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100  (it removes `..`, and follows no link)
