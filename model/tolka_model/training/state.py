"""All that a run needs to go on after it was stopped, in one file."""

import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from tolka_model.training.models import trained_weights
from tolka_model.transformer.model import Transformer


@dataclass
class Progress:
    step: int = 0
    epoch: int = 0
    batch: int = 0  # how many of this epoch's are done
    seconds: float = 0.0
    initial_loss: float = math.inf  # in validation, before the first step
    validation_losses: dict[int, float] = field(default_factory=dict)  # by step


def save_state(
    path: Path, model: Transformer, optimizer: torch.optim.Adam, progress: Progress
) -> None:
    state = {
        "weights": trained_weights(model),
        "optimizer": optimizer.state_dict(),
        "progress": asdict(progress),
    }
    save_atomically(state, path)


def load_state(path: Path, model: Transformer, optimizer: torch.optim.Adam) -> Progress:
    state = torch.load(path, "cpu", weights_only=True)
    model.load_state_dict(state["weights"], strict=False)  # frozen and tied ones are left out
    optimizer.load_state_dict(state["optimizer"])
    return Progress(**state["progress"])


def save_atomically(content: dict[str, Any], path: Path) -> None:
    """A kill at any moment leaves the old file or the whole new one."""
    draft = path.with_suffix(".part")
    with draft.open("wb") as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:  # torch's own, in place of Ctrl-C or a full disk
            raise error.__context__ or error from None
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
