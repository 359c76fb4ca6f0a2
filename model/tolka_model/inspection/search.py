"""Runs the engine's own search on one sentence, and notes the beams between its steps."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, inf
from typing import NamedTuple

import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.blocks import BLOCK_SLOTS
from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.decoding.scheduler import Scheduler
from tolka_model.engine.decoding.search import candidates_needed
from tolka_model.engine.decoding.sentence import blocks_needed
from tolka_model.engine.decoding.step import Stepper
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.messages import Encoded, Hypothesis, Job, Request, Tokens
from tolka_model.inspection.calls import recorded_calls
from tolka_model.inspection.report import Branch, Fate
from tolka_model.transformer.model import Transformer

CANDIDATES = MAX_BEAMS + 2  # more than the search takes from any beam


class Beam(NamedTuple):
    log_probability: float  # of its tokens
    candidates: list[tuple[int, float]]  # the likeliest next tokens, with log-probabilities


@dataclass(frozen=True)
class Search:
    request: Request
    beams: dict[Tokens, Beam]  # every beam that took a step, by its tokens
    ended: dict[Tokens, Hypothesis]  # best first, by their tokens with the end token

    @property
    def best(self) -> Tokens:
        return next(iter(self.ended))


def run_search(model: Transformer, checkpoint: Checkpoint, request: Request) -> Search:
    table = BeamTable(request.beams, blocks_needed(request), checkpoint)
    shape = (1 + table.blocks) * BLOCK_SLOTS, 2 * model.spec.attention_width
    cache = [torch.zeros(shape) for _ in model.decoder.layers]
    scheduler, step = Scheduler(table), Stepper(model.decoder, cache, table)

    states = model.encoder(torch.tensor(request.source), [len(request.source)])
    scheduler.add(Encoded(Job("", request), "", states))
    [sentence] = scheduler.admit()
    model.decoder.remember_source(states, torch.tensor(sentence.source_slots).long(), cache)

    beams: dict[Tokens, Beam] = {}
    banned = torch.tensor([checkpoint.banned_tokens], dtype=torch.long)
    count = min(CANDIDATES, model.spec.output_size - len(checkpoint.banned_tokens))
    with recorded_calls(model.decoder) as calls:
        while not scheduler.finished():
            live = {
                tuple(table.tokens[row, 1 : 1 + table.position[row]].tolist()): table.score[row]
                for row in sentence.rows
                if table.score[row] > -inf
            }
            step(scheduler.batch([sentence]))
            states = calls[model.decoder].output  # [live beams, width]
            scores, tokens = model.decoder.output.best(states, count, banned.expand(len(live), -1))
            for row, (written, score) in enumerate(live.items()):
                candidates = zip(tokens[row].tolist(), scores[row].tolist(), strict=True)
                beams[written] = Beam(float(score), list(candidates))
    end = (checkpoint.end_token,)
    ended = {each.tokens + (() if each.truncated else end): each for each in sentence.ended}
    return Search(request, beams, ended)


def branches(search: Search, spell: Callable[[int], str]) -> list[list[Branch]]:
    """For each step, the candidates that the search ranked, and what became of them."""
    forced, width = search.request.forced, search.request.beams
    steps: list[list[Branch]] = []
    parents: dict[Tokens, int | None] = {(): None}
    while parents:
        ranked = []
        for written in parents:
            beam, at = search.beams[written], len(written)
            candidates = [(forced[at], 0.0)] if at < len(forced) else beam.candidates
            for token, own in candidates[: candidates_needed(width)]:
                ranked.append((beam.log_probability + own, own, (*written, token)))
        ranked = sorted(ranked, key=lambda each: -each[0])[: 2 * width]
        steps.append(
            [
                Branch(
                    parent=parents[tokens[:-1]],
                    token=spell(tokens[-1]),
                    probability=exp(own),
                    log_probability=total,
                    fate=_fate(search, tokens),
                    best=tokens == search.best[: len(tokens)],
                )
                for total, own, tokens in ranked
            ]
        )
        parents = {each[2]: at for at, each in enumerate(ranked) if each[2] in search.beams}
    return steps


def _fate(search: Search, tokens: Tokens) -> Fate:
    return "ended" if tokens in search.ended else "kept" if tokens in search.beams else "dropped"
