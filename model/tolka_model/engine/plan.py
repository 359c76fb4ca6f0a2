"""One decoder step as arrays of integers, with a row for each live beam."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.sentence import Sentence

Integers = NDArray[np.int32]


@dataclass(frozen=True)
class Plan:
    tokens: Integers  # [rows] each beam's latest token
    position: Integers  # [rows] that token's
    new_slots: Integers  # [rows] where its keys and values go
    target_slots: Integers  # [rows, longest history] padded with 0
    sentence: Integers  # [rows]
    source_slots: Integers  # [sentences, longest source] padded with 0
    source_length: Integers  # [rows]
    banned: Integers  # [rows, longest list] padded with -1
    most_beams: int
    candidates: int  # how many best tokens each row needs


def plan_step(sentences: Sequence[Sentence], checkpoint: Checkpoint) -> Plan:
    searches = [sentence.search for sentence in sentences]
    beam_counts = [len(search.beams) for search in searches]
    source_lengths = np.array([len(sentence.source_slots) for sentence in sentences], np.int32)
    lengths = np.array([search.length for search in searches], np.int32)
    rows = sum(beam_counts)

    target_slots = np.zeros((rows, lengths.max() + 1), np.int32)
    source_slots = np.zeros((len(sentences), source_lengths.max()), np.int32)
    tokens: list[int] = []
    banned: list[Sequence[int]] = []
    for index, (sentence, search) in enumerate(zip(sentences, searches, strict=True)):
        row, seen = len(tokens), search.length + 1
        target_slots[row : row + len(search.beams), :seen] = sentence.histories[:, :seen]
        source_slots[index, : len(sentence.source_slots)] = sentence.source_slots
        always = checkpoint.banned_tokens + search.request.banned
        for beam in search.beams:
            tokens.append(beam.tokens[-1] if beam.tokens else checkpoint.start_token)
            repeating = search.repeating_tokens(beam) if search.request.no_repeat_ngram else None
            banned.append((*always, *repeating) if repeating else always)

    sentence_of_row = np.arange(len(sentences), dtype=np.int32).repeat(beam_counts)
    position = lengths[sentence_of_row]
    return Plan(
        tokens=np.array(tokens, np.int32),
        position=position,
        new_slots=target_slots[np.arange(rows), position],
        target_slots=target_slots,
        sentence=sentence_of_row,
        source_slots=source_slots,
        source_length=source_lengths[sentence_of_row],
        banned=_padded(banned),
        most_beams=max(beam_counts),
        candidates=min(max(s.candidates for s in searches), checkpoint.spec.output_size),
    )


def _padded(lists: Sequence[Sequence[int]]) -> Integers:
    table = np.full((len(lists), max(map(len, lists))), -1, np.int32)
    for row, values in enumerate(lists):
        if values:
            table[row, : len(values)] = values
    return table
