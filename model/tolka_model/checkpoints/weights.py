"""A checkpoint's tensors, under the names that our Transformer gives them."""

import pickle
import re
import zipfile
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.families import find_family
from tolka_model.checkpoints.families.family import TABLES, Family
from tolka_model.checkpoints.families.firefox import Firefox
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.marian_file import to_weight
from tolka_model.errors import ModelError
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.positions import sinusoids

OUTPUT_BIAS = "final_logits_bias"  # [1, vocabulary], and left out where it is all zeros
LAYER = re.compile(r"(en|de)coder\.(layers|block)\.\d+\.")


def load_weights(checkpoint: Checkpoint) -> dict[str, Tensor]:
    """In the precision of the files, and mapped from them where possible."""
    family = find_family(Files(checkpoint.name, checkpoint.folder))
    stored = {name.removeprefix("model."): t for name, t in read_stored(family).items()}
    no_bias = torch.zeros(checkpoint.spec.output_size)
    stored[OUTPUT_BIAS] = stored.get(OUTPUT_BIAS, no_bias).flatten()

    if checkpoint.spec.positions == "halves":
        _check_sinusoids(checkpoint, stored)

    with torch.device("meta"):
        wanted = Transformer(checkpoint.spec).state_dict()
    weights, used = {}, set[str]()
    for name, template in wanted.items():
        parts = family.stored_parts(name)
        shape = (len(template) // len(parts), *template.shape[1:])
        tensors = [_take(checkpoint, stored, names, shape) for names in parts]
        used.update(*parts)
        weights[name] = torch.cat(tensors) if len(tensors) > 1 else tensors[0]

    # Files hold odd leftovers, but a whole further layer means that the configuration is wrong.
    layers = {match[0] for name in used if (match := LAYER.match(name))}
    for name in stored:
        if (match := LAYER.match(name)) and match[0] not in layers:
            raise ModelError(f"{checkpoint.name} has the weight {name}, in one layer too many.")

    for earlier, later in pairwise(TABLES):  # older files store a tied table several times
        first, second = weights[earlier], weights[later]
        if first is not second and first.dtype == second.dtype and torch.equal(first, second):
            weights[later] = first
    check_unchanged(checkpoint)
    return weights


def check_unchanged(checkpoint: Checkpoint) -> None:
    """Call after reading, so that other weights never serve under this revision."""
    if checkpoint.folder.name == checkpoint.revision:  # the hub's snapshot of one commit
        return
    if find_family(Files(checkpoint.name, checkpoint.folder)).revision() != checkpoint.revision:
        raise ModelError(f"The files of {checkpoint.name} have changed since it was opened.")


def read_stored(family: Family) -> dict[str, Tensor]:
    """Under the checkpoint's own names."""
    if isinstance(family, Firefox):
        items = family.weights().items()
        return {name: torch.from_numpy(to_weight(name, item)) for name, item in items}
    return {name: t for path in family.files.weights() for name, t in _read(path).items()}


def _check_sinusoids(checkpoint: Checkpoint, stored: Mapping[str, Tensor]) -> None:
    """Older Marian files hold the table that we compute. It must not be another one."""
    expected = sinusoids(checkpoint.spec)
    for name in ("encoder.embed_positions.weight", "decoder.embed_positions.weight"):
        table = stored.get(name, expected).float()
        if table.shape != expected.shape or not torch.allclose(table, expected, atol=0.01):
            raise ModelError(f"{checkpoint.name}: the weight {name} is not Marian's sinusoids.")


def _take(
    checkpoint: Checkpoint,
    stored: Mapping[str, Tensor],
    names: tuple[str, ...],
    shape: tuple[int, ...],
) -> Tensor:
    name = next((name for name in names if name in stored), None)
    if name is None:
        raise ModelError(f"{checkpoint.name} lacks the weight {names[0]}.")
    tensor = stored[name]
    if tensor.shape != shape:
        raise ModelError(
            f"{checkpoint.name}: the weight {name} has the shape {list(tensor.shape)}, "
            f"but the configuration asks for {list(shape)}."
        )
    if not tensor.is_floating_point():
        raise ModelError(
            f"{checkpoint.name}: the weight {name} is {tensor.dtype}. "
            "Give the original checkpoint, not a quantised one."
        )
    return tensor


def _read(path: Path) -> Mapping[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        # Files from before torch 1.6, as many of OPUS-MT's are, cannot be mapped.
        content = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        raise ModelError(
            f"Cannot read {path}: it is damaged, or holds more than weights. Code is never run."
        ) from error
    except Exception as error:  # a damaged file can raise nearly anything
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise ModelError(f"Cannot read {path}: {reason}") from error
    if not isinstance(content, Mapping):
        raise ModelError(f"Cannot read {path}: it holds no named weights.")
    return {str(name): value for name, value in content.items() if isinstance(value, Tensor)}
