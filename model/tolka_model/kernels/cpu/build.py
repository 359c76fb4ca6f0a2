"""Compiles the C kernels for this processor on first use, and keeps the result."""

import hashlib
import logging
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from tolka_model.errors import ModelError

SOURCES = Path(__file__).parent / "c"
_FLAGS = ("-O3", "-std=gnu11", "-fno-math-errno", "-fno-strict-aliasing", "-shared", "-fPIC")

logger = logging.getLogger(__name__)


def native_flags() -> tuple[str, ...]:
    return ("-mcpu=native",) if platform.machine() in ("aarch64", "arm64") else ("-march=native",)


def build_library(target_flags: Sequence[str]) -> Path:
    compiler = [*shlex.split(os.environ.get("CC") or "cc"), *_FLAGS, *target_flags]
    # The predefined macros name the compiler and the instruction sets, so machines that share a
    # home folder do not share a library.
    digest = hashlib.sha256(_run([*compiler, "-dM", "-E", "-x", "c", os.devnull]))
    compiler += _openmp_flags(compiler)
    digest.update(shlex.join(compiler).encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())

    library = _writable_folder() / f"{digest.hexdigest()[:24]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            built = Path(scratch, library.name)
            _run([*compiler, *map(str, sorted(SOURCES.glob("*.c"))), "-o", str(built), "-lm"])
            built.replace(library)  # atomic, as replicas start together
    return library


def _openmp_flags(compiler: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _run([*compiler, "-fopenmp", "-x", "c", os.devnull, "-o", f"{scratch}/empty.so"])
        except ModelError:
            logger.warning("%s has no OpenMP, so each engine runs on one thread.", compiler[0])
            return []
    return ["-fopenmp"]


def _writable_folder() -> Path:
    folder = user_cache_path("tolka") / "kernels"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(tempfile.mkdtemp(prefix="tolka-"))


def _run(command: list[str]) -> bytes:
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout
    except OSError as error:
        reason = f"{command[0]}: {error.strerror}"
    except subprocess.CalledProcessError as error:
        lines = error.stderr.decode(errors="replace").splitlines()
        reason = next((line for line in lines if "error" in line), f"{command[0]} failed")
    raise ModelError(f"int8 needs a C compiler, such as gcc or clang ({reason}).")
