"""Compiles the C kernels for this processor on first use, and keeps the result."""

import errno
import hashlib
import logging
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from platformdirs import user_cache_path

from tolka_model.errors import ModelError

SOURCES = Path(__file__).parent / "c"
_FLAGS = ("-O3", "-std=gnu11", "-fno-math-errno", "-fno-strict-aliasing", "-shared", "-fPIC")
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)

logger = logging.getLogger(__name__)


def native_flags() -> tuple[str, ...]:
    return ("-mcpu=native",) if platform.machine() in ("aarch64", "arm64") else ("-march=native",)


def build_library(target_flags: Sequence[str]) -> Path:
    """In the user's cache. If that cannot be written, in a temporary folder."""
    compiler = [*shlex.split(os.environ.get("CC") or "cc"), *_FLAGS, *target_flags]
    # The predefined macros name the compiler and the instruction sets, so machines that share a
    # home folder do not share a library.
    digest = hashlib.sha256(_run([*compiler, "-dM", "-E", "-x", "c", os.devnull]))
    digest.update(shlex.join(compiler).encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    name = digest.hexdigest()[:24]

    cache = user_cache_path("tolka") / "kernels"
    try:
        return _build_in(cache, name, compiler)
    except OSError as error:
        in_cache = f"{cache} ({error.strerror})"
    try:
        with ExitStack() as on_failure:
            folder = Path(tempfile.mkdtemp(prefix="tolka-"))
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            library = _build_in(folder, name, compiler)
            on_failure.pop_all()
    except OSError as error:
        raise ModelError(
            f"The int8 kernels cannot be written to {in_cache}, or to the temporary folder "
            f"({error.strerror}). Make room, or set XDG_CACHE_HOME to a folder that has some."
        ) from error
    logger.warning("Cannot write to %s, so the int8 kernels are compiled at each start.", in_cache)
    return library


def _build_in(folder: Path, name: str, compiler: list[str]) -> Path:
    """Writes in `folder` alone, and not at all if the library is there."""
    library = folder / f"{name}.so"
    if library.exists():
        return library
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, library.name)
        try:
            _run([*compiler, "-fopenmp", "-x", "c", os.devnull, "-o", str(built)], scratch)
            compiler = [*compiler, "-fopenmp"]
        except ModelError:
            logger.warning("%s has no OpenMP, so each engine runs on one thread.", compiler[0])
            library = folder / f"{name}-one-thread.so"
        if not library.exists():
            sources = map(str, sorted(SOURCES.glob("*.c")))
            _run([*compiler, *sources, "-o", str(built), "-lm"], scratch)
            built.replace(library)  # atomic, as replicas start together
    return library


def _run(command: list[str], scratch: str | None = None) -> bytes:
    """Raises OSError if the compiler could not write, and ModelError if it is at fault itself."""
    environment = {**os.environ, "LC_ALL": "C"}  # its messages in English
    if scratch:
        environment["TMPDIR"] = scratch
    try:
        return subprocess.run(command, capture_output=True, check=True, env=environment).stdout
    except OSError as error:
        reason = f"{command[0]}: {error.strerror}"
    except subprocess.CalledProcessError as error:
        output = error.stderr.decode(errors="replace")
        for code in _WRITE_ERRORS:
            if os.strerror(code) in output:
                raise OSError(code, os.strerror(code)) from error
        lines = output.splitlines()
        reason = next((line for line in lines if "error" in line), f"{command[0]} failed")
    raise ModelError(f"int8 needs a C compiler, such as gcc or clang ({reason}).")
