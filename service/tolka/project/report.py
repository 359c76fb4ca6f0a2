"""The review report: the sentences of translated files, least sure first, as a page or as JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path, PurePath
from string import Template
from unicodedata import bidirectional

from tolka.errors import TolkaError
from tolka.results import TranslatedSentence, TranslationWarning, json_fields
from tolka.text.marking.protected import find_protected

_PAGE = Template(Path(__file__).with_suffix(".html").read_text("utf-8"))
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}  # by a letter's bidirectional class


@dataclass(frozen=True)
class ReviewedFile:
    """One file in one target language."""

    name: str
    target_lang: str
    sentences: Sequence[TranslatedSentence]
    warnings: Sequence[TranslationWarning]  # all, those of its sentences included

    @property
    def other_warnings(self) -> list[TranslationWarning]:
        """Those that belong to no sentence."""
        of_sentences = {warning for each in self.sentences for warning in each.warnings}
        return [warning for warning in self.warnings if warning not in of_sentences]


def least_sure_first(
    files: Sequence[ReviewedFile],
) -> list[tuple[ReviewedFile, TranslatedSentence]]:
    rows = ((file, sentence) for file in files for sentence in file.sentences)
    return sorted(rows, key=lambda row: _rank(row[1]))


def _rank(sentence: TranslatedSentence) -> float:
    if sentence.confidence is not None:
        return sentence.confidence
    return -1 if sentence.warnings else 101  # it could not be translated, or it needed no model


def check_report_name(path: PurePath) -> None:
    if path.suffix.lower() not in _RENDERERS:
        endings = " or ".join(_RENDERERS)
        raise TolkaError(f"The report's name must end in {endings}, unlike {path}.", "bad_output")


def render_report(files: Sequence[ReviewedFile], path: PurePath) -> bytes:
    """The name's extension gives the format."""
    check_report_name(path)
    # A name from the file system may hold bytes that are not UTF-8.
    return _RENDERERS[path.suffix.lower()](files).encode(errors="replace")


def _render_json(files: Sequence[ReviewedFile]) -> str:
    others = [
        (file, TranslatedSentence("", "", None, "unchanged", (warning,), warning.where))
        for file in files
        for warning in file.other_warnings
    ]
    rows = [
        {"file": file.name, "target_lang": file.target_lang, "where": sentence.where}
        | json_fields(sentence)
        for file, sentence in [*others, *least_sure_first(files)]
    ]
    return json.dumps(rows, ensure_ascii=False, indent=2) + "\n"


def _render_page(files: Sequence[ReviewedFile]) -> str:
    """It has no script, and loads nothing."""
    rows = least_sure_first(files)
    names = list(dict.fromkeys(file.name for file in files))
    languages = ", ".join(dict.fromkeys(file.target_lang for file in files))
    subject = names[0] if len(names) == 1 else f"{len(names):,} files"
    directions = {id(file): _usual_directions(file) for file in files}
    return _PAGE.substitute(
        title=escape(f"Review of {subject} ({languages})"),
        sentences=f"{len(rows):,}",
        warned=f"{sum(bool(sentence.warnings) for _, sentence in rows):,}",
        other_warnings="".join(
            _warning(warning, [file.name, warning.where])
            for file in files
            for warning in file.other_warnings
        ),
        rows="\n".join(
            _row(file, sentence, directions[id(file)], show_file=len(files) > 1)
            for file, sentence in rows
        ),
    )


def _row(
    file: ReviewedFile, sentence: TranslatedSentence, directions: list[str], show_file: bool
) -> str:
    confidence = "unchanged"
    if sentence.origin == "memory":
        confidence = "memory"
    elif sentence.confidence is not None:
        value = int(sentence.confidence)  # rounded down, so that 49.9 stays below 50
        confidence = f'{value} <meter max="100" low="50" optimum="100" value="{value}"></meter>'
    place = [f"{file.name} ({file.target_lang})" if show_file else None, sentence.where]
    warnings = "".join(map(_warning, sentence.warnings))
    near = ""
    if match := sentence.near_match:
        near = (
            f"<aside>Similar in the memory, {match.score}%:{_text(match.source, directions[0], '')}"
            f"{_text(match.text, directions[1], file.target_lang)}</aside>"
        )
    return (
        f'<tr class="{"warned" if warnings else "plain"}">'
        f'<td class="confidence">{confidence}</td>'
        f'<td class="place">{_place(place)}</td>'
        f"<td>{_text(sentence.source, directions[0], '')}</td>"
        f"<td>{_text(sentence.text, directions[1], file.target_lang)}"
        f"{f'<ul>{warnings}</ul>' if warnings else ''}{near}</td></tr>"
    )


def _place(parts: Iterable[str | None]) -> str:
    return " ".join(f"<bdi>{escape(part)}</bdi>" for part in parts if part)


def _warning(warning: TranslationWarning, place: Iterable[str | None] = ()) -> str:
    before, opening, rest = escape(warning.message).partition("“")
    quote, closing, after = rest.rpartition("”")  # which may run in the other direction
    message = f"{before}{opening}<bdi>{quote}</bdi>{closing}{after}"
    return f"<li>{_place(place)} <code>{escape(warning.code)}</code> {message}</li>"


def _usual_directions(file: ReviewedFile) -> list[str]:
    """Of the file's sources, and of its translations: that of most of their letters."""
    sides = [each.source for each in file.sentences], [each.text for each in file.sentences]
    counts = (_count_directions("".join(side)) for side in sides)
    return ["rtl" if count["rtl"] > count["ltr"] else "ltr" for count in counts]


def _count_directions(text: str) -> Counter[str | None]:
    return Counter(map(_DIRECTIONS.get, map(bidirectional, text)))


def _text(text: str, usual_direction: str, language: str) -> str:
    """`dir="auto"` goes by the first letter, which is wrong for Arabic that begins with `%s`."""
    count = _count_directions(text)
    is_rtl = count["rtl"] > (0 if usual_direction == "rtl" else count["ltr"])
    parts: list[str] = []
    done = 0
    for mark in find_protected(text) if is_rtl else ():  # or `%s` would be shown as `s%`
        protected = escape(text[mark.start : mark.end])
        parts += escape(text[done : mark.start]), f"<bdi>{protected}</bdi>"
        done = mark.end
    content = "".join(parts) + escape(text[done:])
    return f'<p dir="{"rtl" if is_rtl else "ltr"}" lang="{escape(language)}">{content}</p>'


_RENDERERS = {".html": _render_page, ".json": _render_json}
