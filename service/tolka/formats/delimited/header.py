"""Which columns a header row names: `en`, `German`, `Deutsch`, `Source term`, `Target (de-CH)`."""

import re
from dataclasses import dataclass

import langcodes

from tolka.formats.delimited.rows import Row, bad_table
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region

_SOURCE = "source src msgid original quelle origen"
_TARGET = """target tgt msgstr translation translations translated
    ziel übersetzung cible traduction destino traducción"""
_ROLES = dict.fromkeys(_SOURCE.split(), "source") | dict.fromkeys(_TARGET.split(), "target")
_NOUNS = {"term", "terms", "text", "word", "begriff", "terme"}  # alone, one names the source
_OTHER_COLUMNS = {"id", "no", "nr"}  # which are also the codes of languages
_LONGEST = 60  # characters
_FEWEST_SPEAKERS = 300_000  # many short words are the name or the code of a rare language


@dataclass(frozen=True)
class _Column:
    index: int
    role: str | None
    language: str | None


def is_header(row: Row, target_lang: str, is_first: bool) -> bool:
    """`English,Englisch` names only one language, so it is an ordinary row.

    Short words are often codes too (`to,be`), so any row but the first must name the target.
    """
    columns = _columns(row, (target_lang,))
    kinds = {(column.role, column.language) for column in columns}
    return len(kinds) > 1 and (is_first or bool(_best(columns, "target", target_lang)))


def find_columns(header: Row, source_lang: str, target_lang: str) -> tuple[int, int]:
    columns = _columns(header, (source_lang, target_lang))
    target = _only(header, _best(columns, "target", target_lang), target_lang)
    others = [column for column in columns if column.index != target]
    return _only(header, _best(others, "source", source_lang), source_lang), target


def _best(columns: list[_Column], role: str, language: str) -> list[_Column]:
    """The columns of this language, or else of its variants, or else of this role."""
    by_role = [column for column in columns if column.role == role]
    tag = standard_tag(language)
    if tag is None:
        return by_role or [column for column in columns if column.role is None]
    general = without_region(tag)
    return (
        [column for column in columns if column.language == tag]
        or [column for column in columns if column.language == general]
        or [c for c in columns if c.language and without_region(c.language) == general]
        or [column for column in by_role if column.language is None]
    )


def _only(header: Row, found: list[_Column], language: str) -> int:
    if len(found) == 1:
        return found[0].index
    tag = standard_tag(language)
    name, start = english_name(tag) if tag else "the source", f"The header in line {header.line}"
    if not found:
        raise bad_table(f"{start} has no column for {name}.")
    cells = ", ".join(repr(header.cells[column.index]) for column in found[:5])
    remedy = "Keep one of them." if tag else "Give the source language."
    raise bad_table(f"{start} has several columns for {name}: {cells}. {remedy}")


def _columns(row: Row, wanted: tuple[str, ...]) -> list[_Column]:
    columns, wanted = [], tuple(filter(None, map(standard_tag, wanted)))
    for index, cell in enumerate(row.cells):
        name = cell.lower()
        if len(name) > _LONGEST or (name in _OTHER_COLUMNS and name not in wanted):
            continue
        words = re.findall(r"[^\s_\-():#]+", name)
        role = next((_ROLES[word] for word in words if word in _ROLES), None)
        rest = [word for word in words if word not in _ROLES and word not in _NOUNS]
        language = _language(rest, wanted) if rest else None
        if language or (words and not rest):
            columns.append(_Column(index, role or (None if language else "source"), language))
    return columns


def _language(words: list[str], wanted: tuple[str, ...]) -> str | None:
    """What follows the first word must be a region or a script: `English (US)`."""
    named = _code_of(words[0]) if len(words[0]) > 2 else None  # a language is called En
    code = "-".join([named or words[0], *words[1:]])
    tag = standard_tag(code)
    if not tag or not langcodes.tag_is_valid(code):
        return None
    language = tag.partition("-")[0]
    if language in ("en", *(each.partition("-")[0] for each in wanted)):
        return tag
    is_common = langcodes.Language.get(language).speaking_population() >= _FEWEST_SPEAKERS
    return tag if is_common and (named or len(words[0]) == 2) else None


def _code_of(name: str) -> str | None:
    """By a language's own name, or its name in one of a few widely used languages."""
    try:
        found = langcodes.find(name)
    except LookupError:
        return None
    names = found.autonym(), *map(found.display_name, ("en", "de", "es", "fr"))
    return str(found) if name in map(str.lower, names) else None
