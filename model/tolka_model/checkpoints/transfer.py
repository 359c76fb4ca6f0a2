"""One file over HTTP: checked, bounded, and in its place whole or not at all."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tolka_model.errors import ModelError

SILENCE_S = 8.0  # a host that sends nothing for so long is given up
STALLED_S = 120.0  # and so is another process's download, since that process may be frozen
CHUNK_BYTES = 1 << 20

OnProgress = Callable[[int, int], None]  # bytes done, and bytes in all


class UnreachableError(ModelError):
    """The host gave no answer at all, so it would give none for another model."""

    def __init__(self, name: str, address: str, error: Exception) -> None:
        self.reason = reason(error)
        super().__init__(f"Cannot download {name} from {shown(address)}: {self.reason}.")


def shown(url: str) -> str:
    """Without a password, since errors reach logs and the service's clients."""
    scheme, slashes, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path.partition("?")[0]


class TransferError(Exception):
    """What is wrong with a file, as a clause for the caller's sentence."""


@dataclass(frozen=True)
class Watch:
    """The caller's part in a download."""

    on_progress: OnProgress = lambda done, total: None
    # Called before a file takes so many bytes. It raises ModelError if it may not.
    reserve: Callable[[Path, int], None] = lambda path, size: None


@contextmanager
def get(
    client: Any, url: str, headers: Mapping[str, str] | None = None, patience_s: float = 0
) -> Iterator[Any]:
    """A streamed response. `patience_s` is for a mirror that fetches a file before it answers."""
    with client.stream(
        "GET",
        url,
        headers={**(headers or {}), "Accept-Encoding": "identity"},
        timeout=(SILENCE_S, max(SILENCE_S, patience_s), SILENCE_S, None),
        follow_redirects=True,
    ) as response:
        response.request.extensions["timeout"]["read"] = SILENCE_S  # for the body
        yield response


def body(response: Any, on_progress: OnProgress, size: int | None = None) -> Iterator[bytes]:
    """The bytes as they were sent. `size` is what a listing promised."""
    done, total = 0, size or announced_size(response)
    on_progress(0, total)
    try:
        for chunk in response.iter_raw():
            done += len(chunk)
            on_progress(done, max(done, total))
            yield chunk
    except Exception as error:
        if not is_http_error(error):
            raise
        raise TransferError(f"broke off after {done:,} bytes ({reason(error)})") from error


def announced_size(response: Any) -> int:
    return int(response.headers.get("Content-Length", 0))


def save(
    chunks: Iterator[bytes],
    path: Path,
    reserve: Callable[[int], None],
    size: int | None = None,
    digest: str | None = None,
) -> None:
    """`digest` is a SHA-256, or the SHA-1 that Git gives a file of `size` bytes."""
    git = digest is not None and len(digest) == 40
    hashed = hashlib.sha1(b"blob %d\0" % (size or 0)) if git else hashlib.sha256()
    done, reserved = 0, size or 0
    reserve(reserved)
    with path.open("wb") as file:
        for chunk in chunks:
            done += len(chunk)
            if size is not None and done > size:
                raise TransferError(f"is longer than the {size:,} bytes that it should have")
            if done > reserved + CHUNK_BYTES:
                reserve(reserved := done)
            hashed.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    if size is not None and done < size:
        raise TransferError(f"has {done:,} of its {size:,} bytes")
    if digest and hashed.hexdigest() != digest.lower():
        raise TransferError("does not match its published hash")
    if done != reserved:
        reserve(done)


@contextmanager
def in_turn(lock_path: Path, on_progress: OnProgress) -> Iterator[OnProgress]:
    """One thread of one process at a time. Those who wait get the progress that it reports."""
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    lock, shared = FileLock(lock_path), lock_path.with_suffix(".progress")
    seen, moved = None, time.monotonic()
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=0.1)
            break
        if time.monotonic() - moved > STALLED_S:
            raise TimeoutError(
                f"another process holds {lock_path}, and has made no progress for {STALLED_S:g} s"
            )
        try:
            done, total = map(int, shared.read_text().split())
        except (OSError, ValueError):  # not begun, or being written
            continue
        if (done, total) != seen:
            seen, moved = (done, total), time.monotonic()
        on_progress(done, total)
    last = 0.0

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > 0.1 or done == total:
            last = time.monotonic()
            with suppress(OSError):
                shared.write_text(f"{done} {total}")
            on_progress(done, total)

    try:
        yield report
    finally:
        with suppress(OSError):
            shared.unlink()
        lock.release()


def write_whole(path: Path, content: bytes) -> None:
    """A reader finds the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_http_error(error: Exception) -> bool:
    """By name, since the hub's client has its own fork of httpx."""
    return any(kind.__name__ == "RequestError" for kind in type(error).__mro__)


def reason(error: Exception) -> str:
    if "Timeout" in type(error).__name__:
        return "no answer in time"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
