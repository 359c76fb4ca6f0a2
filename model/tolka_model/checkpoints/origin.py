"""tolka-origin.json: what a fine-tuned model was made from, and the pairs that were stated."""

import json
from collections.abc import Sequence
from pathlib import Path

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.prompts import Pair

FILENAME = "tolka-origin.json"
VERSION = 1


def write_origin(folder: Path, base: Checkpoint, stated: Sequence[Pair]) -> None:
    pairs = list(stated) or stated_pairs(Files(base.name, base.folder))
    origin = {"version": VERSION, "base": base.name, "revision": base.revision, "pairs": pairs}
    (folder / FILENAME).write_text(json.dumps(origin, indent=2) + "\n", "utf-8")


def stated_pairs(files: Files) -> list[Pair]:
    """Empty for a model whose other files name its pairs."""
    origin = files.json(FILENAME, optional=True)
    if (version := origin.get("version", VERSION)) != VERSION:
        raise ValueError(f"{FILENAME} has version {version}. This Tolka reads {VERSION}.")
    return [(source, target) for source, target in origin.get("pairs", ())]
