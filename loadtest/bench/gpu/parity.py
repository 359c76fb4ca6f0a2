"""Compares the engine's output with transformers in float32.

Seeded weights give many near ties, after which two correct engines write different sentences. So
transformers is made to read the engine's own output, and to score it.
"""

from copy import deepcopy
from dataclasses import dataclass, replace

import torch

from loadtest.bench.driver import search
from loadtest.bench.gpu.seeded import START, Seeded
from tolka_model.engine.engine import Engine

TOLERANCES = {"float32": 0.002, "bfloat16": 0.15}  # in log-probability


@dataclass(frozen=True)
class Parity:
    score_error: float  # the largest, in a sentence's mean log-probability
    regret: float  # the furthest that a greedy token lay below transformers' best
    agreement: float  # the share of greedy tokens that were its best

    def within(self, tolerance: float) -> bool:
        return self.score_error <= tolerance and self.regret <= tolerance


@torch.no_grad()
def measure_parity(seeded: Seeded, engine: Engine, sentences: int, mean_length: float) -> Parity:
    """Greedy, beam and long sentences in one batch, which they join and leave as it runs."""
    requests = [
        replace(request, beams=4 if index % 4 == 3 else 1)
        for index, request in enumerate(seeded.requests(sentences, mean_length=mean_length))
    ]
    requests += seeded.requests(2, mean_length=6 * mean_length)
    device = engine.options.device
    peer = deepcopy(seeded.peer).to(device)

    errors, regrets = [], []
    for request, hypothesis in zip(requests, search(engine, requests), strict=True):
        source, target = (
            torch.tensor([tokens], device=device)
            for tokens in (request.source, (START, *hypothesis.tokens))
        )
        logits = peer(input_ids=source, decoder_input_ids=target[:, :-1]).logits[0]
        logits[:, list(request.banned)] = -torch.inf
        scores = logits.log_softmax(-1)
        chosen = scores.gather(1, target[0, 1:, None])[:, 0]
        errors.append((chosen.mean() - hypothesis.score).abs())
        if request.beams == 1:
            regrets.append(scores.amax(-1) - chosen)
    regret = torch.cat(regrets)
    agreement = (regret == 0).float().mean()
    return Parity(float(torch.stack(errors).max()), float(regret.max()), float(agreement))
