"""Writes a model that was trained with our Transformer, in our own folder format."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import safetensors.torch
import tokenizers

from tolka_model.checkpoints.families.family import TABLES
from tolka_model.checkpoints.families.native import FORMAT_VERSION, Manifest, Native, PairEntry
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.transformer.model import Transformer


def save_checkpoint(
    folder: Path | str,
    model: Transformer,
    tokenizer: tokenizers.Tokenizer,
    pairs: Sequence[Pair | PairEntry],
    *,
    start_token: str = "<s>",
    end_token: str = "</s>",
    unknown_token: str | None = "<unk>",
) -> Path:
    """Write a folder that `--model` accepts.

    The model must have learned to read `text end_token`, and to write `text end_token` after
    `start_token`. `pairs` are (source, target), or entries with the tokens that select them.
    """
    manifest = Manifest(
        version=FORMAT_VERSION,
        spec=model.spec,
        start_token=start_token,
        end_token=end_token,
        unknown_token=unknown_token,
        pairs=[
            p if isinstance(p, PairEntry) else PairEntry(source=p[0], target=p[1]) for p in pairs
        ],
    )
    state = model.state_dict()
    tied = {b for a, b in pairwise(TABLES) if state[a].data_ptr() == state[b].data_ptr()}
    weights = {name: t.cpu().contiguous().clone() for name, t in state.items() if name not in tied}

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / Native.settings_file).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    open_checkpoint(str(folder))  # so that a mistake shows now, and not when serving
    return folder
