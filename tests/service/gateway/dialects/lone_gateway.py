"""A gateway in a process of its own, for a test to kill. It prints its URL."""

import socket

import uvicorn

from tests.fixtures.backends import Reverser
from tolka.gateway.app import create_app
from tolka.languages.router import Router
from tolka.languages.served import open_models
from tolka.settings import Settings

if __name__ == "__main__":
    settings = Settings()
    checkpoints = open_models(settings)
    fingerprints = {checkpoint.name: "reversed" for checkpoint in checkpoints}
    app = create_app(settings, Router(checkpoints), Reverser(), fingerprints=fingerprints)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off")).run([listener])
