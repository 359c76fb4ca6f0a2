"""Takes a sentence from the request's translation memory, in place of the model."""

from collections.abc import Iterator
from dataclasses import replace

from tolka.memory.memory import Match, Memory
from tolka.pipeline.outcome import Outcome
from tolka.results import Link, Span
from tolka.text.draft import Draft
from tolka.text.sentences import core
from tolka.text.words import WORD, trimmed

_STEM = 5  # words that begin with so many of the same letters are linked
_MOST_LINKED = 200  # words; each is compared with each of the other side


def remembered_span(memory: Memory, passage: Draft, start: int, end: int) -> Span | None:
    """The span, perhaps trimmed, if the memory has all of it. Then it is not split further."""
    if not memory.get(passage.text[start:end]):
        start, end = trimmed(passage.text, start, end)
    return (start, end) if _find(memory, passage.cut(start, end)) else None


def recall(memory: Memory, sentence: Draft, offset: int, align: bool) -> Outcome | None:
    """`offset` is where the sentence starts in its passage."""
    if not (match := _find(memory, sentence)):
        return None
    links = _links(memory, sentence.text, match, offset) if align else ()
    return Outcome((replace(match.draft, links=links),), confidence=100, is_remembered=True)


def _find(memory: Memory, text: Draft) -> Match | None:
    """As it is, or else without the bullet before it and the dots after it."""
    if match := memory.find(text):
        return match
    start, end = core(text)
    if 0 < end - start < len(text.text) and (match := memory.find(text.cut(start, end))):
        return replace(match, draft=text.splice([(start, end, match.draft)]))
    return None


def _links(memory: Memory, source: str, match: Match, offset: int) -> tuple[Link, ...]:
    """With no attention to go by, only those words are linked that are known to belong together."""
    target = match.draft.text
    sources: dict[Span, list[Span]] = {}  # by a target word
    for theirs, ours in (*_alike_words(memory, source, target), *_phrases(source, match)):
        sources |= dict.fromkeys(ours, theirs)
    return tuple(
        Link((start + offset, end + offset), word, 1 / len(sources[word]))
        for word in sorted(sources)
        for start, end in sources[word]
    )


def _phrases(source: str, match: Match) -> Iterator[tuple[list[Span], list[Span]]]:
    """The words that the entry's own tags went around. Inner tags come last."""
    for phrases in reversed(match.phrases):
        theirs, ours = map(_words_of, (source, match.draft.text), phrases)
        if theirs and ours:
            yield theirs, ours


def _words_of(text: str, phrase: str) -> list[Span]:
    words, wanted = list(WORD.finditer(text))[:_MOST_LINKED], WORD.findall(phrase)
    for first in range(len(words) - len(wanted) + 1):
        run = words[first : first + len(wanted)]
        if all(word[0] == each for word, each in zip(run, wanted, strict=True)):
            return [word.span() for word in run]
    return []


def _alike_words(
    memory: Memory, source: str, target: str
) -> Iterator[tuple[list[Span], list[Span]]]:
    """Names, numbers, and words that are entries themselves, as the labels of buttons are."""
    free = {word.span(): word[0].lower() for word in list(WORD.finditer(target))[:_MOST_LINKED]}
    for word in list(WORD.finditer(source))[:_MOST_LINKED]:
        entry = memory.get(word[0]) or memory.get(word[0].capitalize()) or word[0]
        stems = {word[0].lower()[:_STEM], entry.lower()[:_STEM]}
        for span, other in free.items():
            if other[:_STEM] in stems:
                yield [word.span()], [span]
                del free[span]
                break
