"""Each model is packed once for a machine, and mapped from the cache folder."""

import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from ctypes import CDLL
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast, get_args

from filelock import FileLock, Timeout

from tolka_model.checkpoints.cache import model_folder
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.memory import Part
from tolka_model.checkpoints.weights import check_unchanged
from tolka_model.kernels.cpu import calibration
from tolka_model.kernels.cpu.activity import sparse_layers
from tolka_model.kernels.cpu.child import run_in_child
from tolka_model.kernels.cpu.image import Image
from tolka_model.kernels.cpu.image_file import UNFINISHED, VERSION, map_image, write_image
from tolka_model.kernels.cpu.library import native_library
from tolka_model.kernels.cpu.packing import pack_half
from tolka_model.transformer.model import Transformer

Read = Callable[[Checkpoint], Transformer]

# What decides the packed bytes, in this package.
_SOURCES = ("kernels/cpu/*.py", "transformer/*.py", "checkpoints/**/*.py")
_DAY_S = 24 * 3600
STALE_S = _DAY_S  # not at once: another release or processor may be sharing the folder
UNUSED_S = 30 * _DAY_S
PATIENCE_S = 120  # with another process's packing, which may be frozen

logger = logging.getLogger(__name__)


def pack(checkpoint: Checkpoint, model: Transformer, part: Part) -> Image:
    """In private memory. The output layer is screened, if that suits the model."""
    kernels = native_library()
    sparse = sparse_layers(kernels, model)
    if part == "encoder":
        return pack_half(kernels, model.encoder, sparse)
    screen = calibration.find_screen(checkpoint, model, kernels)
    return pack_half(kernels, model.decoder, sparse, screen)


def cached_image(checkpoint: Checkpoint, part: Part, read: Read, *, apart: bool) -> Image:
    """If the file is missing or damaged, one process packs both halves while the others wait."""
    paths = packed_paths(checkpoint)
    folder = paths[part].parent
    _remove_unused(set(folder.glob("*.packed")) - set(paths.values()), STALE_S)
    if image := map_image(paths[part]):
        return image
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "packing.lock", timeout=PATIENCE_S):
            if image := map_image(paths[part]):
                return image
            _remove_unused(folder.parent.glob("*/*.packed"), UNUSED_S)
            for unfinished in folder.glob(f"*{UNFINISHED}"):
                shutil.rmtree(unfinished, ignore_errors=True)
            if apart:
                bare = replace(checkpoint, tokenizer=cast(Any, None))  # large, and not needed
                run_in_child(partial(_pack_files, bare, paths, read), f"packs {checkpoint.name}")
            else:
                _pack_files(checkpoint, paths, read)
            if image := map_image(paths[part]):
                return image
            reason = "they cannot be mapped"
    except Timeout:
        reason = f"another process has been packing them for {PATIENCE_S} s"
    except OSError as error:
        reason = error.strerror or str(error)
    logger.warning(
        "Cannot keep the packed weights of %s in %s (%s), so each load packs its own copy.",
        *(checkpoint.name, folder, reason),
    )
    return pack(checkpoint, read(checkpoint), part)


def packed_paths(checkpoint: Checkpoint) -> dict[Part, Path]:
    source = f"{VERSION} {checkpoint.revision} {checkpoint.folder} {checkpoint.spec}"
    key = hashlib.sha256(f"{source} {_code_digest(native_library())}".encode()).hexdigest()[:24]
    folder = model_folder(checkpoint.revision)
    return {part: folder / f"{part}-{key}.packed" for part in get_args(Part)}


def _pack_files(checkpoint: Checkpoint, paths: dict[Part, Path], read: Read) -> None:
    model = read(checkpoint)
    for part, path in paths.items():
        if map_image(path) is None:
            image = pack(checkpoint, model, part)
            check_unchanged(checkpoint)  # the model's weights may be mapped from its files
            write_image(image, path)


@cache
def _code_digest(kernels: CDLL) -> str:
    """The library's name is a hash of its sources, its compiler and the processor's features."""
    digest, package = hashlib.sha256(Path(kernels._name).name.encode()), Path(__file__).parents[2]
    for source in sorted(path for pattern in _SOURCES for path in package.glob(pattern)):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _remove_unused(paths: Iterable[Path], seconds: float) -> None:
    """A process that has one mapped keeps its pages."""
    for path in paths:
        with suppress(OSError):
            if path.stat().st_atime < time.time() - seconds:
                path.unlink()
