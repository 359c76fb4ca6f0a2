"""Beam search for one sentence, a step at a time. With one beam it is greedy search."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from tolka_model.engine.messages import Hypothesis, Request, Tokens, TokenScores


class Beam(NamedTuple):
    tokens: Tokens
    score: float  # the sum of its log-probabilities
    token_scores: TokenScores = ()


class Search:
    """It ends once as many hypotheses have ended as there are beams, or at the length limit."""

    def __init__(self, request: Request, end_token: int) -> None:
        self.request = request
        self.end_token = end_token
        self.length = 0  # of every live beam
        self.beams = [Beam((), 0.0)]  # none once the search is over
        self.ended: list[Hypothesis] = []  # best first
        # Twice the beams, so that enough go on even if each beam's best token is the end.
        self.candidates = 1 if request.beams == 1 else 2 * request.beams

    def advance(
        self, log_probabilities: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> list[int]:
        """Extend the beams, given each one's best next tokens. Returns each new beam's parent."""
        request = self.request
        is_forced = self.length < len(request.forced)
        if is_forced:
            ranked = [(0.0, 0, request.forced[self.length])]
        elif request.beams == 1:  # nothing to sort
            ranked = [(-(self.beams[0].score + log_probabilities[0][0]), 0, tokens[0][0])]
        else:
            ranked = sorted(
                (-(beam.score + log_probabilities[parent][i]), parent, tokens[parent][i])
                for parent, beam in enumerate(self.beams)
                for i in range(min(self.candidates, len(tokens[parent])))
            )
        self.length += 1

        beams: list[Beam] = []
        parents: list[int] = []
        for rank, (cost, parent, token) in enumerate(ranked[: self.candidates]):
            if len(beams) == request.beams or cost == inf:
                break
            old = self.beams[parent]
            token_score = None if is_forced else -cost - old.score
            beam = Beam((*old.tokens, token), -cost, (*old.token_scores, token_score))
            if token != self.end_token and self.length < request.max_tokens:
                beams.append(beam)
                parents.append(parent)
            elif rank < request.beams:
                self._end(beam)

        self.beams = beams if len(self.ended) < request.beams else []
        return parents

    def _end(self, beam: Beam) -> None:
        truncated = beam.tokens[-1] != self.end_token
        tokens = beam.tokens if truncated else beam.tokens[:-1]
        score = beam.score / self.length**self.request.length_penalty
        self.ended.append(Hypothesis(tokens, score, truncated, beam.token_scores))
        self.ended.sort(key=lambda hypothesis: -hypothesis.score)

    def certain_tokens(self) -> Tokens:
        """What the best hypothesis will begin with, however the search goes on."""
        contenders = [beam.tokens for beam in self.beams] + [h.tokens for h in self.ended[:1]]
        first, last = min(contenders), max(contenders)  # what these two share, all share
        forks = (at for at, token in enumerate(first) if token != last[at])
        return first[: next(forks, len(first))]

    def repeating_tokens(self, beam: Beam) -> list[int]:
        """The tokens that would complete a run which this beam already has."""
        size, tokens = self.request.no_repeat_ngram, beam.tokens
        starts = range(len(tokens) - size + 1)
        tail = tokens[len(tokens) - size + 1 :]
        return [tokens[i + size - 1] for i in starts if tokens[i : i + size - 1] == tail]
