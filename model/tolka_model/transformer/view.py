"""Who may attend to whom. This takes the place of padding and of mask matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor


@dataclass(frozen=True)
class View:
    """Tokens are packed as rows, with no batch dimension. Keys and values are rows of a memory.

    Neighbouring queries form a group that reads the same rows: the tokens of a sentence, or the
    beams of one. Every tensor is int32. For two sentences of 3 and 2 tokens, with a causal mask:

        slots [[0, 1, 2], [3, 4, 0]]    group [0, 0, 0, 1, 1]
        position [0, 1, 2, 0, 1]      visible [1, 2, 3, 1, 2]
    """

    slots: Tensor  # [groups, keys] each group's rows of the memory in order, padded with 0
    group: Tensor  # [queries] ascending
    visible: Tensor  # [queries] how many of its group's keys a query sees
    position: Tensor  # [queries] its place in its own sentence
    largest_group: int


def make_view(
    slots: Sequence[NDArray[np.integer]],
    group_sizes: Sequence[int],
    device: torch.device,
    *,
    causal: bool = False,
) -> View:
    """Group i is a sentence of `group_sizes[i]` tokens that attend to `slots[i]`."""
    key_counts = np.array([len(row) for row in slots])
    table = np.zeros((len(slots), key_counts.max()), np.int32)
    table[np.arange(table.shape[1]) < key_counts[:, None]] = np.concatenate(slots)
    group = np.repeat(np.arange(len(slots)), group_sizes)
    position = np.arange(len(group)) - np.searchsorted(group, group)
    visible = position + 1 if causal else key_counts[group]  # the causal mask: no peeking ahead
    return View(
        slots=int32_tensor(table, device),
        group=int32_tensor(group, device),
        visible=int32_tensor(visible, device),
        position=int32_tensor(position, device),
        largest_group=max(group_sizes),
    )


def packed_slots(lengths: Sequence[int]) -> list[NDArray[np.integer]]:
    """The rows of sentences that lie end to end."""
    rows = np.arange(sum(lengths))
    return [rows[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def int32_tensor(values: ArrayLike, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.int32)).to(device, non_blocking=True)
