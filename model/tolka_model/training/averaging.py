"""Checkpoint averaging (section 6.1).

Each step follows the gradient of one small batch, so the weights jitter around a good point.
The mean of several checkpoints lies nearer to it than any one of them.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from tolka_model.training.state import save_atomically

Weights = dict[str, Tensor]


def best_steps(validation_losses: Mapping[int, float], count: int) -> list[int]:
    """The best first. The paper takes the last ones, which on a small corpus have overfitted."""
    return sorted(validation_losses, key=validation_losses.__getitem__)[:count]


class Checkpoints:
    """The weights at some of a run's steps, in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, step: int, weights: Weights) -> None:
        save_atomically(weights, self._path(step))

    def keep_only(self, steps: Sequence[int]) -> None:
        for path in set(self._folder.glob("step-*")) - set(map(self._path, steps)):
            path.unlink()

    def average(self, steps: Sequence[int]) -> Weights:
        mean: Weights = {}
        for step in steps:
            weights = torch.load(self._path(step), "cpu", weights_only=True, mmap=True)
            for name, weight in weights.items():
                mean[name] = mean.get(name, 0) + weight / len(steps)
        return mean

    def _path(self, step: int) -> Path:
        return self._folder / f"step-{step}.pt"
