import pytest
from huggingface_hub import constants

from tests.fixtures import published
from tests.fixtures.hub import local_hub
from tests.fixtures.toy import write_toy_checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.errors import ModelError


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with local_hub(monkeypatch, tmp_path / "cache") as running:
        yield running


@pytest.fixture
def folder(hub, tmp_path):
    folder = published.write_t5(tmp_path / "t5")
    for unneeded in ("pytorch_model.bin", "tf_model.h5", "model-q4k.gguf", "modeling.py"):
        (folder / unneeded).write_text("unneeded")
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    hub.publish("org/t5", folder)
    return folder


def test_only_the_needed_files_are_fetched_and_the_weights_last(hub, folder):
    checkpoint = open_checkpoint("org/t5")
    *small, last = hub.downloads()
    assert set(small) == {"config.json", "generation_config.json", "spiece.model", "README.md"}
    assert last == "model.safetensors"
    assert checkpoint.non_commercial
    assert load_weights(checkpoint)


def test_a_licence_file_comes_with_the_model_if_it_can(hub, folder):
    for name in ("LICENSE.txt", "NOTICE"):
        (folder / name).write_text("Terms.")
    hub.publish("org/licensed", folder)
    hub.refused.add("NOTICE")
    assert (open_checkpoint("org/licensed").folder / "LICENSE.txt").read_text() == "Terms."


def test_a_cached_model_needs_no_network(hub, folder):
    first = open_checkpoint("org/t5")
    hub.requests.clear()
    again = open_checkpoint("org/t5")
    pinned = open_checkpoint(f"org/t5@{first.revision}")
    assert hub.requests == []
    assert again.revision == pinned.revision == first.revision
    assert again.licence == "cc-by-nc-4.0"


def test_revisions_are_kept_apart(hub, folder, tmp_path):
    hub.publish("org/t5", write_toy_checkpoint(tmp_path / "toy"), "v2")
    for _downloaded_then_cached in range(2):
        assert open_checkpoint("org/t5").family == "t5"
        assert open_checkpoint("org/t5@v2").family == "tolka"


def test_a_failed_download_is_one_line_and_is_taken_up_again(hub, folder):
    hub.refused.add("model.safetensors")
    with pytest.raises(ModelError, match=r"^Cannot download org/t5[^\n]*$"):
        open_checkpoint("org/t5")
    hub.refused.clear()
    assert load_weights(open_checkpoint("org/t5"))
    assert hub.downloads().count("config.json") == 1


def test_an_unknown_architecture_costs_no_weights(hub, folder):
    published.edit_json(folder / "config.json", model_type="gpt2")
    with pytest.raises(ModelError, match="unknown architecture gpt2"):
        open_checkpoint("org/t5")
    assert hub.downloads() == ["config.json"]


def test_unknown_names(hub, folder):
    with pytest.raises(ModelError, match="Unknown model org/other: there is no such folder"):
        open_checkpoint("org/other")
    with pytest.raises(ModelError, match="Unknown model org/t5@v9: the hub has no such revision"):
        open_checkpoint("org/t5@v9")


def test_offline_and_not_cached(hub, folder, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="org/t5: it is not cached, and HF_HUB_OFFLINE is set"):
        open_checkpoint("org/t5")


def test_a_hub_that_is_down(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelError, match=r"^Cannot download org/t5 from http://127.0.0.1[^\n]*$"):
        open_checkpoint("org/t5")
