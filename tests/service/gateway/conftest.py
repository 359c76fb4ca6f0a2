import io
import logging
from contextlib import ExitStack

import httpx
import pytest

from tests.fixtures.backends import Gate
from tolka.gateway.logs import JsonFormatter


def connect(url):
    return httpx.Client(base_url=url, timeout=120, verify=False)  # certificates are slow to load


@pytest.fixture(scope="module")
def http(app_url):
    with connect(app_url) as client:
        yield client


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
def gateway(start_app, gate):
    """`gateway(**settings)`: a client of a new gateway, whose model stands behind `gate`."""
    with ExitStack() as stack:

        def start(**given):
            client = stack.enter_context(connect(start_app(wrap=gate.wrap, **given)))
            gate.requests.clear()
            return client

        yield start
        gate.open = True


@pytest.fixture
def chat_gateway(start_chat_app):
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(connect(start_chat_app(**given)))


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    """The settings that select each store."""
    if request.param == "sqlite":
        return {"data_dir": tmp_path / "not" / "made" / "yet"}
    return {"redis_url": request.getfixturevalue("redis_server").url, "redis_timeout": 60}


@pytest.fixture
def log(app_url, caplog):
    """What the gateway logs, as a file."""
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(JsonFormatter())
    logger = logging.getLogger("tolka.gateway")
    caplog.set_level(logging.INFO, logger.name)
    logger.addHandler(handler)
    yield stream
    logger.removeHandler(handler)
