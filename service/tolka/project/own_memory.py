"""The translations that people wrote in a project, as pairs for its memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from tolka.errors import TolkaError
from tolka.formats.document import Unit
from tolka.memory.memory import LONGEST_ENTRY
from tolka.memory.reading.two_files import is_fallback
from tolka.project.contents import placeholder_fault
from tolka.project.keys import Keys
from tolka.project.lock import Lock
from tolka.project.sources import Task
from tolka.project.task import plan_update
from tolka.results import TranslatedFile, TranslationWarning
from tolka.text.glossary import Glossary
from tolka.text.glossary.forms import find_terms
from tolka.text.words import WORD
from tolka_model.checkpoints.tags import standard_tag

Pair = tuple[str, str]

_EXTRA_FORM = re.compile(r"[._\[](?:zero|two|few|many)\]?$")  # it shares the source of `other`
_SURROGATE = re.compile("[\ud800-\udfff]")


def own_pairs(tasks: Iterable[Task], lock: Lock, keys: Keys) -> list[Pair]:
    """Of the translations of one source the commonest comes last, and so counts."""
    counts: Counter[Pair] = Counter()
    sure: set[Pair] = set()
    ambiguous: set[str] = set()
    for task in tasks:
        with suppress(TolkaError):  # its task will say why
            update = plan_update(task, lock, keys)
            ambiguous |= update.sources_in_several_contexts()
            for unit, translation, is_guess in update.peoples_translations():
                pairs = list(filter(_is_usable, _pairs(unit, translation)))
                counts.update(pairs)
                sure.update(() if is_guess else pairs)
    sure.update(pair for pair, count in counts.items() if count > 1)  # no mistake comes twice
    usable = (pair for pair in counts if pair in sure and pair[0] not in ambiguous)
    return sorted(usable, key=counts.__getitem__)


def following_glossary(
    pairs: Iterable[Pair], entries: Mapping[str, str], source_lang: str, target_lang: str
) -> Iterator[Pair]:
    """A memory wins over a glossary, but the user has asked only for the glossary."""
    glossary = Glossary(entries)
    source_tag, target_tag = (standard_tag(each) or "und" for each in (source_lang, target_lang))
    for source, target in pairs:
        terms = [mark.term for mark in glossary.find(source, source_tag) if mark.term]
        if None not in find_terms(target, terms, target_tag):
            yield source, target


def single_words(pairs: Iterable[Pair]) -> set[Pair]:
    """Without the signs around them. `Open` may be a command or a state."""
    bare = ((_words(source), _words(target)) for source, target in pairs)
    return {pair for pair in bare if " " not in pair[0]}


def with_reuse_warnings(file: TranslatedFile, words: set[Pair]) -> TranslatedFile:
    """Names each place that got one of the `single_words`."""
    sentences, warnings = list(file.sentences or ()), list(file.warnings)
    for index, each in enumerate(sentences):
        if each.origin == "memory" and (_words(each.source), _words(each.text)) in words:
            message = (
                f"“{each.source}” is “{each.text}”, as a person translated it elsewhere in the "
                "project. Check that it means the same here."
            )
            warnings.append(TranslationWarning("word_reused", message, each.where))
            sentences[index] = replace(each, warnings=(*each.warnings, warnings[-1]))
    return replace(file, sentences=tuple(sentences), warnings=tuple(warnings))


def _words(text: str) -> str:
    return " ".join(WORD.findall(text))


def _pairs(unit: Unit, translation: Unit) -> Iterator[Pair]:
    if unit.key is None:  # a paragraph, without its markup; a cue may share its sentence
        if len(unit.passages) == len(translation.passages) == 1 and unit.basis == unit.text:
            yield unit.passages[0], translation.passages[0]
    elif placeholder_fault(unit, translation):
        return
    elif translation.target is None:
        if not _EXTRA_FORM.search(unit.key):
            yield unit.source, translation.source
    elif translation.state == "translated":
        yield unit.original or translation.source, translation.target
        yield from filter(None, [translation.plural])


def _is_usable(pair: Pair) -> bool:
    is_text = all(len(each) <= LONGEST_ENTRY and not _SURROGATE.search(each) for each in pair)
    return is_text and not is_fallback(*pair)
