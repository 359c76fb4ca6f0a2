"""Downloads from a hub and a registry on loopback, and all that can go wrong with them."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from tests.fixtures.firefox import TOY, Shape, write_firefox_model
from tests.fixtures.hub import Host, local_hub
from tests.fixtures.registry import Registry
from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import wait_until
from tolka.cli.main import app
from tolka.models import downloads, firefox, records, refusals
from tolka.models.catalogue import Entry, entries
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints import transfer
from tolka_model.checkpoints.cache import model_folder
from tolka_model.errors import ModelError

OPUS = "Helsinki-NLP/opus-mt-"
LARGE = Shape(width=128, feed_forward_width=512, vocab_size=2000)  # 1.2 MB
FETCH = """
import sys
from tolka.models import catalogue, downloads
from tolka.settings import load_settings
from tolka_model.checkpoints import transfer
settings, transfer.SILENCE_S = load_settings(), 999
[entry] = [e for e in catalogue.entries(["firefox", "opus"], settings) if e.name == sys.argv[1]]
def fetch():
    downloads.fetch(entry, settings, lambda done, total: print("progress", flush=True))
"""


class Source(NamedTuple):
    host: Host
    entry: Entry
    other: Entry
    settings: ModelSettings

    def fetch(self, **changes):
        return downloads.fetch(self.entry, self.settings.model_copy(update=changes))

    def weight_requests(self):
        return [path for _, path in self.host.requests if "/model." in path]

    def process(self, code="fetch()"):
        command = [sys.executable, "-c", FETCH + code, self.entry.name]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with local_hub(monkeypatch, tmp_path / "caches/hub") as hub:
        yield hub


@pytest.fixture
def registry(hub, monkeypatch):
    with Registry() as registry:
        monkeypatch.setenv("TOLKA_FIREFOX_REGISTRY", registry.address)
        yield registry


@pytest.fixture
def settings(registry):
    return ModelSettings(catalogue=["firefox", "opus"], firefox_registry=registry.address)


@pytest.fixture(params=["hub", "registry"])
def source(request, hub, registry, settings, tmp_path):
    """Two models of about 1.2 MB, on a host of either kind."""
    for seed, target in enumerate(("de", "fr")):
        folder = write_firefox_model(tmp_path / target, LARGE, ("en", target), seed=seed)
        registry.publish(folder, ("en", target))
    by_name = {entry.name: entry for entry in entries(settings.catalogue, settings)}
    if request.param == "registry":
        return Source(registry, by_name["firefox/en-de"], by_name["firefox/en-fr"], settings)
    for target in ("de", "fr"):
        folder = write_toy_checkpoint(tmp_path / f"toy-{target}")
        description = json.loads((folder / "tolka.json").read_text())
        description = json.dumps(description).replace('"de"', f'"{target}"')
        padding = 1_200_000 - sum(path.stat().st_size for path in folder.iterdir())
        (folder / "tolka.json").write_text(description + " " * padding)
        hub.publish(f"{OPUS}en-{target}", folder)
    return Source(hub, by_name[f"{OPUS}en-de"], by_name[f"{OPUS}en-fr"], settings)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(transfer, "SILENCE_S", 1.0)


@pytest.fixture
def left(tmp_path):
    """The names of the models' files in both caches, whole or not."""
    kinds = ("model.*", "vocab.*", "tolka.json*", "*.incomplete", "main")
    found = lambda: (path for kind in kinds for path in (tmp_path / "caches").rglob(kind))  # noqa: E731
    return lambda: sorted({p.name for p in found() if p.suffix not in (".lock", ".progress")})


def command(*arguments):
    return CliRunner().invoke(app, ["models", *arguments], catch_exceptions=False).stdout


def test_a_model_is_downloaded_once_and_then_needs_no_host(source):
    assert not downloads.is_downloaded(source.entry)
    seen = []
    first = downloads.fetch(source.entry, source.settings, lambda *done: seen.append(done))
    assert (first.name, set(first.prompts)) == (source.entry.name, {("en", "de")})
    assert seen == sorted(seen) and seen[0][0] == 0 and seen[-1][0] == seen[-1][1] > 0
    source.host.requests.clear()
    assert downloads.is_downloaded(source.entry)
    again = downloads.find(source.settings, first.name, first.revision)
    assert (again.name, again.revision, again.folder) == (first.name, first.revision, first.folder)
    assert source.host.requests == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "broke off after"),
        ("short", "has .* of its .* bytes|is cut short"),
        ("flip", "does not match its published hash|damaged"),
        ("stall", "broke off after .* bytes .no answer in time"),
    ],
)
def test_a_spoilt_download_leaves_nothing(source, impatient, left, monkeypatch, fault, cause):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 3000)  # only for the first byte
    source.host.faults["/model."] = fault
    with pytest.raises(ModelError, match=rf"^Cannot download {source.entry.name}: .*({cause}).*$"):
        source.fetch()
    assert left() == [] and records.used_bytes() == 0
    source.host.faults.clear()
    assert downloads.fetch(source.other, source.settings)
    refusals.forget_all()
    assert source.fetch()


def test_a_refusal_is_remembered_by_other_processes_for_a_while(source, monkeypatch):
    source.host.faults["/model."] = "cut"
    assert "broke off" in source.process().communicate()[1]
    source.host.faults.clear()
    assert "broke off" in downloads.recent_refusal(source.entry)
    assert downloads.recent_refusal(source.other) is None
    assert f"{source.entry.name} (refused)" in command("--catalogue=firefox,opus")
    with pytest.raises(ModelError, match="broke off"):
        source.fetch()
    assert len(source.weight_requests()) == 1
    monkeypatch.setattr(refusals, "REMEMBERED_S", 0)
    assert source.fetch()


def test_a_silent_host_is_waited_for_once(source, impatient):
    source.host.faults["/"] = "silent"
    source.host.requests.clear()
    for entry in (source.entry, source.other):
        with pytest.raises(ModelError, match=r"^Cannot download .* no answer in time\.$"):
            downloads.fetch(entry, source.settings)
    assert len(source.host.requests) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(source, left, monkeypatch):
    opened = Path.open

    def open_full(path, mode="r", *arguments, **options):
        if mode == "wb" and path.name.startswith("model."):
            path.touch()
            path = Path("/dev/full")
        return opened(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_full)
    with pytest.raises(ModelError, match=r"^Cannot download .*: No space left on device\.$"):
        source.fetch()
    assert left() == []


@pytest.mark.parametrize("next_one", ["entry", "other"])
def test_what_a_kill_leaves_is_no_model_and_goes_with_the_next_download(source, left, next_one):
    source.host.faults["/model."] = "stall"
    with source.process() as process:
        wait_until(lambda: any(name.startswith("model.") for name in left()))
        process.kill()
    assert not downloads.is_downloaded(source.entry)
    source.host.faults.clear()
    folder = downloads.fetch(getattr(source, next_one), source.settings).folder
    assert set(left()) - {"main"} <= {path.name for path in folder.iterdir()}
    assert not records.Record.of(source.entry.name).partial


def test_threads_and_processes_share_one_download_and_its_progress(source, monkeypatch):
    monkeypatch.setattr(transfer, "SILENCE_S", 999)
    source.host.faults["/model."] = "stall"
    moved = [threading.Event() for _ in range(3)]

    def fetch(event):
        return downloads.fetch(source.entry, source.settings, lambda *_: event.set())

    with ThreadPoolExecutor() as pool:
        try:
            process = source.process()
            fetched = pool.map(fetch, moved)
            assert process.stdout.readline() == "progress\n"
            assert all(event.wait(60) for event in moved)
        finally:
            source.host.resume.set()
        assert len({checkpoint.revision for checkpoint in fetched}) == 1
    assert process.communicate()[1] == "" and process.returncode == 0
    assert len(source.weight_requests()) == 1


def test_a_download_in_a_daemon_thread_lets_the_process_end(source):
    source.host.faults["/model."] = "stall"
    code = (
        "import threading\n"
        "started = threading.Event(); arguments = entry, settings, lambda *_: started.set()\n"
        "threading.Thread(target=downloads.fetch, args=arguments, daemon=True).start()\n"
        "started.wait(); assert 'torch' not in sys.modules"
    )
    with source.process(code) as process:
        assert process.wait(120) == 0


@pytest.mark.parametrize("faults", [{}, {"/model.": "unmeasured", "tolka.json": "unmeasured"}])
def test_the_limit_for_one_model(source, hub, left, faults):
    source.host.faults, hub.lists_hashes = faults, False
    with pytest.raises(ModelError, match="larger than the 1 MB of TOLKA_MAX_MODEL_MB"):
        source.fetch(max_model_mb=1)
    assert left() == []
    assert source.fetch(max_model_mb=2)


def test_at_the_limit_for_all_nothing_is_deleted_and_removing_makes_room(source):
    packed = model_folder(downloads.fetch(source.other, source.settings).revision)
    packed.mkdir(parents=True)
    (packed / "decoder").write_bytes(bytes(4_000_000))
    with pytest.raises(ModelError, match=r"6 MB of TOLKA_MODEL_CACHE_MB.*tolka models --remove"):
        source.fetch(model_cache_mb=6)
    assert downloads.is_downloaded(source.other)
    assert command("--remove", source.other.name) == f"Removed {source.other.name}.\n"
    assert not packed.exists() and records.used_bytes() == 0
    assert source.fetch(model_cache_mb=6)


def test_downloads_side_by_side_keep_the_limit_for_all(source):
    source.host.faults["/model."] = "stall"
    with ThreadPoolExecutor() as pool:
        first = pool.submit(source.fetch, model_cache_mb=3)
        try:
            wait_until(lambda: records.used_bytes() > 1_500_000)
            with pytest.raises(ModelError, match="TOLKA_MODEL_CACHE_MB"):
                limited = source.settings.model_copy(update={"model_cache_mb": 3})
                downloads.fetch(source.other, limited)
        finally:
            source.host.resume.set()
        assert first.result()


def test_the_listing_marks_what_is_downloaded_or_damaged(source):
    [weights] = source.fetch().folder.glob("model.*")
    assert f"{source.entry.name} *" in command("--catalogue=firefox,opus")
    weights.write_bytes(weights.read_bytes()[:-300])
    assert f"{source.entry.name} (damaged)" in command("--catalogue=firefox,opus")
    command("--remove", source.entry.name)
    assert source.fetch()


def test_only_a_catalogues_model_can_be_removed(hub, tmp_path):
    for name in ("firefox/..", "org/other", str(tmp_path)):
        with pytest.raises(ModelError, match="no downloaded model of a catalogue"):
            command("--remove", name)


only_hub = pytest.mark.parametrize("source", ["hub"], indirect=True)
only_registry = pytest.mark.parametrize("source", ["registry"], indirect=True)


@only_hub
@pytest.mark.parametrize(("filename", "listed"), [("tolka.json", True), ("/model.", False)])
def test_small_files_and_a_mirrors_tags_are_checked_too(source, filename, listed):
    source.host.faults[filename], source.host.lists_hashes = "flip", listed
    with pytest.raises(ModelError, match="does not match its published hash"):
        source.fetch()


@only_hub
def test_the_hubs_client_finds_our_files(source):
    folder = source.fetch().folder
    found = huggingface_hub.hf_hub_download(source.entry.name, "tolka.json", local_files_only=True)
    assert Path(found).parent == folder
    cache = huggingface_hub.scan_cache_dir(constants.HF_HUB_CACHE)
    assert ([repository.repo_id for repository in cache.repos], cache.warnings) == (
        [source.entry.name],
        [],
    )


@only_hub
def test_the_files_of_the_hubs_client_are_used_and_never_deleted(source):
    for path in source.host.folders[source.entry.name, "main"].iterdir():
        huggingface_hub.hf_hub_download(source.entry.name, path.name)
    source.host.requests.clear()
    packed = model_folder(source.fetch().revision)
    packed.mkdir(parents=True)
    assert "Its files stay" in command("--remove", source.entry.name)
    assert not packed.exists()
    assert source.fetch() and source.host.requests == []


@only_hub
def test_a_failure_spares_the_files_of_the_hubs_client(source):
    theirs = Path(huggingface_hub.hf_hub_download(source.entry.name, "tolka.json"))
    source.host.faults["/model."] = "cut"
    with pytest.raises(ModelError):
        source.fetch()
    assert theirs.is_file()


@only_hub
def test_a_token_or_a_way_online_ends_a_refusal(source, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        source.fetch()
    assert source.host.requests == []
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    source.host.refused.add("model.safetensors")
    with pytest.raises(ModelError, match="the hub answered 400"):
        source.fetch()
    source.host.refused.clear()
    source.host.authorizations.clear()
    monkeypatch.setenv("HF_TOKEN", "made-up")
    assert source.fetch()
    assert source.host.authorizations == {"Bearer made-up"}


@only_hub
def test_a_named_model_has_no_limit(source):
    settings = ModelSettings(model=[f"{source.entry.name}=en:de"], max_model_mb=1)
    assert downloads.find(settings, source.entry.name, "").name == source.entry.name


@only_hub
def test_a_replica_gets_the_revision_that_was_asked_for(source, hub, tmp_path):
    first = source.fetch()
    hub.publish(first.name, hub.folders[first.name, "main"], "old")
    hub.publish(first.name, write_toy_checkpoint(tmp_path / "newer"))
    shutil.rmtree(constants.HF_HUB_CACHE)
    found = downloads.find(source.settings, first.name, first.revision)
    assert (found.name, found.revision) == (first.name, first.revision)


def test_a_folder_that_has_changed_is_not_the_revision_asked_for():
    with pytest.raises(ModelError, match="and 123 was asked for"):
        downloads.find(ModelSettings(), str(TOY), "123")


def test_the_registry_is_asked_only_for_its_catalogue(hub, registry, settings):
    assert entries(["opus"], settings)[-1].name == "google-t5/t5-small"
    command()
    assert registry.requests == hub.requests == []


def test_released_entries_best_first_and_no_spoilt_one(registry, settings):
    registry.publish(TOY, architecture="tiny")
    registry.publish(TOY, architecture="base", status="Release Desktop")
    registry.publish(TOY, ("en", "zh_hant"))
    registry.publish(TOY, ("en", "fr"), status="Nightly")
    registry.publish(TOY, ("en", "es"), status=None)
    registry.publish(TOY, ("../..", "en"))
    registry.publish(TOY, ("en", "it"), architecture="../x")
    registry.publish(TOY, ("en", "nl"))["files"]["vocab"]["path"] = "../../other"
    registry.publish(TOY, ("en", "pl"))["files"]["vocab"]["path"] = "http://127.0.0.1:1/other"
    registry.publish(TOY, ("en", "pt"))["files"]["model"]["uncompressedSize"] = -1
    del registry.publish(TOY, ("en", "ro"))["files"]["model"]["uncompressedHash"]
    del registry.publish(TOY, ("en", "ru"))["files"]["vocab"]
    registry.listing["models"]["en-sv"] = [None, 3]
    *found, last = entries(["firefox"], settings)
    assert [(entry.name, entry.pairs) for entry in found] == [
        ("firefox/en-de", (("en", "de"),)),
        ("firefox/en-zh-Hant", (("en", "zh-Hant"),)),
        ("firefox/en-de-tiny", (("en", "de"),)),
    ]
    assert last.name == "google-t5/t5-small"
    for entry in found:
        assert set(downloads.fetch(entry, settings).prompts) == set(entry.pairs)
    assert "/base/model." in next(path for _, path in registry.requests if "/model." in path)


def test_two_vocabularies(registry, settings, tmp_path):
    registry.publish(write_firefox_model(tmp_path / "ja", Shape(target_vocab_size=600)))
    assert downloads.fetch(entries(["firefox"], settings)[0], settings).spec.output_size == 600


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (b'{"baseUrl": "/", "models": []}', "is not JSON with"),
        (b'{"baseUrl": "/", "models": {}}', "lists no released model"),
        (b'{"baseUrl": "http://127.0.0.2:1", "models": {}}', "must be on 127.0.0.1 too"),
        (b'{"baseUrl": "file:///", "models": {}}', "must be on 127.0.0.1 too"),
        (gzip.compress(bytes(20_000_000)), "is larger than 10 MB"),
        (gzip.compress(b"") * 200_000, "damaged"),
    ],
    ids=range(8),
)
def test_a_registry_that_cannot_be_read(registry, settings, caplog, content, cause):
    registry.files["db/models.json"] = content
    with pytest.raises(ModelError, match=cause):
        entries(["firefox"], settings)
    assert entries(["firefox", "opus"], settings) == entries(["opus"], settings)
    assert cause in caplog.text and len(registry.requests) == 1


def test_a_password_in_the_registrys_address_is_not_shown(registry):
    address = registry.url.replace("//", "//name:secret@") + "/missing"
    with pytest.raises(ModelError, match=f"{registry.url}/missing answered 404"):
        entries(["firefox"], ModelSettings(firefox_registry=address))


@only_registry
@pytest.mark.parametrize(
    ("kind", "size", "cause"),
    [
        ("/model.", 50_000_000, "is longer than"),
        ("/vocab.", 50_000_000, "TOLKA_MAX_MODEL_MB"),
        ("/vocab.", 1000, "firefox/en-de"),
    ],
)
def test_a_file_that_unpacks_to_something_else(source, left, kind, size, cause):
    path = next(path for path in source.host.files if kind in path)
    source.host.files[path] = gzip.compress(bytes(size), compresslevel=1)
    with pytest.raises(ModelError, match=cause):
        source.fetch(max_model_mb=5)
    assert left() == []


@only_registry
def test_a_downloaded_model_outlives_its_registry(source, registry):
    first = source.fetch()
    registry.listing["models"].clear()
    registry.publish(TOY, ("en", "es"))
    registry.publish(TOY, ("en", "de"), "base")
    assert source.entry in firefox.entries(source.settings, kept_s=0)
    del registry.listing["models"]["en-de"]
    offered = firefox.entries(source.settings, kept_s=0)
    assert [entry.name for entry in offered] == ["firefox/en-es", "firefox/en-de"]
    registry.shutdown()
    registry.server_close()
    for copy in firefox.folder(firefox.PREFIX).glob("registry-*"):
        os.utime(copy, (0, 0))
    assert firefox.entries(source.settings) == offered
    assert source.fetch().revision == first.revision


def test_an_engine_reads_a_folder_again_only_if_it_has_changed(tmp_path):
    folder, find = str(write_toy_checkpoint(tmp_path / "toy")), downloads.Finder(ModelSettings())
    first = find(folder, "")
    assert find(folder, first.revision) is first
    write_toy_checkpoint(tmp_path / "toy", seed=1)
    with pytest.raises(ModelError, match="was asked for"):
        find(folder, first.revision)
