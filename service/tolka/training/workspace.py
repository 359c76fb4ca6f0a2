"""FOLDER.training, beside FOLDER: it holds a run until that is finished."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tolka.errors import TolkaError

VERSION = 1  # of all that the folder holds
_SETTINGS, _SETTINGS_DRAFT, _LOCK = "tolka-run.json", "tolka-run.part", "tolka-run.lock"


@contextmanager
def open_workspace(output: Path, settings: Mapping[str, str]) -> Iterator[Path]:
    """It is removed at a normal end. An earlier run's is taken up if it had the same settings."""
    folder = output.with_name(f"{output.name}.training")
    try:
        if output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise _refusal(f"{output} exists already. Remove it, or give -o another name.")
        if os.path.ismount(output):  # a rename cannot replace it
            raise _refusal(f"{output} is a mount point. Write into it: -o {output / 'model'}")
        folder.mkdir(parents=True, exist_ok=True)
        if not _is_ours(folder):
            raise _refusal(f"{folder} is in the way. Move it, or give -o another name.")
        with FileLock(folder / _LOCK, timeout=0):
            _check_settings(folder, {"version": str(VERSION), **settings})
            try:
                yield folder
            except BaseException:
                if not any(folder.glob("*.pt")):  # nothing was learned, so nothing is to resume
                    shutil.rmtree(folder)
                raise
            shutil.rmtree(folder)
    except Timeout:
        raise _refusal(f"Another `tolka train` is writing {output}.") from None
    except OSError as error:
        raise _refusal(f"Cannot write {output}: {error.strerror}.") from None


def move_into_place(draft: Path, destination: Path) -> None:
    """A reader finds no folder or the whole one, even after a power cut."""
    for path in draft.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    draft.replace(destination)


def _is_ours(folder: Path) -> bool:
    """The folder will be removed, so it must hold a run or nothing of anyone else's."""
    names = {path.name for path in folder.iterdir()}
    return _SETTINGS in names or names <= {_SETTINGS_DRAFT, _LOCK}


def _check_settings(folder: Path, settings: Mapping[str, str]) -> None:
    path = folder / _SETTINGS
    if path.exists():
        try:
            earlier = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise _refusal(f"{path} is damaged. Remove {folder} to start again.") from None
        if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
            raise _refusal(
                f"{folder} holds an unfinished run that differs in its {' and '.join(changed)}. "
                "Repeat that run's command, or remove the folder to start again."
            )
    else:
        draft = folder / _SETTINGS_DRAFT
        draft.write_text(json.dumps(settings, indent=2), "utf-8")
        draft.replace(path)


def _refusal(message: str) -> TolkaError:
    return TolkaError(message, "bad_output")
