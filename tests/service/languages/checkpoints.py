from pathlib import Path

from tolka_model.checkpoints.checkpoint import Checkpoint, Prompt
from tolka_model.transformer.spec import Spec


def named(name, *pairs):
    """As much of a checkpoint as routing reads. A pair is written `en:de`."""
    prompts = {tuple(pair.split(":")): Prompt() for pair in pairs}
    return Checkpoint(name, "", Path(), "tolka", Spec(), None, prompts, 0, 1)
