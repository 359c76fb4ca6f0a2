"""A gateway in a process of its own, for a test to kill. It prints its URL."""

import socket

import uvicorn

from tests.fixtures.backends import Reverser
from tolka.gateway.app import create_app
from tolka.models.offered import offered_by
from tolka.settings import Settings

if __name__ == "__main__":
    settings = Settings(self_test=False)
    app = create_app(settings, offered_by(settings), Reverser())
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off")).run([listener])
