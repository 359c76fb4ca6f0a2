import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.gpu import needs_gpu

ROOT = Path(__file__).parents[2]

# As on a machine that has only torch, Triton and transformers, and no network.
BARE_MACHINE = """
import runpy, sys
sys.path[:] = [p for p in sys.path if not p.endswith(("/model", "/service"))]
sys.modules.update(dict.fromkeys(
    ["tolka", "ray", "pydantic", "platformdirs", "langcodes", "sentencepiece", "aiohttp", "psutil"]
))
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("it called out"))
runpy.run_module("loadtest.bench.gpu", run_name="__main__")
"""


def bench(*arguments):
    command = [sys.executable, "-c", BARE_MACHINE, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tiny_mode_runs_from_a_bare_checkout():
    report = bench("--tiny")
    assert "Parity in float32: passed" in report
    assert re.search(r"Step of 64 sequences: \d+\.\d+ ms", report)
    assert re.search(r"[\d,]+ tokens/s, \d+\.\d times transformers' best", report)


def test_parity_notices_a_position_bias_that_is_off_by_one(monkeypatch):
    from loadtest.bench.gpu.parity import TOLERANCES, measure_parity
    from loadtest.bench.gpu.seeded import seed_model
    from tolka_model.engine.options import EngineOptions
    from tolka_model.transformer.positions import RelativePositionBias

    forward = RelativePositionBias.forward
    monkeypatch.setattr(RelativePositionBias, "forward", lambda self: forward(self).roll(1, 1))
    seeded = seed_model("tiny")
    parity = measure_parity(seeded, seeded.engine(EngineOptions("cpu", "float32")), 8, 5)
    assert not parity.within(max(TOLERANCES.values()))


@needs_gpu
@pytest.mark.slow
def test_on_a_gpu():
    assert "FAILED" not in bench("--model", "t5-small")
