"""Compiling the kernels on a disk that is full, read-only or over its quota."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from tolka_model.errors import ModelError
from tolka_model.kernels.cpu.build import build_library

# -O0 comes last and wins. These tests are about the files, and it compiles several times faster.
BUILD = """
import ctypes
from tolka_model.errors import ModelError
from tolka_model.kernels.cpu.build import build_library
try:
    library = build_library(["-O0"])
    ctypes.CDLL(str(library))
    print("built", library)
except ModelError as error:
    print("refused", error)
"""
FULL = "size=4k"  # too small for an empty library
NEARLY_FULL = "size=64k"  # it fills up part of the way
NO_INODES = "nr_inodes=3"


@pytest.fixture
def build(tmp_path):
    """Builds in a process that sees real, small file systems, in a mount namespace of its own."""
    private = ["unshare", "--map-root-user", "--mount"]
    trial = [*private, "mount", "-t", "tmpfs", "tmpfs", str(tmp_path)]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("unshare cannot mount a tmpfs here")
    (tmp_path / "cache").mkdir()
    (tmp_path / "temp").mkdir()

    def run(*commands, **options):
        mounts = [f"mount -t tmpfs -o {value} tmpfs {name}" for name, value in options.items()]
        script = " && ".join([*mounts, *commands, 'exec "$0" -c "$1"'])
        folders = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "temp")}
        return subprocess.run(
            [*private, "sh", "-c", script, sys.executable, BUILD],
            cwd=tmp_path,
            env=os.environ | folders,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout

    return run


@pytest.mark.parametrize(
    ("cache", "reason"),
    [
        (FULL, "No space left on device"),
        (NEARLY_FULL, "No space left on device"),
        (NO_INODES, "No space left on device"),
        ("ro", "Read-only file system"),
    ],
)
def test_with_no_room_anywhere_the_disk_is_named(build, tmp_path, cache, reason):
    output = build(cache=cache, temp=NEARLY_FULL)
    assert output.startswith("refused")
    assert f"{tmp_path}/cache/tolka/kernels ({reason})" in output
    assert "temporary folder (No space left on device)" in output
    assert "compiler" not in output


@pytest.mark.parametrize(("full", "other"), [("cache", "temp"), ("temp", "cache")])
def test_one_folder_with_room_is_enough(build, tmp_path, full, other):
    output = build(**{full: FULL})
    assert f"built {tmp_path}/{other}/" in output
    assert "OpenMP" not in output


def test_what_is_compiled_needs_no_room(build):
    first = build()
    assert first.startswith("built")
    assert build("mount --bind -o ro cache cache", temp=FULL) == first


def test_a_quota_is_named(monkeypatch, tmp_path):
    """A tmpfs has no quota, so this compiler says what gcc says when it meets one."""
    quota = os.strerror(errno.EDQUOT)
    compiler = tmp_path / "cc"
    compiler.write_text(
        'case " $* " in *" -E "*) exec cc "$@";; esac\n'
        f'echo "fatal error: error writing to ccA1.s: {quota}" >&2; exit 1\n'
    )
    monkeypatch.setenv("CC", f"sh {compiler}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ModelError, match=f"^The int8 kernels cannot be written to .*{quota}"):
        build_library([])
