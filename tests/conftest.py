import pytest

pytest_plugins = ["tests.fixtures.service", "tests.fixtures.redis_server", "tests.fixtures.app"]


@pytest.fixture(scope="session", autouse=True)
def _private_state_folder(tmp_path_factory):
    """Commands keep the files that they replace there. Subprocesses inherit it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _default_scale_for_fakes():
    """A test's own backend has no scores to calibrate by, and sees only that test's requests."""
    from tolka.pipeline.checking.calibration import Calibration
    from tolka.pipeline.checking.confidence import Scale

    measured = Calibration.scale

    async def scale(self, leg):
        backend = self
        while inner := vars(backend).get("backend") or vars(backend).get("_backend"):
            backend = inner
        is_real = type(backend).__module__.startswith("tolka.")
        return await measured(self, leg) if is_real else Scale()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Calibration, "scale", scale)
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
