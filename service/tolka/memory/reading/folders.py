"""Which files of a folder to read, where their names tell their languages."""

import re
from collections.abc import Sequence
from pathlib import Path

from tolka.memory.reading.parallel_text import EXACT_LANGUAGE, ParallelText, closeness, locale_code
from tolka_model.checkpoints.tags import standard_tag

# Many words of three letters, such as `app` and `git`, are the codes of rare languages.
_LOCALE = re.compile(r"[a-z]{2} (?:[-_][a-z0-9]{2,4}){0,2} (?:@\w+)?", re.IGNORECASE | re.VERBOSE)
_MOST_NAMED = 5


def choose_by_language(folder: Path, files: Sequence[Path], text: ParallelText) -> list[Path]:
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
