"""Cuts a message into the sentences that the pipeline would give to a model, with their halves."""

from collections.abc import Iterator
from typing import NamedTuple

from tolka.adapters.encoder_decoder.placeholders import Masked, hidden_spans
from tolka.evaluation.messages import Message
from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.sentences import core, split_sentences
from tolka.text.words import OBJECT, joins_words, pattern

# Each language wraps its lines elsewhere, so such lines are not translations of each other.
_WRAPPED_LINE = pattern(r"(?<=[^\s.!?:。！？：]) \ *+\n[\ \t]*+ (?=[\p{L}%'\"(])")
_PLACEHOLDER = pattern(r"[%{$<]")
_NO_TERMS = Glossary({})


class SentencePair(NamedTuple):
    source: Draft  # with its protected spans marked
    target: Draft


def pair_sentences(message: Message, source_lang: str, target_lang: str) -> list[SentencePair]:
    """Empty if there is no telling which sentence translates which."""
    source, target = (
        mark_passage(Draft(_WRAPPED_LINE.sub(" ", text)), 0, _NO_TERMS) for text in message
    )
    sources = split_sentences(source, source_lang, "lines_and_sentences")
    targets = split_sentences(target, target_lang, "lines_and_sentences")
    if len(sources) == 1 and "\n" not in target.text:
        targets = [(0, len(target.text))]
    if len(sources) != len(targets):
        return []
    return [
        SentencePair(_core(source.cut(*first)), _core(target.cut(*second)))
        for first, second in zip(sources, targets, strict=True)
    ]


def with_placeholders(target: Draft, masked: Masked) -> str | None:
    """The translation as the model should write it: `Hallo X1!` for `Hi X1!`.

    None if it lacks a span that the source protects, or has a placeholder that the source lacks.
    """
    places: dict[str, Span] = {}
    free = target.text  # with the spans that have a label overwritten
    for label, hidden in sorted(masked.labels.items(), key=lambda item: -len(item[1])):
        if span := next(_occurrences(hidden, free, target), None):
            places[label] = start, end = span
            free = free[:start] + OBJECT * (end - start) + free[end:]

    # A translator may write a span in another way, as `<Datei>` for `<file>`.
    missing = [label for label in masked.labels if label not in places]
    others = [(start, end) for start, end in hidden_spans(target) if OBJECT not in free[start:end]]
    if missing:
        if len(missing) != len(others):
            return None
        places |= zip(missing, others, strict=True)
    elif any(_PLACEHOLDER.match(free, start) for start, _ in others):
        return None

    text = target.text
    for label, (start, end) in sorted(places.items(), key=lambda item: item[1], reverse=True):
        before, after = joins_words(text, start - 1), joins_words(text, end)
        text = f"{text[:start]}{' ' * before}{label}{' ' * after}{text[end:]}"
    return text


def _occurrences(hidden: str, text: str, target: Draft) -> Iterator[Span]:
    """Where it stands on its own, or is marked. `%d` is in `%dth`, but `x86` is not in `x864`."""
    ends = {mark.end for mark in target.marks}
    start = text.find(hidden)
    while start >= 0:
        end = start + len(hidden)
        runs_on = joins_words(text, end) and end not in ends
        if not runs_on and not (joins_words(text, start - 1) and joins_words(text, start)):
            yield start, end
        start = text.find(hidden, start + 1)


def _core(sentence: Draft) -> Draft:
    return sentence.cut(*core(sentence))
