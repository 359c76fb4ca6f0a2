"""Compiles the C kernels for this processor on first use, and keeps the result."""

import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from tolka_model.errors import ModelError

SOURCES = Path(__file__).parent / "c"
_FLAGS = ("-O3", "-std=gnu11", "-fno-math-errno", "-fno-strict-aliasing", "-shared", "-fPIC")


def native_flags() -> tuple[str, ...]:
    return ("-mcpu=native",) if platform.machine() in ("aarch64", "arm64") else ("-march=native",)


def build_library(target_flags: Sequence[str]) -> Path:
    compiler = [*shlex.split(os.environ.get("CC") or "cc"), *_FLAGS, *target_flags]
    # The predefined macros name the compiler and the instruction sets, so machines that share a
    # home folder do not share a library.
    digest = hashlib.sha256(_run([*compiler, "-dM", "-E", "-x", "c", os.devnull]))
    digest.update(shlex.join(compiler).encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())

    library = _writable_folder() / f"{digest.hexdigest()[:24]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            built = Path(scratch, library.name)
            command = [*compiler, *map(str, sorted(SOURCES.glob("*.c"))), "-o", str(built), "-lm"]
            try:
                _run([*command, "-fopenmp"])
            except ModelError:  # Apple's compiler has no OpenMP; one thread is better than none
                _run(command)
            built.replace(library)  # atomic, as replicas start together
    return library


def _writable_folder() -> Path:
    folder = user_cache_path("tolka") / "kernels"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="tolka-kernels-"))
    return folder if os.access(folder, os.W_OK) else Path(tempfile.mkdtemp(prefix="tolka-kernels-"))


def _run(command: list[str]) -> bytes:
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout
    except OSError as error:
        reason = f"{command[0]}: {error.strerror}"
    except subprocess.CalledProcessError as error:
        lines = error.stderr.decode(errors="replace").splitlines()
        reason = next((line for line in lines if "error" in line), f"{command[0]} failed")
    raise ModelError(f"int8 needs a C compiler, such as gcc or clang ({reason}).")
