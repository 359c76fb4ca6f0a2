import pytest

pytest_plugins = ["tests.fixtures.service", "tests.fixtures.redis_server", "tests.fixtures.app"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each group runs in order in one process, so that no two Rays share the cores."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("e2e" if "e2e" in item.path.parts else "rest"))
