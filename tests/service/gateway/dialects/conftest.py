import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import deepl
import pytest

from tests.fixtures.app import serving
from tests.fixtures.backends import Reverser
from tests.fixtures.programs import require_program
from tests.fixtures.toy import write_toy_checkpoint
from tests.service.gateway.conftest import connect
from tests.service.gateway.dialects.clients import loopback
from tolka.gateway.app import create_app
from tolka.models.offered import Offered
from tolka.settings import Settings
from tolka_model.checkpoints.loader import open_checkpoint

DEEPL_NODE = "deepl-node@1.29.0"


@pytest.fixture(autouse=True)
def patient_deepl(monkeypatch):
    """A long time-out, for a busy machine, and short pauses between retries."""
    monkeypatch.setattr(deepl.http_client, "min_connection_timeout", 120)
    monkeypatch.setattr(deepl.http_client._BackoffTimer, "BACKOFF_INITIAL", 0.01)


@pytest.fixture(scope="session")
def polyglot(tmp_path_factory):
    """A gateway that has more languages than T5, and models that write nonsense."""
    folder = tmp_path_factory.mktemp("polyglot")
    toy = open_checkpoint(str(write_toy_checkpoint(folder / "toy")))
    prompt = toy.prompts["en", "de"]
    others = ["de", "he", "nb", "pt", "zh"]
    pairs = [pair for code in others for pair in [("en", code), (code, "en")]]
    checkpoint = replace(toy, prompts=dict.fromkeys(pairs, prompt))
    app = create_app(Settings(data_dir=folder, self_test=False), Offered([checkpoint]), Reverser())
    with serving(app) as url, connect(url) as http:
        yield http


@pytest.fixture(scope="session")
def run_node(tmp_path_factory):
    """`run_node(script, url, ...)` runs a script that uses deepl-node, and gives its JSON."""
    folder = tmp_path_factory.mktemp("node")
    command = [require_program("npm"), "install", "--prefix", folder, DEEPL_NODE]
    command += ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    subprocess.run([*command, "--prefer-offline"], check=True)
    environment = os.environ | {"NODE_PATH": str(folder / "node_modules"), "no_proxy": "*"}

    def run(script, url, *more):
        command = [require_program("node"), Path(__file__).with_name(script), loopback(url), *more]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
