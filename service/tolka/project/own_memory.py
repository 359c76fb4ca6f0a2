"""The translations that people wrote in a project, as pairs for its memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tolka.errors import TolkaError
from tolka.formats.document import Unit
from tolka.memory.memory import LONGEST_ENTRY
from tolka.memory.reading.two_files import is_fallback
from tolka.project.contents import placeholder_fault
from tolka.project.keys import Keys
from tolka.project.lock import Lock
from tolka.project.sources import Task
from tolka.project.task import plan_update

Pair = tuple[str, str]

_EXTRA_FORM = re.compile(r"[._\[](?:zero|two|few|many)\]?$")  # it shares the source of `other`
_SURROGATE = re.compile("[\ud800-\udfff]")


def own_pairs(tasks: Iterable[Task], lock: Lock, keys: Keys) -> list[Pair]:
    """Of the translations of one source the commonest comes last, and so counts."""
    counts: Counter[Pair] = Counter()
    for task in tasks:
        with suppress(TolkaError):  # its task will say why
            for unit, translation in plan_update(task, lock, keys).peoples_translations():
                counts.update(filter(_is_usable, _pairs(unit, translation)))
    return sorted(counts, key=counts.__getitem__)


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
