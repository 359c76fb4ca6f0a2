"""What each of the catalogues' models takes on the disk, and which files are ours to delete."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from tolka.models import firefox
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints import hub
from tolka_model.checkpoints.cache import model_folder
from tolka_model.checkpoints.transfer import write_whole
from tolka_model.errors import ModelError

MB = 1_000_000


class LimitError(ModelError):
    pass


class Record(BaseModel):
    """Written only under the model's lock."""

    version: Literal[1] = 1
    name: str
    files: dict[Path, int] = {}  # those that we downloaded, with their bytes
    partial: dict[Path, int] = {}  # the same, of a download that has not ended
    packed: dict[str, int] = {}  # by revision, the bytes that its packed weights should take

    @classmethod
    def of(cls, name: str) -> "Record":
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(lock_path(name).with_suffix(".json").read_bytes())
        return cls(name=name)

    def save(self) -> None:
        path = lock_path(self.name).with_suffix(".json")
        if self.files or self.partial or self.packed:
            write_whole(path, self.model_dump_json().encode())
        else:
            path.unlink(missing_ok=True)

    def bytes(self) -> int:
        is_firefox = self.name.startswith(firefox.PREFIX)
        # Packed weights have a byte each, as Firefox's files do. The hub's have two or four.
        coming = sum(self.partial.values()) * (2 if is_firefox else 1.5)
        files = [firefox.folder(self.name)] if is_firefox else self.files
        if not (kept := sum(map(_disk_bytes, files))):  # deleted by hand, or never ours
            return int(coming) + sum(_disk_bytes(model_folder(r)) for r in self.packed)
        packed = (max(size, _disk_bytes(model_folder(r))) for r, size in self.packed.items())
        return int(coming) + kept + sum(packed)

    def reserve(self, settings: ModelSettings, path: Path, size: int) -> None:
        """Makes room for a file of the download, so that downloads side by side see each other."""
        if sum((self.partial | {path: size}).values()) > settings.max_model_mb * MB:
            raise LimitError(
                f"Cannot download {self.name}: it is larger than the "
                f"{settings.max_model_mb:,} MB of TOLKA_MAX_MODEL_MB."
            )
        with FileLock(_folder() / "all.lock"):
            self.partial[path] = size
            others = sum(record.bytes() for record in _swept(but=self.name))
            if others + self.bytes() > settings.model_cache_mb * MB:
                raise LimitError(
                    f"Cannot download {self.name}: the models would take more than the "
                    f"{settings.model_cache_mb:,} MB of TOLKA_MODEL_CACHE_MB. "
                    "Raise it, or make room with `tolka models --remove NAME`."
                )
            self.save()

    def finish(self, revision: str, packed_bytes: int) -> None:
        self.files, self.partial = self.files | self.partial, {}
        self.packed[revision] = packed_bytes
        self.save()

    def discard_partial(self) -> None:
        if not self.name.startswith(firefox.PREFIX):
            hub.remove_files(self.partial)
        elif not firefox.folder(self.name).is_dir():
            firefox.remove(self.name)
        self.partial = {}
        self.save()

    def discard(self) -> None:
        if self.name.startswith(firefox.PREFIX):
            firefox.remove(self.name)
        else:
            hub.remove_files(reversed(self.files))  # the weights first, which make it a model
        for revision in self.packed:
            shutil.rmtree(model_folder(revision), ignore_errors=True)
        self.files, self.packed = {}, {}
        self.discard_partial()


def lock_path(name: str) -> Path:
    return _folder() / f"{quote(name, safe='')}.lock"


def used_bytes() -> int:
    return sum(record.bytes() for record in _records())


def _folder() -> Path:
    return user_cache_path("tolka") / "downloads"


def _records() -> Iterator[Record]:
    for path in _folder().glob("[!.]*.json"):
        with suppress(OSError, ValidationError):
            yield Record.model_validate_json(path.read_bytes())


def _swept(but: str) -> Iterator[Record]:
    """Without what killed downloads left. Nobody holds their locks."""
    for record in _records():
        if record.name == but:
            continue
        if record.partial:
            with suppress(Timeout), FileLock(lock_path(record.name), timeout=0):
                record = Record.of(record.name)
                record.discard_partial()
        yield record


def _disk_bytes(path: Path) -> int:
    with suppress(OSError):
        if path.is_dir():
            return sum(map(_disk_bytes, path.iterdir()))
        return path.stat().st_size
    return 0
