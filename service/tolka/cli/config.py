"""`tolka.toml`: a project's paths and flags.

A file that was found, and not named with `--config`, may be a stranger's. So it names no server,
and reaches no file outside its own folder.
"""

import os
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tolka.errors import TolkaError
from tolka.project.files import read_file

CONFIG_NAME = "tolka.toml"
VERSION = 1

_Text = Annotated[str, Field(pattern=r"^[^\x00]+$")]
_Texts = Annotated[list[_Text], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class _Keys(BaseModel):
    """Each has its flag's name."""

    model_config = ConfigDict(strict=True, extra="forbid")

    version: int
    paths: _Texts = Field(min_length=1)
    source: _Text | None = Field(None, alias="from")
    to: _Texts = []
    output: _Text | None = None
    exclude: _Texts = []
    skip_key: _Texts = Field([], alias="skip-key")
    omit_key: _Texts = Field([], alias="omit-key")
    lock: _Text | None = None
    report: _Text | None = None
    glossary: _Text | None = None
    memory: _Texts = []
    context: _Text | None = None
    formality: _Text | None = None
    bilingual: bool = False
    url: _Text | None = None
    model: _Texts = []
    escalate_to: _Text | None = Field(None, alias="escalate-to")
    escalate_below: float | None = Field(None, alias="escalate-below")
    languages: _Texts = []
    catalogue: _Texts = []
    device: _Text | None = None
    precision: _Text | None = None
    beam_size: int | None = Field(None, alias="beam-size")


_FILES = "output", "lock", "report", "glossary"
_JOINED = "to", "languages", "catalogue"  # their flags take commas


@dataclass(frozen=True)
class Config:
    path: Path  # as the user would name it
    folder: Path  # absolute; the run takes place there
    flags: dict[str, Any]  # by the command's parameters; paths are relative to `folder`
    unasked: frozenset[str]  # the flags that a found file decides

    def check_inside(self, flag: str, files: Iterable[Path]) -> None:
        """Links are followed. Git runs what its own folder names, so that counts as outside."""
        for file in files if flag in self.unasked else ():
            real = Path(os.path.realpath(self.folder / file))
            is_inside = real.is_relative_to(self.folder)
            if not is_inside or ".git" in map(str.lower, real.relative_to(self.folder).parts):
                raise _untrusted(self.path, f"leads to {real}, which is outside its project")


def read_config(named: Path | None, given: dict[str, Any]) -> Config | None:
    """The named file, or the nearest in or above the current folder. `given` flags win."""
    if not (path := named or _find()):
        return None
    folder = path.parent.resolve()
    keys = _read_keys(path)
    flags = keys.model_dump(exclude={"version"}, exclude_defaults=True)
    flags["paths"] = list(map(Path, keys.paths))
    flags |= {name: Path(flags[name]) for name in _FILES if name in flags}
    flags |= {name: ",".join(flags[name]) for name in _JOINED if name in flags}
    given = _seen_from(folder, {k: v for k, v in given.items() if v not in (None, [])})

    unasked = frozenset() if named else frozenset({*flags, "lock"} - given.keys())
    models = {"model": keys.model, "escalate_to": [keys.escalate_to or ""]}
    chosen = (each for name in unasked & models.keys() for each in models[name])
    if "url" in unasked or any("://" in each for each in chosen):
        raise _untrusted(path, "names a server, which would get your files and your key")
    return Config(path, folder, flags | given, unasked)


def _find() -> Path | None:
    for folder in Path.cwd(), *Path.cwd().parents:
        if os.path.isfile(path := Path(os.path.relpath(folder / CONFIG_NAME))):  # noqa: PTH113
            # Anyone can leave a file in a folder such as /tmp.
            if folder != Path.cwd() and path.lstat().st_uid not in (os.getuid(), 0):
                raise _untrusted(path, "belongs to another user")
            return path
    return None


def _read_keys(path: Path) -> _Keys:
    try:
        table = tomllib.loads(read_file(path).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise TolkaError(f"{path} is no valid TOML: {error}.", "bad_config") from None
    if "version" not in table:
        raise TolkaError(f"{path} must begin with the line: version = {VERSION}", "bad_config")
    if table["version"] != VERSION:
        message = f"{path} has version {table['version']!r}, and this Tolka reads {VERSION}."
        raise TolkaError(message, "bad_config")
    known = [field.alias or name for name, field in _Keys.model_fields.items()]
    if unknown := [key for key in table if key not in known]:
        message = f"{path} cannot have the key {unknown[0]!r}. There are: {', '.join(known)}."
        raise TolkaError(message, "bad_config")
    try:
        return _Keys.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        fault = "It names nothing" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise TolkaError(f"{path}, key {first['loc'][0]!r}: {fault}.", "bad_config") from None


def _seen_from(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    """Paths on the command line are relative to the current folder."""
    here = Path(os.path.relpath(Path.cwd(), folder))

    def moved(names: Sequence[str]) -> list[str]:
        return [name if name.startswith("~") else str(here / name) for name in names]

    def moved_model(entry: str) -> str:
        """A hub name, NAME@URL or a folder, perhaps with =PAIRS."""
        is_folder = os.path.isdir(entry) or os.path.isdir(entry.partition("=")[0])  # noqa: PTH112
        return moved([entry])[0] if is_folder and "://" not in entry else entry

    flags = given | {name: here / given[name] for name in _FILES if name in given}
    if "memory" in given:  # a file, or SOURCE=TARGET
        sides = ([m] if Path(m).exists() else m.split("=", 1) for m in given["memory"])
        flags["memory"] = ["=".join(moved(each)) for each in sides]
    if "model" in given:
        flags["model"] = list(map(moved_model, given["model"]))
    if "escalate_to" in given:
        flags["escalate_to"] = moved_model(given["escalate_to"])
    return flags


def _untrusted(path: Path, fault: str) -> TolkaError:
    return TolkaError(f"{path} {fault}. If you trust it, give --config {path}.", "bad_config")
