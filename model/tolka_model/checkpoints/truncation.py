"""Tells a weights file that was cut short, without torch and without reading the tensors."""

import pickle
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import safetensors

from tolka_model.errors import ModelError

_ELEMENT_BYTES = {"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2}


def check_whole(path: Path) -> None:
    with path.open("rb") as file:
        try:
            if path.suffix == ".safetensors":
                safetensors.safe_open(path, "numpy")  # compares the header with the file's size
            elif file.peek(2).startswith(b"PK"):
                zipfile.ZipFile(file).close()  # an archive's directory is at its end
            elif _legacy_size(file) > path.stat().st_size:
                raise EOFError
        except Exception as error:  # a damaged file can raise nearly anything
            # In the hub's cache `path` is a link, and deleting that would not help.
            raise ModelError(
                f"Cannot read {path}: it is cut short or damaged. "
                f"Delete {path.resolve()} and fetch it again."
            ) from error


def _legacy_size(file: BinaryIO) -> int:
    """Before torch 1.6: five pickles, then each storage's length in 8 bytes and its elements."""
    storages: dict[str, int] = {}

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> type:
            return type(name, (_Placeholder,), {})

        def persistent_load(self, reference: Any) -> None:
            _, kind, key, _device, count, *_ = reference
            storages[key] = 8 + count * _ELEMENT_BYTES.get(kind.__name__.removesuffix("Storage"), 1)

    for _ in range(5):
        Reader(file).load()
    return file.tell() + sum(storages.values())


class _Placeholder(dict[Any, Any]):
    """Takes the place of every class and function that a pickle names, so that none is run."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __call__(self, *arguments: Any) -> "_Placeholder":
        return self
