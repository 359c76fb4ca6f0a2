"""Firefox's models, from Mozilla's registry or a mirror. Nothing in a registry is trusted."""

import functools
import gzip
import hashlib
import io
import itertools
import json
import logging
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import httpx
from platformdirs import user_cache_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from tolka.models import refusals
from tolka.models.entry import Entry
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints import transfer
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.tags import standard_tag
from tolka_model.errors import ModelError

PREFIX = "firefox/"
LICENCE = "mpl-2.0"
ARCHITECTURES = ("base", "base-memory", "tiny")  # best first
REGISTRY_BYTES = 10_000_000
REGISTRY_KEPT_S = 24 * 3600
_SEGMENT = r"[\w+=@-][\w.+=@-]*"  # so never `..`

logger = logging.getLogger(__name__)


def _tag(code: str) -> str:
    if not (tag := standard_tag(code)):
        raise ValueError("no language code")
    return tag


class _Listed(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _File(_Listed):
    path: str = Field(pattern=rf"^({_SEGMENT}/)*{_SEGMENT}$", max_length=1000)
    uncompressed_size: int | None = Field(default=None, gt=0)
    uncompressed_hash: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")


class _Model(_Listed):
    architecture: str = Field(pattern=r"^[a-z0-9-]{1,40}$")
    release_status: str = Field(pattern="^Release")
    source_language: Annotated[str, AfterValidator(_tag)]
    target_language: Annotated[str, AfterValidator(_tag)]
    files: dict[str, _File | None]

    def by_filename(self) -> dict[str, _File]:
        """Under names of our own making, with the weights last."""
        pair = f"{self.source_language[:2]}{self.target_language[:2]}"
        names = {"vocab": f"vocab.{pair}.spm"}
        if not self.files.get("vocab"):
            names = {"srcVocab": f"srcvocab.{pair}.spm", "trgVocab": f"trgvocab.{pair}.spm"}
        if self.files.get("lexicalShortlist"):
            names["lexicalShortlist"] = f"lex.50.50.{pair}.s2t.bin"
        names["model"] = f"model.{pair}.intgemm.alphas.bin"
        files = {name: file for key, name in names.items() if (file := self.files.get(key))}
        if len(files) < len(names) or not files[names["model"]].uncompressed_hash:
            raise ValueError("a file or the weights' hash is missing")
        return files


class _Registry(_Listed):
    base_url: str
    models: dict[str, list[Any]]

    def released(self) -> dict[str, _Model]:
        """By name, best first. A pair's lesser architectures are named as `firefox/en-de-tiny`."""
        models = []
        for listed in itertools.chain(*self.models.values()):
            with suppress(ValueError):  # unreleased or unreadable, which spoils no other entry
                model = _Model.model_validate(listed)
                if model.by_filename() and model.source_language != model.target_language:
                    models.append(model)
        rank = {
            architecture: i - len(ARCHITECTURES) for i, architecture in enumerate(ARCHITECTURES)
        }
        named: dict[str, _Model] = {}
        for model in sorted(models, key=lambda model: rank.get(model.architecture, 0)):
            name = f"{PREFIX}{model.source_language}-{model.target_language}"
            named.setdefault(f"{name}-{model.architecture}" if name in named else name, model)
        return named


def entries(settings: ModelSettings, kept_s: float = REGISTRY_KEPT_S) -> list[Entry]:
    """What the registry lists. What is downloaded stays, whatever becomes of the registry."""
    address = settings.firefox_registry
    kept = {entry.name: entry for entry in downloaded(address)}
    try:
        released = _registry(address, kept_s).released()
    except ModelError as error:
        if not kept:
            raise
        logger.warning("%s Only the downloaded models are offered.", error)
        released = {}
    listed = {}
    for name, model in released.items():
        *_, weights = model.by_filename().values()
        pair = model.source_language, model.target_language
        listed[name] = Entry(name, (pair,), LICENCE, weights.uncompressed_size, address)
    return list((listed | kept).values())


def downloaded(address: str) -> Iterator[Entry]:
    for path in sorted(folder(PREFIX).glob("[!.]*/metadata.json")):
        with suppress(OSError, ValueError, KeyError):
            kept = json.loads(path.read_bytes())
            pair = kept["sourceLanguage"], kept["targetLanguage"]
            yield Entry(PREFIX + path.parent.name, (pair,), LICENCE, kept["byteSize"], address)


def folder(name: str) -> Path:
    """It exists only if the model is whole."""
    return user_cache_path("tolka") / name


def read(entry: Entry, path: Path | None = None) -> Checkpoint:
    checkpoint = open_checkpoint(str(path or folder(entry.name)), entry.pairs)
    return replace(checkpoint, name=entry.name, folder=folder(entry.name), licence=entry.licence)


def download(entry: Entry, address: str, watch: transfer.Watch) -> Checkpoint:
    """The caller holds the model's lock, and calls `remove` if this fails."""
    registry = _registry(address, kept_s=0)
    if not (model := registry.released().get(entry.name)):
        raise ModelError(
            f"Cannot download {entry.name}: {transfer.shown(address)} does not list it."
        )
    base, partial = _base_url(address, registry), _partial(entry.name)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for filename, file in model.by_filename().items():
        path = partial / filename
        on_progress = (watch if filename.startswith("model.") else transfer.Watch()).on_progress
        reserve = functools.partial(watch.reserve, path)
        with _chunks(entry.name, f"{base}/{file.path}", on_progress) as chunks:
            transfer.save(chunks, path, reserve, file.uncompressed_size, file.uncompressed_hash)
    metadata = {
        "architecture": model.architecture,
        "byteSize": path.stat().st_size,
        "sourceLanguage": model.source_language,
        "targetLanguage": model.target_language,
    }
    (partial / "metadata.json").write_text(json.dumps(metadata))
    try:
        checkpoint = read(entry, partial)
    except ModelError as error:
        raise ModelError(str(error).replace(str(partial), entry.name)) from error
    partial.rename(folder(entry.name))
    return checkpoint


def remove(name: str) -> None:
    shutil.rmtree(_partial(name), ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder(name).rename(_partial(name)))  # never half a model under its name


def _partial(name: str) -> Path:
    return folder(name).with_name(f".{folder(name).name}")


def _registry(address: str, kept_s: float) -> _Registry:
    """Our copy, if it is younger than `kept_s` or no new one can be had."""
    path = folder(PREFIX) / f"registry-{hashlib.sha256(address.encode()).hexdigest()[:16]}.json"
    copy = None
    with suppress(OSError, ValidationError):
        copy = _Registry.model_validate_json(path.read_bytes())
        if time.time() - path.stat().st_mtime < kept_s:
            return copy
    key = f"registry {address}"
    if not (cause := refusals.recall(key)):
        try:
            return _read_registry(address, path)
        except ModelError as error:
            refusals.remember(key, cause := str(error))
            if isinstance(error, transfer.UnreachableError):
                refusals.remember(address, error.reason)
                if copy and not kept_s:  # a download would wait for the same host again
                    raise
    if copy is None:
        raise ModelError(cause)
    return copy


def _read_registry(address: str, copy: Path) -> _Registry:
    name, content = "Firefox's registry", bytearray()
    with _chunks(name, address, transfer.Watch().on_progress) as chunks:
        for chunk in chunks:
            content += chunk
            if len(content) > REGISTRY_BYTES:
                raise transfer.TransferError(f"is larger than {REGISTRY_BYTES // 10**6} MB")
    try:
        registry = _Registry.model_validate_json(content)
    except ValidationError:
        fault = f"{transfer.shown(address)} is not JSON with `baseUrl` and `models`"
        raise ModelError(f"Cannot read {name}: {fault}.") from None
    _base_url(address, registry)
    if not registry.released():
        raise ModelError(f"{name} at {transfer.shown(address)} lists no released model.")
    with suppress(OSError):  # a cache that cannot be written still serves
        transfer.write_whole(copy, bytes(content))
    return registry


def _base_url(address: str, registry: _Registry) -> str:
    """On the registry's own host: whoever names a mirror has not asked for any other."""
    own = httpx.URL(address)
    with suppress(httpx.InvalidURL, ValueError):
        base = own.join(registry.base_url)
        if base.host == own.host and base.scheme in (own.scheme, "https"):
            return str(base).rstrip("/")
    raise ModelError(
        f"Cannot use Firefox's registry at {transfer.shown(address)}: "
        f"its `baseUrl` must be on {own.host} too, and no less secure."
    )


@contextmanager
def _chunks(name: str, url: str, on_progress: transfer.OnProgress) -> Iterator[Iterator[bytes]]:
    """A file's content, unpacked a little at a time if it is gzip."""
    try:
        with httpx.Client() as client, transfer.get(client, url) as response:
            if response.status_code != 200:
                raise transfer.TransferError(f"answered {response.status_code}")
            stream = _Stream(transfer.body(response, on_progress))
            sent = io.BufferedReader(stream)
            file = gzip.GzipFile(fileobj=sent) if sent.peek(1).startswith(b"\x1f") else sent

            def read() -> bytes:
                stream.allowed = 2 * transfer.CHUNK_BYTES  # gzip can go on for ever, and be empty
                return file.read(transfer.CHUNK_BYTES)

            yield iter(read, b"")
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise transfer.UnreachableError(name, url, error) from error
    except transfer.TransferError as error:
        raise ModelError(f"Cannot download {name}: {transfer.shown(url)} {error}.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        message = f"Cannot download {name}: {transfer.shown(url)} is cut short or damaged."
        raise ModelError(message) from error


class _Stream(io.RawIOBase):
    """Chunks as a file, for gzip to read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""
        self.allowed = transfer.CHUNK_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._rest or next(self._chunks, b"")
        size = min(len(chunk), len(buffer))
        buffer[:size], self._rest = chunk[:size], chunk[size:]
        self.allowed -= size
        if self.allowed < 0:
            raise gzip.BadGzipFile
        return size
