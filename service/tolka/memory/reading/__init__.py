"""Texts with their translations, for memories, training and evaluation.

parallel_text.py   the pairs, and a count of what was left out
exchange.py        TMX and XLIFF
catalogues.py      gettext's PO and MO
two_files.py       SOURCE=TARGET, paired by line or by key
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from tolka.errors import TolkaError
from tolka.formats import extensions_of
from tolka.formats.delimited import read_table
from tolka.formats.limits import check_size
from tolka.memory.reading import catalogues, exchange, two_files
from tolka.memory.reading.parallel_text import (
    ABOVE_HEADER,
    EXACT_LANGUAGE,
    MAX_FILE_SIZE,
    ParallelText,
    bad_data,
    closeness,
    locale_code,
)
from tolka_model.checkpoints.tags import standard_tag

Reader = Callable[[bytes, PurePath, ParallelText], None]

# Many words of three letters, such as `app` and `git`, are the codes of rare languages.
_LOCALE = re.compile(r"[a-z]{2} (?:[-_][a-z0-9]{2,4}){0,2} (?:@\w+)?", re.IGNORECASE | re.VERBOSE)
_MOST_NAMED = 5


def _read_table(content: bytes, name: PurePath, text: ParallelText) -> None:
    table = read_table(content, text.source_lang, text.target_lang, MAX_FILE_SIZE, name.name)
    text.skip(ABOVE_HEADER, table.rows_above_header)
    for pair in table.pairs:
        text.add(pair.source, pair.target)


_READERS: dict[str, Reader] = {
    ".tmx": exchange.read_tmx,
    ".po": catalogues.read,
    ".mo": catalogues.read,
    ".xlf": exchange.read_xliff,
    ".xliff": exchange.read_xliff,
    ".tsv": _read_table,
    ".csv": _read_table,
}
for _extension in extensions_of("bilingual"):
    if _extension != ".pot":  # a template has no translations
        _READERS.setdefault(_extension, exchange.read_bilingual)
# The time and the memory that parsing takes follow the count of these signs, and not the size.
_SIGNS_PER_ENTRY: dict[Reader, dict[bytes, int]] = {
    exchange.read_tmx: {b"<": 24},
    exchange.read_xliff: {b"<": 24},
    exchange.read_bilingual: {b"\r\n<,": 24},
    catalogues.read: {b'"\0': 16},
    _read_table: {b"\r\n": 4, b",;|\t": 20},
}
_KINDS = ", ".join(_READERS)


def read_parallel_text(data: Sequence[str], source_lang: str, target_lang: str) -> ParallelText:
    """Each item is a file, a folder or `SOURCE=TARGET`. `source_lang` may be `auto`."""
    text = ParallelText(source_lang, target_lang)
    for item in data:
        if sides := _two_paths(item):
            _read_two_files(*sides, text)
            continue
        place = Path(item).expanduser()
        files = _files(place)
        for path in _choose_by_language(place, files, text) if place.is_dir() else files:
            with _naming(path):
                _reader(path)(_load(path), path, text)
    return text.checked()


def read_parallel_file(
    content: bytes, filename: str, source_lang: str, target_lang: str, most_entries: int
) -> ParallelText:
    """The same for an upload. One that has far too many entries is refused before it is parsed."""
    text, name = ParallelText(source_lang, target_lang), PurePath(filename[-200:])
    with _naming(name):
        reader = _reader(name)
        for signs, usual in _SIGNS_PER_ENTRY[reader].items():
            if sum(map(content.count, signs)) > usual * most_entries:
                message = f"The file is too large for a memory of {most_entries:,} entries."
                raise TolkaError(f"{message} Split it.", "memory_too_large", 413)
        reader(content, name, text)
    return text.checked()


def data_files(data: Sequence[str]) -> list[Path]:
    """The files that `read_parallel_text` reads."""
    return [path for item in data for path in _two_paths(item) or _files(Path(item).expanduser())]


def chosen_items(data: Sequence[str], source_lang: str, target_lang: str) -> list[str]:
    """`data`, with each folder replaced by those of its files that are read for these languages."""
    text, items = ParallelText(source_lang, target_lang), list[str]()
    for item in data:
        if (place := Path(item).expanduser()).is_dir():
            items += map(str, _choose_by_language(place, _files(place), text))
        else:
            items.append(item)
    return items


def _reader(name: PurePath) -> Reader:
    if reader := _READERS.get(name.suffix.lower()):
        return reader
    raise TolkaError(
        f"A file of translations must end in one of {_KINDS}. On the command line, a text file or "
        "a locale file goes with its translation, as in en.json=de.json.",
        "unsupported_format",
    )


def _two_paths(item: str) -> tuple[Path, Path] | None:
    """A name may itself have an equals sign."""
    if "=" not in item or Path(item).expanduser().exists():
        return None
    cuts = (index for index, sign in enumerate(item) if sign == "=")
    splits = [(Path(item[:cut]).expanduser(), Path(item[cut + 1 :]).expanduser()) for cut in cuts]
    return next((split for split in splits if split[0].exists()), splits[0])


def _read_two_files(source: Path, target: Path, text: ParallelText) -> None:
    sides = []
    for path in (source, target):
        with _naming(path):
            if path.suffix.lower() in _READERS.keys() - set(two_files.KEYED):
                raise bad_data("This kind of file has both languages, so give it by itself.")
            sides.append(two_files.read_side(_load(path), path))
    two_files.pair(sides[0], sides[1], text)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.exists():
            raise bad_data(f"There is no file or folder {path}.")
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _READERS
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not (file.suffix == ".mo" and file.with_suffix(".po").exists())  # compiled from it
    ]
    if not found:
        raise bad_data(f"The folder {path} has no file that ends in one of {_KINDS}.")
    return found


def _load(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, MAX_FILE_SIZE, "The file")
        return path.read_bytes()
    except OSError as error:
        raise bad_data(f"The file cannot be read: {error.strerror}.") from None


@contextmanager
def _naming(name: PurePath) -> Iterator[None]:
    try:
        yield
    except TolkaError as error:
        raise TolkaError(f"{name}: {error.message}", error.code, error.status) from None


def _choose_by_language(folder: Path, files: Sequence[Path], text: ParallelText) -> list[Path]:
    """Beside `de.po`, `fr.po` is left out, since a file need not state its language.

    The closest variant comes last, so that for pt-BR `pt_BR.po` counts more than `pt_PT.po`.
    """
    # English is the source of most files, so it tells nothing.
    wanted = [tag for tag in (text.source_lang, text.target_lang) if not closeness("en", tag)]
    locales = {file: _locales(file.relative_to(folder)) for file in files}

    def fit(file: Path) -> int:
        codes = map(locale_code, locales[file])
        return max((closeness(code, tag) for code in codes for tag in wanted), default=0)

    if not any(map(fit, files)):
        return list(files)
    if others := [file for file in files if locales[file] and not fit(file)]:
        names = ", ".join(str(file.relative_to(folder)) for file in others[:_MOST_NAMED])
        rest = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
        text.notes.add(f"Left out for the language in its name: {names}{rest}.")
    chosen = [file for file in files if fit(file) or not locales[file]]

    def precedence(file: Path) -> tuple[int, bool]:
        """A file that names no language counts as exact, and `ca` wins over `ca@valencia`."""
        return fit(file) or EXACT_LANGUAGE, "@" not in "".join(locales[file])

    return sorted(chosen, key=precedence)


def _locales(path: Path) -> list[str]:
    """Other than English, as in `de/app.po`, `de_AT.po` and `messages.de.xlf`."""
    words = [word for part in path.with_suffix("").parts for word in part.split(".")]
    return [
        word
        for word in words
        if _LOCALE.fullmatch(word)
        and standard_tag(code := locale_code(word))
        and not closeness(code, "en")
    ]
