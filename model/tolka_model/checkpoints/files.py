"""The files of one checkpoint, in a folder."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from tolka_model.checkpoints.cache import file_sha256
from tolka_model.errors import ModelError

WEIGHT_FILES = (  # in order of preference
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
LICENCE_FILES = ("LICEN[CS]E*", "NOTICE*")


class MissingFileError(ModelError):
    pass


def content_hash(paths: Iterable[Path]) -> str:
    """A folder's revision: copies on other machines agree in it, and edits do not."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(file_sha256(path))
    return digest.hexdigest()[:40]


class Files:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder

    def find(self, filename: str) -> Path | None:
        path = self.folder / filename
        return path if path.is_file() else None

    def matching(self, pattern: str) -> list[Path]:
        return [path for path in sorted(self.folder.glob(pattern)) if self.find(path.name)]

    def require(self, *filenames: str) -> Path:
        """The first of these that the checkpoint has."""
        for filename in filenames:
            if path := self.find(filename):
                return path
        raise MissingFileError(f"{self.name} has no {' or '.join(filenames)}.")

    def json(self, filename: str, *, optional: bool = False) -> dict[str, Any]:
        """Without its nulls, which are what re-saving a model leaves of a setting."""
        if optional and not self.find(filename):
            return {}
        try:
            content = json.loads(self.require(filename).read_bytes())
        except ValueError as error:
            raise ModelError(f"{self.name}: {filename} is not valid JSON ({error}).") from None
        if not isinstance(content, dict):
            raise ModelError(f"{self.name}: {filename} must hold a JSON object.")
        return {key: value for key, value in content.items() if value is not None}

    def weights(self) -> list[Path]:
        """One file, or the shards that an index names."""
        path = self.require(*WEIGHT_FILES)
        if path.suffix != ".json":
            return [path]
        shards = sorted(set(self.json(path.name)["weight_map"].values()))
        for shard in shards:
            if Path(shard).name != shard:
                raise ModelError(f"{self.name}: {path.name} points outside its folder: {shard}")
        return [self.require(shard) for shard in shards]

    def revision(self, settings_file: str) -> str:
        return content_hash([self.require(settings_file), *self.weights()])

    def card(self) -> dict[str, Any]:
        """The YAML at the top of the model card, which holds the licence and the languages."""
        path = self.find("README.md")
        parts = path.read_text("utf-8-sig", errors="replace").split("---", 2) if path else []
        if len(parts) < 3 or parts[0].strip():
            return {}
        try:
            # Every value stays a string: Norwegian's `no` is not false.
            header = yaml.load(parts[1], yaml.BaseLoader)
        except yaml.YAMLError:
            return {}  # a card is prose, and no reason to refuse a model
        return header if isinstance(header, dict) else {}
