"""The files of one checkpoint, on the Hugging Face hub or in its cache."""

import fnmatch
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants, errors

from tolka_model.checkpoints.files import LICENCE_FILES, Files, MissingFileError
from tolka_model.errors import ModelError

LISTING_TIMEOUT_S = 20


class Snapshot(Files):
    """One commit of a repository, as far as it is cached. Never touches the network."""

    def revision(self, settings_file: str) -> str:
        self.weights()  # fetches them, in a download
        return self.folder.name


class Download(Snapshot):
    """Fetches each file when it is first asked for, and so only those that are needed."""

    def __init__(self, name: str) -> None:
        constants.HF_HUB_DISABLE_TELEMETRY = True
        self._repository, self._revision = _split(name)
        with _explained(name):
            info = huggingface_hub.HfApi().model_info(
                self._repository, revision=self._revision, timeout=LISTING_TIMEOUT_S
            )
        self._listing = {sibling.rfilename for sibling in info.siblings or ()}
        self._fetched: dict[str, Path] = {}
        super().__init__(name, Path())
        at_top = [filename for filename in self._listing if "/" not in filename]
        for pattern in LICENCE_FILES:  # which a fine-tuned copy must carry
            for filename in fnmatch.filter(at_top, pattern):
                with suppress(ModelError):  # a mirror may lack it, and serving does not need it
                    self.find(filename)

    def find(self, filename: str) -> Path | None:
        if filename in self._listing and filename not in self._fetched:
            with _explained(self.name):
                fetched = huggingface_hub.hf_hub_download(
                    self._repository, filename, revision=self._revision
                )
            path = Path(fetched)
            if self._fetched and path.parent != self.folder:
                raise ModelError(f"{self.name} changed while it was downloading. Try again.")
            self._fetched[filename], self.folder = path, path.parent
        return self._fetched.get(filename)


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


def _split(name: str) -> tuple[str, str | None]:
    repository, _, revision = name.partition("@")
    return repository, revision or None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client lets its HTTP library's errors through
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
    reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return f"Cannot download {name} from {constants.ENDPOINT}: {reason}."
