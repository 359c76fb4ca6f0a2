"""From a catalogue's entry to its checkpoint on this machine. Everything here blocks."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from filelock import FileLock
from huggingface_hub import constants, get_token

from tolka.models import catalogue, firefox, refusals
from tolka.models.entry import Entry
from tolka.models.records import LimitError, Record, lock_path
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.families.firefox import MODEL_FILE
from tolka_model.checkpoints.files import MissingFileError
from tolka_model.checkpoints.hub import Download, cached_snapshot
from tolka_model.checkpoints.loader import open_checkpoint, read_checkpoint
from tolka_model.checkpoints.marian_file import read_items
from tolka_model.checkpoints.memory import weight_bytes
from tolka_model.checkpoints.transfer import OnProgress, UnreachableError, Watch, in_turn, shown
from tolka_model.checkpoints.truncation import check_whole
from tolka_model.errors import ModelError


def is_downloaded(entry: Entry) -> bool:
    if entry.registry:
        return firefox.folder(entry.name).is_dir()
    return cached_snapshot(entry.name) is not None


def is_damaged(entry: Entry) -> bool:
    """Whether a downloaded model's weights were cut short since."""
    try:
        if entry.registry:
            for path in firefox.folder(entry.name).glob(MODEL_FILE):
                read_items(path)
        elif snapshot := cached_snapshot(entry.name):
            for path in snapshot.weights():
                check_whole(path)
    except ModelError:
        return True
    return False


def fetch(
    entry: Entry, settings: ModelSettings, on_progress: OnProgress | None = None, revision: str = ""
) -> Checkpoint:
    """With prompts for the entry's pairs. What is on the disk is used without asking any host."""
    if checkpoint := _from_disk(entry, revision):
        _adopt(checkpoint)
    else:
        checkpoint = _download_once(entry, settings, on_progress or Watch().on_progress, revision)
    return _exactly(checkpoint, entry.name, revision)


def find(settings: ModelSettings, name: str, revision: str) -> Checkpoint:
    """For an engine: the model that a request names, at that revision unless it is empty."""
    is_folder = Path(name).expanduser().is_dir()
    if not is_folder and all(name != named.partition("=")[0] for named in settings.model):
        is_firefox = name.startswith(firefox.PREFIX) and "firefox" in settings.catalogue
        for entry in catalogue.entries(["firefox" if is_firefox else "opus"], settings):
            if entry.name == name:
                return fetch(entry, settings, revision=revision)
    checkpoint = open_checkpoint(name if is_folder else _pinned(name, revision))
    return _exactly(checkpoint, name, revision)


class Finder:
    """`find`, for an engine that loads a model many times. It reads the files again only if they
    have changed, since parsing a vocabulary holds up every thread of the process."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._found: dict[tuple[str, str], tuple[Checkpoint, object]] = {}

    def __call__(self, name: str, revision: str) -> Checkpoint:
        """Without the tokeniser, which is large."""
        checkpoint, stamp = self._found.get((name, revision), (None, None))
        if not (checkpoint and stamp and stamp == _stamp(checkpoint.folder)):
            checkpoint = replace(find(self._settings, name, revision), tokenizer=cast(Any, None))
            self._found[name, checkpoint.revision] = checkpoint, _stamp(checkpoint.folder)
        return checkpoint


def _stamp(folder: Path) -> object:
    with suppress(OSError):
        files = ((path.name, path.stat()) for path in folder.iterdir())
        return {(name, status.st_size, status.st_ctime_ns) for name, status in files}
    return None


def recent_refusal(entry: Entry) -> str | None:
    """Why a model that is not downloaded would not be asked for again yet."""
    cause = _remembered(entry, "")
    return None if cause and is_downloaded(entry) else cause


def remove(entry: Entry) -> None:
    """The packed weights go too. Files that another program put in the hub's cache stay."""
    with _explained(f"remove {entry.name}"), in_turn(lock_path(entry.name), Watch().on_progress):
        record = Record.of(entry.name)
        if not entry.registry and (snapshot := cached_snapshot(entry.name)):
            record.packed.setdefault(snapshot.folder.name, 0)
        record.discard()
    refusals.forget_all()  # one may have been a full disk


def _from_disk(entry: Entry, revision: str) -> Checkpoint | None:
    if entry.registry:
        return firefox.read(entry) if is_downloaded(entry) else None
    if snapshot := cached_snapshot(_pinned(entry.name, revision)):
        with suppress(MissingFileError):  # cached by a program that needed other files
            return read_checkpoint(snapshot, entry.pairs)
    return None


def _adopt(checkpoint: Checkpoint) -> None:
    """Whoever downloaded a model, its packed weights count against the limit."""
    name = checkpoint.name.partition("@")[0]
    if checkpoint.revision not in Record.of(name).packed:
        with suppress(OSError), FileLock(lock_path(name), timeout=0):  # the cache may be read-only
            Record.of(name).finish(checkpoint.revision, weight_bytes(checkpoint.spec, "int8"))


def _download_once(
    entry: Entry, settings: ModelSettings, on_progress: OnProgress, revision: str
) -> Checkpoint:
    with (
        _explained(f"download {entry.name}"),
        in_turn(lock_path(entry.name), on_progress) as report,
    ):
        # Whoever had the turn before has the model, or the reason why not.
        if checkpoint := _from_disk(entry, revision):
            return checkpoint
        if cause := _remembered(entry, revision):
            raise ModelError(cause)
        try:
            return _download(entry, settings, report, revision)
        except UnreachableError as error:
            refusals.remember(_host(entry), error.reason)
            raise
        except ModelError as error:
            # What a setting forbids is allowed as soon as the setting changes.
            is_offline = constants.HF_HUB_OFFLINE and not entry.registry
            if not is_offline and not isinstance(error, LimitError):
                refusals.remember(_refusal_key(entry, revision), str(error))
            raise


def _download(
    entry: Entry, settings: ModelSettings, on_progress: OnProgress, revision: str
) -> Checkpoint:
    record = Record.of(entry.name)
    record.discard_partial()
    watch = Watch(on_progress, functools.partial(record.reserve, settings))
    try:
        with _explained(f"download {entry.name}"):
            if entry.registry:
                checkpoint = firefox.download(entry, entry.registry, watch)
            else:
                files = Download(_pinned(entry.name, revision), watch)
                checkpoint = read_checkpoint(files, entry.pairs)
    except BaseException:
        with suppress(OSError):
            record.discard_partial()
        raise
    record.finish(checkpoint.revision, weight_bytes(checkpoint.spec, "int8"))
    return checkpoint


def _exactly(checkpoint: Checkpoint, name: str, revision: str) -> Checkpoint:
    if revision and checkpoint.revision != revision:
        raise ModelError(
            f"{name} is at revision {checkpoint.revision} on this machine, and {revision} was "
            "asked for. Give every machine the same files, and start the service again."
        )
    return replace(checkpoint, name=name)


def _pinned(name: str, revision: str) -> str:
    return f"{name.partition('@')[0]}@{revision}" if revision else name


def _host(entry: Entry) -> str:
    return entry.registry or constants.ENDPOINT


def _remembered(entry: Entry, revision: str) -> str | None:
    if reason := refusals.recall(_host(entry)):
        source = "Firefox's registry" if entry.registry else shown(constants.ENDPOINT)
        return f"Cannot download {entry.name} from {source}: {reason}."
    return refusals.recall(_refusal_key(entry, revision))


def _refusal_key(entry: Entry, revision: str) -> str:
    """Another host or another token deserves another try."""
    return f"{_host(entry)} {get_token()} {entry.name} {revision}"


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise ModelError(f"Cannot {action}: {error.strerror or error}{place}.") from error
