"""The same lines of news through `Translator`, with one feature at a time."""

import io
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import docx

from tolka import Memory, Translator

Call = Callable[[Translator], object]
Lines = Sequence[str]

_LINES_A_PARAGRAPH = 4
_ALTERNATIVES = 2
_TERMS = {
    "government": "Regierung",
    "police": "Polizei",
    "team": "Mannschaft",
    "company": "Firma",
    "report": "Bericht",
    "official": "Beamter",
    "game": "Partie",
    "country": "Staat",
    "hospital": "Klinik",
    "player": "Spieler",
}


class Feature(NamedTuple):
    prepare: Callable[[Lines], Call]  # which is not timed
    beams: int = 1  # of the bare engine that it is compared with


def _texts(lines: Lines, **options: Any) -> Call:
    return lambda translator: translator.translate(list(lines), "de", source_lang="en", **options)


def _file(content: bytes, name: str) -> Call:
    return lambda translator: translator.translate_file(content, name, "de", source_lang="en")


def _paragraphs(lines: Lines) -> list[list[tuple[str, str, str]]]:
    """Each line as what is before its longest word, that word, and the rest."""
    parts = [line.partition(max(re.findall(r"\w+", line), key=len)) for line in lines]
    return [parts[at : at + _LINES_A_PARAGRAPH] for at in range(0, len(parts), _LINES_A_PARAGRAPH)]


def _markdown(lines: Lines) -> Call:
    text = "\n\n".join(
        " ".join(f"{before}[{word}](page.md){after}" for before, word, after in paragraph)
        for paragraph in _paragraphs(lines)
    )
    return _file(text.encode(), "news.md")


def _word(lines: Lines) -> Call:
    document, content = docx.Document(), io.BytesIO()
    for parts in _paragraphs(lines):
        paragraph = document.add_paragraph()
        for before, word, after in parts:
            paragraph.add_run(before)
            paragraph.add_run(word).bold = True
            paragraph.add_run(f"{after} ")
    document.save(content)
    return _file(content.getvalue(), "news.docx")


def _catalogue(lines: Lines) -> Call:
    return _file(json.dumps({f"line{n}": line for n, line in enumerate(lines)}).encode(), "en.json")


def _memory(lines: Lines) -> Call:
    """It has a near match for each line and no exact one, so it spares the model nothing."""
    return _texts(lines, memory=Memory(((f"Then {line}", line) for line in lines), "en", "de"))


FEATURES = {
    "text": Feature(_texts),
    "Markdown, a link in each line": Feature(_markdown),
    "a catalogue": Feature(_catalogue),
    "a Word file, a bold word in each line": Feature(_word),
    "alignment": Feature(partial(_texts, alignment=True)),
    "a glossary": Feature(partial(_texts, glossary=_TERMS)),
    "a memory": Feature(_memory),
    "alternatives": Feature(partial(_texts, alternatives=_ALTERNATIVES), 1 + _ALTERNATIVES),
}
