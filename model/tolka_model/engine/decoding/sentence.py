"""A job that is being decoded: where it lies in the KV cache, and what has come of it."""

from torch import Tensor

from tolka_model.engine.blocks import blocks_for, slots_of
from tolka_model.engine.messages import Encoded, Hypothesis, Request


def blocks_needed(request: Request) -> int:
    """Enough for the longest output, so that a running sentence never waits for memory."""
    return blocks_for(len(request.source) + request.beams * request.max_tokens)


class Sentence:
    """Its slots hold the source once, and then one token for each step and beam.

    A slot is written once and never moved. A beam's history is a list of slots, so a beam that
    forks passes on only that list, and its children read the same keys and values.
    """

    def __init__(self, encoded: Encoded, rows: list[int], blocks: list[int]) -> None:
        self.job = encoded.job
        self.encoded = encoded
        self.rows = rows  # of the beam table
        self.blocks = blocks
        self.ended: list[Hypothesis] = []  # best first
        self.streamed = 0  # tokens
        self.queries: list[Tensor] = []  # cross-attention's, [layers, width] for each step

        request = self.job.request
        slots, source_length = slots_of(blocks), len(request.source)
        self.source_slots = slots[:source_length]
        target_slots = slots[source_length : source_length + request.max_tokens * request.beams]
        self.target_slots = target_slots.reshape(request.max_tokens, request.beams)
