"""Packed weights in the cache folder: reuse, damage, other processes, and no room."""

import ctypes
import gc
import hashlib
import os
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch
from filelock import FileLock

from tests.fixtures.toy import write_toy_checkpoint
from tests.model.tiny import seeded_model
from tolka_model.checkpoints import cache
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.loading import load_decoder, load_encoder, load_model
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError
from tolka_model.kernels.cpu import store
from tolka_model.kernels.cpu.child import run_in_child
from tolka_model.kernels.cpu.image import ImageBuilder
from tolka_model.kernels.cpu.image_file import map_image, write_image
from tolka_model.kernels.cpu.library import native_library

INT8 = EngineOptions("cpu", "int8")
APART = replace(INT8, pack_apart=True)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """With a cache that holds only the compiled kernels."""
    kernels = tmp_path / "cache/tolka/kernels"
    kernels.mkdir(parents=True)
    shutil.copy(native_library()._name, kernels)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "toy").mkdir()
    return open_checkpoint(str(write_toy_checkpoint(tmp_path / "toy")))


def answer(checkpoint, options=INT8, load=load_model):
    states = load_encoder(checkpoint, options, load)(torch.tensor([3, 4, 5]), [3])
    output = load_decoder(checkpoint, options, load).output
    return output.best(states, 4, torch.empty(3, 0, dtype=torch.int32))[0].tolist()


def private_answer(checkpoint):
    return answer(checkpoint, load=partial(load_model))


def kept(checkpoint):
    return {path.name for path in cache.model_folder(checkpoint.revision).iterdir()}


def wanted(checkpoint):
    return {"packing.lock", *(path.name for path in store.packed_paths(checkpoint).values())}


def test_a_second_load_needs_no_weights_and_gives_the_same_bits(toy):
    expected = private_answer(toy)
    load_encoder(toy, INT8)
    shutil.rmtree(toy.folder)
    assert answer(toy) == expected


def test_another_loader_neither_reads_nor_writes_the_cache(toy):
    def seeded(seed):
        return answer(toy, load=lambda *_: seeded_model(toy.spec, seed))

    first = seeded(7)
    assert not cache.model_folder(toy.revision).exists()
    assert first != answer(toy) != seeded(8) != first


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_dropping_a_half_unmaps_it(toy):
    path, maps = str(store.packed_paths(toy)["decoder"]), Path("/proc/self/maps")
    gc.disable()
    try:
        decoder = load_decoder(toy, INT8)
        assert [line.split()[1] for line in maps.read_text().splitlines() if path in line] == [
            "r--s"
        ]
        del decoder
        assert path not in maps.read_text()
    finally:
        gc.enable()


DAMAGE = {
    "empty": lambda raw: b"",
    "a few bytes": lambda raw: raw[:9],
    "cut": lambda raw: raw[: len(raw) // 2],
    "no start": lambda raw: raw[4096:],
    "weights": lambda raw: raw[:64] + b"\x7f" * 999 + raw[64 + 999 :],
    "structures": lambda raw: raw[:-99] + b"ffff" + raw[-95:],
    "length": lambda raw: raw[:-8] + b"\xff" * 8,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_packed_again(toy, damage):
    expected, path = answer(toy), store.packed_paths(toy)["encoder"]
    path.write_bytes(damage(path.read_bytes()))
    assert map_image(path) is None
    assert answer(toy) == expected
    assert map_image(path) is not None


def test_a_copied_file_serves_only_under_its_own_name(toy):
    answer(toy)
    encoder, decoder = store.packed_paths(toy).values()
    decoder.write_bytes(encoder.read_bytes())
    encoder.write_bytes(decoder.read_bytes())
    assert map_image(encoder) is not None
    assert map_image(decoder) is None


def test_any_structure_can_be_saved(tmp_path):
    class Leaf(ctypes.Structure):
        _fields_ = (("tables", ctypes.c_void_p * 2), ("scale", ctypes.c_float))

    class Tree(ctypes.Structure):
        _fields_ = (("leaves", ctypes.POINTER(Leaf)), ("none", ctypes.POINTER(Leaf)))

    builder = ImageBuilder()
    leaves = [Leaf((None, builder.add_tensor(torch.tensor([n]))), n / 2) for n in (5, 6)]
    write_image(builder.finish(Tree(builder.add_structures(leaves))), tmp_path / "tree")
    image = map_image(tmp_path / "tree")
    tree = image.root(Tree)
    leaf = tree.leaves[1]
    assert (bool(tree.none), leaf.tables[0], leaf.scale) == (False, None, 3)
    assert ctypes.c_int64.from_address(leaf.tables[1]).value == 6


def test_of_many_loads_one_packs(toy):
    reads = []

    def read(checkpoint):
        reads.append(checkpoint)
        return load_model(checkpoint, INT8)

    with ThreadPoolExecutor(4) as pool:
        load = partial(store.cached_image, toy, read=read, apart=False)
        assert all(pool.map(load, ["encoder", "decoder"] * 2))
    assert len(reads) == 1


def test_stale_files_and_what_a_kill_left_are_removed(toy):
    folder, other = cache.model_folder(toy.revision), cache.model_folder("other")
    (folder / "tmp.unfinished").mkdir(parents=True)
    other.mkdir()
    days = {folder / "old": 2, folder / "shared": 0, other / "forgotten": 31, other / "rare": 2}
    for path, age in days.items():
        path.with_suffix(".packed").touch()
        os.utime(path.with_suffix(".packed"), (time.time() - age * 86400, 0))
    answer(toy)
    assert kept(toy) == {*wanted(toy), "shared.packed"}
    assert list(other.iterdir()) == [other / "rare.packed"]


def test_it_needs_no_cache(toy, caplog):
    cache.model_folder("").write_text("not a folder")
    assert answer(toy) == private_answer(toy)
    assert "each load packs its own copy" in caplog.text


def test_a_failed_write_leaves_nothing(toy, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        found = answer(toy)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert found == private_answer(toy)
    assert "File too large" in caplog.text
    assert kept(toy) == {"packing.lock"}


def test_a_child_packs_both_halves(toy, monkeypatch):
    expected = private_answer(toy)
    monkeypatch.setattr(store, "pack", None)
    load_encoder(toy, APART)
    assert kept(toy) == wanted(toy)
    assert answer(toy) == expected


def test_the_childs_error_reaches_the_caller(toy):
    with pytest.raises(ModelError, match="lacks the weight"):
        load_encoder(replace(toy, spec=replace(toy.spec, encoder_layers=9)), APART)
    with pytest.raises(ModelError, match="that fails ended with status 3"):
        run_in_child(partial(os._exit, 3), "fails")


def test_the_child_has_low_priority_and_dies_with_its_parent():
    work = "import os, time; print(os.getpid(), os.nice(0), flush=True); time.sleep(600)"
    program = (
        "from functools import partial; from tolka_model.kernels.cpu.child import run_in_child; "
        f"run_in_child(partial(exec, {work!r}), 'sleeps')"
    )
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        pid, niceness = map(int, parent.stderr.readline().split())
        assert psutil.Process(pid).ppid() == parent.pid
        parent.kill()
        parent.communicate(timeout=60)  # the child holds this pipe for as long as it lives
    assert niceness == min(os.nice(0) + 10, 19)


def test_a_large_file_is_hashed_again_only_when_it_changes(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED_S", -1)
    path = tmp_path / "weights"
    for content in (b"a" * (5 << 20), b"b" * (5 << 20)):
        (tmp_path / "new").write_bytes(content)
        os.utime(tmp_path / "new", (1, 1))
        (tmp_path / "new").replace(path)
        assert cache.file_sha256(path) == hashlib.sha256(content).digest()
    monkeypatch.delattr(hashlib, "file_digest")
    assert cache.file_sha256(path) == hashlib.sha256(content).digest()


def overwrite(checkpoint):
    """In place, as `cp` does."""
    with (checkpoint.folder / "model.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"\1\2\3\4")


@pytest.mark.parametrize("options", [INT8, EngineOptions("cpu", "float32")])
def test_other_weights_do_not_load_under_the_opened_revision(toy, options):
    overwrite(toy)
    with pytest.raises(ModelError, match="have changed"):
        load_encoder(toy, options)


def test_weights_that_change_while_they_are_packed_are_not_kept(toy):
    def read(checkpoint):
        model = load_model(checkpoint, INT8)
        overwrite(checkpoint)
        return model

    with pytest.raises(ModelError, match="have changed"):
        store.cached_image(toy, "encoder", read, apart=False)
    assert kept(toy) <= {"packing.lock"}


def test_a_frozen_packer_does_not_stop_a_load(toy, monkeypatch, caplog):
    monkeypatch.setattr(store, "PATIENCE_S", 0)
    with FileLock(cache.model_folder(toy.revision) / "packing.lock"):
        assert answer(toy) == private_answer(toy)
    assert "another process has been packing" in caplog.text


def test_opening_a_folder_again_does_not_read_its_weights(toy, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED_S", -1)
    monkeypatch.setattr(cache, "_SMALL_BYTES", 0)
    open_checkpoint(str(toy.folder))
    monkeypatch.delattr(hashlib, "file_digest")
    assert open_checkpoint(str(toy.folder)).revision == toy.revision
