"""Writes a trained model: a new one in our own format, and a fine-tuned one in its base's."""

import json
import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import safetensors.torch
import tokenizers
import yaml
from torch import Tensor

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.families import find_family
from tolka_model.checkpoints.families.family import TABLES
from tolka_model.checkpoints.families.firefox import CONFIGURATION, LANGUAGE_KEYS, METADATA, Firefox
from tolka_model.checkpoints.families.native import FORMAT_VERSION, Manifest, Native, PairEntry
from tolka_model.checkpoints.files import LICENCE_FILES, WEIGHT_FILES, Files
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.marian_file import from_weight, write_items
from tolka_model.checkpoints.origin import write_origin
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.weights import read_stored
from tolka_model.transformer.model import Transformer

_COPIED = ("*.json", "*.model", "*.spm", "merges.txt", *LICENCE_FILES)
_KEPT_IN_CARD = ("language", "license_name", "license_link")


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
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / Native.settings_file).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    _save_weights(weights, folder, permissions_of=Native.settings_file)
    open_checkpoint(str(folder))  # so that a mistake shows now, and not when serving
    return folder


def save_fine_tuned(
    folder: Path, base: Checkpoint, changed: Mapping[str, Tensor], stated: Sequence[Pair] = ()
) -> Path:
    """Write `base` with some other weights, in its own layout, which other programs read too.

    `changed` has our names. `stated` are the pairs to serve, if the base does not name them.
    """
    files = Files(base.name, base.folder)
    family = find_family(files)
    replacements: dict[str, Tensor] = {}
    for name, weight in changed.items():
        parts = family.stored_parts(name)
        for names, part in zip(parts, weight.chunk(len(parts)), strict=True):
            replacements |= dict.fromkeys(names, part.to("cpu", copy=True))

    weights: dict[int, tuple[str, Tensor]] = {}  # by address: a tied table is stored once
    stored = read_stored(family)
    for name, old in stored.items():
        new = replacements.get(name.removeprefix("model."), old)
        weights.setdefault(new.data_ptr(), (name, new.reshape(old.shape).contiguous()))

    folder.mkdir(parents=True, exist_ok=True)
    for path in (path for pattern in _COPIED for path in base.folder.glob(pattern)):
        if path.is_file() and path.name not in WEIGHT_FILES:
            shutil.copyfile(path, folder / path.name)
    write_origin(folder, base, stated)
    (folder / "README.md").write_text(_model_card(base, files), "utf-8")
    if isinstance(family, Firefox):
        _save_for_marian(dict(weights.values()), folder, family)
    else:
        _save_weights(dict(weights.values()), folder, permissions_of="README.md")
    open_checkpoint(str(folder))
    return folder


def _save_weights(weights: dict[str, Tensor], folder: Path, permissions_of: str) -> None:
    """safetensors lets no other user read what it writes, so another file's mode is copied."""
    path = folder / WEIGHT_FILES[0]
    safetensors.torch.save_file(weights, path, {"format": "pt"})
    shutil.copymode(folder / permissions_of, path)


def _save_for_marian(weights: dict[str, Tensor], folder: Path, base: Firefox) -> None:
    """In float32, since most of what was learned is smaller than a step of the base's int8."""
    items = {name: from_weight(name, weight.numpy()) for name, weight in weights.items()}
    pair = base.model_file.name.split(".")[1]
    items[CONFIGURATION] = base.items[CONFIGURATION]
    write_items(folder / f"model.{pair}.float32.bin", items)
    if metadata := base.files.json(METADATA, optional=True):  # the rest describes the base's file
        languages = {key: value for key, value in metadata.items() if key in LANGUAGE_KEYS}
        (folder / METADATA).write_text(json.dumps(languages, indent=2) + "\n", "utf-8")


def _model_card(base: Checkpoint, files: Files) -> str:
    header = {key: value for key, value in files.card().items() if key in _KEPT_IN_CARD}
    header["base_model"] = base.name
    if base.licence:
        header["license"] = base.licence
    return (
        f"---\n{yaml.safe_dump(header)}---\n\n"
        f"Fine-tuned with `tolka train` from {base.name}, whose licence applies to it.\n"
    )
