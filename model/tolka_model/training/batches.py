"""Batches by token count (section 5.1)."""

import random
from collections.abc import Sequence
from typing import NamedTuple


class Example(NamedTuple):
    source: tuple[int, ...]  # all that the encoder reads, control tokens included
    target: tuple[int, ...]  # from the start token to the end token

    @property
    def size(self) -> int:
        return len(self.source) + len(self.target)


Batch = list[Example]


def make_batches(examples: Sequence[Example], max_tokens: int, seed: int) -> list[Batch]:
    """One epoch: every example once, in batches of at most `max_tokens`.

    Counting tokens, not sentences, gives every step the same cost and the same weight. Sentences
    of like length go together, because attention pads to the longest in the batch.
    """
    rng = random.Random(seed)
    shuffled = rng.sample(examples, len(examples))  # so that equal lengths mix anew in each epoch
    batches: list[Batch] = []
    room = 0
    for example in sorted(shuffled, key=lambda example: example.size):
        if example.size > room:
            batches.append([])
            room = max_tokens
        batches[-1].append(example)
        room -= example.size
    rng.shuffle(batches)
    return batches
