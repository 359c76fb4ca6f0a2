"""What a new user does first. `make test-wheel` runs it on the wheel, in a new environment."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.fixtures.service import clean_environment, replicas, serving

pytestmark = pytest.mark.slow

README = Path(__file__).parents[2] / "README.md"


def test_the_command_translates_the_readme_on_the_int8_kernels(tmp_path):
    command = [Path(sys.executable).with_name("tolka"), "translate", README, "--to", "de"]
    command += ["--precision", "int8", "-o", tmp_path / "de.md"]  # which has no fallback
    subprocess.run(command, env=clean_environment(), check=True)
    original, translation = README.read_text("utf-8"), (tmp_path / "de.md").read_text("utf-8")
    assert translation.split("```")[1::2] == original.split("```")[1::2]
    assert " und " in translation
    assert translation.count(" and ") < original.count(" and ") / 2


def test_the_service_translates_on_the_int8_kernels(tmp_path):
    with serving(tmp_path, "--device", "cpu") as service:
        request = {"text": "The house is small.", "target_lang": "de"}
        reply = httpx.post(f"{service.url}/translate", json=request, timeout=60)
        assert reply.json()["translations"][0]["text"] == "Das Haus ist klein."
        engines = replicas(service.url, "encoder") + replicas(service.url, "decoder")
        assert {engine["precision"] for engine in engines} == {"int8"}
        for page in ("/", "/docs", "/openapi.json"):
            assert httpx.get(service.url + page, timeout=60).status_code == 200
