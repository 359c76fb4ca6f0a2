"""The files of one checkpoint, on the Hugging Face hub or in its cache."""

import fnmatch
import functools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
)

from tolka_model.checkpoints import transfer
from tolka_model.checkpoints.files import LICENCE_FILES, Files, MissingFileError
from tolka_model.checkpoints.truncation import check_whole
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from huggingface_hub.hf_api import RepoSibling

COMMIT = re.compile(r"[0-9a-f]{40}")
SHA256 = re.compile(r"[0-9a-f]{64}")


class Snapshot(Files):
    """One commit of a repository, as far as it is cached. Never touches the network."""

    def revision(self, settings_file: str) -> str:
        self.weights()  # fetches them, in a download
        return self.folder.name


class Download(Snapshot):
    """Fetches each file when it is first asked for, and so only those that are needed.

    The files go where the hub's client looks for them. It does not fetch them itself, since it
    checks no hash, takes no limit, and waits for a silent host for minutes.
    """

    def __init__(self, name: str, watch: transfer.Watch | None = None) -> None:
        constants.HF_HUB_DISABLE_TELEMETRY = True
        self._repository, self._revision = _split(name)
        self._watch = watch or transfer.Watch()
        self._written: set[Path] = set()
        with _explained(name):
            info = huggingface_hub.HfApi().model_info(
                self._repository,
                revision=self._revision,
                timeout=transfer.SILENCE_S,
                files_metadata=True,
            )
            if not COMMIT.fullmatch(info.sha or ""):
                raise ValueError("its listing names no commit")
        self._root = _cache_folder(self._repository)
        super().__init__(name, self._root / "snapshots" / str(info.sha))
        self._listing = {s.rfilename: s for s in info.siblings or () if "/" not in s.rfilename}
        for pattern in LICENCE_FILES:  # which a fine-tuned copy must carry
            for filename in fnmatch.filter(self._listing, pattern):
                try:
                    self.find(filename)
                except transfer.UnreachableError:
                    raise
                except ModelError:  # a mirror may lack it, and serving does not need it
                    continue

    def find(self, filename: str) -> Path | None:
        if filename not in self._listing:
            return None
        path = self.folder / filename
        if not path.is_file():
            lock = self._root.parent / ".locks" / self._root.name / f"{filename}.lock"
            is_weights = path.suffix in (".safetensors", ".bin")
            on_progress = (self._watch if is_weights else transfer.Watch()).on_progress
            with _explained(self.name, filename), transfer.in_turn(lock, on_progress) as report:
                if not path.is_file():
                    self._fetch(path, report)
        return path

    def weights(self) -> list[Path]:
        paths = super().weights()
        for path in self._written.intersection(paths):
            try:
                check_whole(path)  # a mirror may give no hash
            except ModelError as error:
                path.unlink()
                message = f"Cannot download {self.name}: {path.name} is cut short or damaged."
                raise ModelError(message) from error
        return paths

    def revision(self, settings_file: str) -> str:
        """The last step of reading a model. Only then does the cache lead to it by name."""
        commit = super().revision(settings_file)
        if self._revision != commit:
            with _explained(self.name):
                reference = self._root / "refs" / (self._revision or "main")
                transfer.write_whole(reference, commit.encode())
        return commit

    def _fetch(self, path: Path, on_progress: transfer.OnProgress) -> None:
        listed = self._listing[path.name]
        url = huggingface_hub.hf_hub_url(self._repository, path.name, revision=self.folder.name)
        partial = _partial(path)
        for folder in (partial.parent, path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        client, patience_s = huggingface_hub.get_session(), constants.HF_HUB_DOWNLOAD_TIMEOUT
        try:
            with transfer.get(client, url, build_hf_headers(), patience_s) as response:
                hf_raise_for_status(response)
                size = listed.size or transfer.announced_size(response) or None
                chunks = transfer.body(response, on_progress, size)
                reserve = functools.partial(self._watch.reserve, path)
                transfer.save(chunks, partial, reserve, size, _digest(listed, response))
            partial.replace(path)
            self._written.add(path)
        finally:
            partial.unlink(missing_ok=True)


def cached_snapshot(name: str) -> Snapshot | None:
    """None unless the weights are there. They are downloaded last, so the rest is there too."""
    repository, revision = _split(name)
    for filename in ("config.json", "tolka.json"):
        with _explained(name):
            path = huggingface_hub.try_to_load_from_cache(repository, filename, revision=revision)
        if isinstance(path, str):
            snapshot = Snapshot(name, Path(path).parent)
            with suppress(MissingFileError):
                snapshot.weights()
                return snapshot
    return None


def remove_files(paths: Iterable[Path]) -> None:
    """Undoes a `Download`. It writes no links, so a link is another program's."""
    for path in paths:
        snapshot, root = path.parent, path.parents[2]
        _partial(path).unlink(missing_ok=True)
        if not path.is_symlink():
            path.unlink(missing_ok=True)
        with suppress(OSError):  # a folder that is not empty stays
            snapshot.rmdir()
            for reference in root.glob("refs/*"):
                if reference.is_file() and reference.read_text() == snapshot.name:
                    reference.unlink()
            for folder in (root / "snapshots", root / "blobs", root / "refs", root):
                with suppress(FileNotFoundError):
                    folder.rmdir()


def _cache_folder(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE).absolute() / f"models--{repository.replace('/', '--')}"


def _partial(path: Path) -> Path:
    """Always the same, so that the next try overwrites what a killed one left."""
    return path.parents[2] / "blobs" / f"{path.name}.incomplete"


def _digest(listed: "RepoSibling", response: Any) -> str | None:
    if listed.lfs:
        return listed.lfs.sha256
    if listed.blob_id and listed.size is not None:
        return listed.blob_id
    # Some mirrors list names only. A large file's tag is its SHA-256, before any redirect.
    headers = (response.history or [response])[0].headers
    tag = headers.get("X-Linked-Etag", headers.get("ETag", "")).strip('"')
    return tag if SHA256.fullmatch(tag) else None


def _split(name: str) -> tuple[str, str | None]:
    repository, _, revision = name.partition("@")
    return repository, revision or None


@contextmanager
def _explained(name: str, filename: str = "") -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except transfer.TransferError as error:
        raise ModelError(f"Cannot download {name}: {filename} {error}.") from error
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        if transfer.is_http_error(error):
            raise transfer.UnreachableError(name, constants.ENDPOINT, error) from error
        raise ModelError(_explain(name, error)) from error


def _explain(name: str, error: Exception) -> str:
    match error:
        case errors.HFValidationError():
            return f"{name} is neither a folder nor a hub name such as google-t5/t5-small."
        case errors.GatedRepoError():
            return f"{name} is gated. Accept its terms on the hub, and set HF_TOKEN."
        case errors.RevisionNotFoundError():
            return f"Unknown model {name}: the hub has no such revision."
        case errors.RepositoryNotFoundError():
            return (
                f"Unknown model {name}: there is no such folder, and no such model on the hub. "
                "If it is private, set HF_TOKEN."
            )
        case errors.OfflineModeIsEnabled():
            return f"Cannot download {name}: it is not cached, and HF_HUB_OFFLINE is set."
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403, 404):
            return (
                f"Cannot download {name}: the hub answered {error.response.status_code}. "
                "The model is unknown there, or needs an HF_TOKEN."
            )
        case errors.HfHubHTTPError():
            return f"Cannot download {name}: the hub answered {error.response.status_code}."
        case OSError(strerror=str(cause)):
            return f"Cannot download {name} into {constants.HF_HUB_CACHE}: {cause}."
    hub = transfer.shown(constants.ENDPOINT)
    return f"Cannot download {name} from {hub}: {transfer.reason(error)}."
