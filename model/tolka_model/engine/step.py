"""Runs a planned step on the model."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tolka_model.engine.plan import Plan
from tolka_model.transformer.model import Decoder, DecoderBatch
from tolka_model.transformer.view import View

Choices = tuple[NDArray[np.float32], NDArray[np.int64]]  # log-probabilities and tokens


class Stepper:
    def __init__(self, decoder: Decoder, cache: Sequence[Tensor]) -> None:
        self.decoder = decoder
        self.cache = cache

    def __call__(self, plan: Plan) -> Choices:
        """Each row's best next tokens, [rows, at least plan.candidates]."""
        device = self.cache[0].device

        def tensor(array: NDArray[np.integer]) -> Tensor:
            return torch.from_numpy(array).to(device)

        position, visible = tensor(plan.position), tensor(plan.position + 1)
        own_row = tensor(np.arange(len(plan.tokens), dtype=np.int32))
        batch = DecoderBatch(
            tokens=tensor(plan.tokens),
            new_slots=tensor(plan.new_slots.astype(np.int64)),
            target_view=View(tensor(plan.target_slots), own_row, visible, position, 1),
            source_view=View(
                tensor(plan.source_slots),
                tensor(plan.sentence),
                tensor(plan.source_length),
                position,
                plan.most_beams,
            ),
        )
        states = self.decoder(batch, self.cache)
        scores, tokens = self.decoder.output.best(states, plan.candidates, tensor(plan.banned))
        return scores.cpu().numpy(), tokens.cpu().numpy()
