"""A job that is being decoded, and where its tokens lie in the KV cache."""

from collections.abc import Sequence

from tolka_model.engine.blocks import blocks_for, slots_of
from tolka_model.engine.messages import Encoded, Request, Tokens
from tolka_model.engine.search import Search


def blocks_needed(request: Request) -> int:
    """Enough for the longest output, so that a running sentence never waits for memory."""
    return blocks_for(len(request.source) + request.beams * request.max_tokens)


class Sentence:
    """Its slots hold the source once, and then one token for each step and beam.

    A slot is written once and never moved. A beam's history is a list of slots, so a beam that
    forks passes on only that list, and its children read the same keys and values.
    """

    def __init__(self, encoded: Encoded, blocks: list[int], end_token: int) -> None:
        self.job = encoded.job
        self.states = encoded.states
        self.blocks = blocks
        request = self.job.request
        self.search = Search(request, end_token)

        slots, source_length = slots_of(blocks), len(request.source)
        self.source_slots = slots[:source_length]
        target_slots = slots[source_length:][: request.max_tokens * request.beams]
        self._fresh_slots = target_slots.reshape(request.max_tokens, request.beams)
        self.histories = self._fresh_slots[None, :, 0].copy()  # [live beams, max_tokens]
        self._reported = 0

    def advance(
        self, log_probabilities: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> None:
        parents = self.search.advance(log_probabilities, tokens)
        if self.search.beams and self.job.request.beams > 1:
            step = self.search.length
            self.histories = self.histories[parents]
            self.histories[:, step] = self._fresh_slots[step, : len(parents)]

    def newly_certain_tokens(self) -> Tokens:
        tokens = self.search.certain_tokens()[self._reported :]
        self._reported += len(tokens)
        return tokens
