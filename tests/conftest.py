import pytest
from huggingface_hub import constants

pytest_plugins = [
    "tests.fixtures.service",
    "tests.fixtures.redis_server",
    "tests.fixtures.app",
    "tests.fixtures.chat",
]


@pytest.fixture(scope="session", autouse=True)
def _private_folders_and_a_named_model(tmp_path_factory):
    """Subprocesses inherit these. Only the hub's cache is the user's own.

    Without a named model, a test would get OPUS-MT wherever that can be downloaded.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("TOLKA_MODEL", "google-t5/t5-small")
        yield


@pytest.fixture
def state_folder(tmp_path_factory, monkeypatch):
    """An empty one for this test."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each group runs in order in one process, so that no two Rays share the cores."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("e2e" if "e2e" in item.path.parts else "rest"))
