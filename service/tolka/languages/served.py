"""From settings to the checkpoints that are served."""

from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint

DEFAULT_MODEL = "google-t5/t5-small"


def open_models(settings: ModelSettings) -> list[Checkpoint]:
    return [open_checkpoint(name) for name in settings.model or [DEFAULT_MODEL]]
