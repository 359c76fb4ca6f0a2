import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.gpu import needs_gpu

pytest.importorskip("triton")

HERE = Path(__file__).parent


def run_cases(file, interpret, marks):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-m", marks, f"--confcutdir={HERE}", HERE / file],
        env={**os.environ, "TRITON_INTERPRET": interpret, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("marks", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_the_kernels_match_the_reference_in_the_interpreter(marks):
    run_cases("cases.py", "1", marks)


def test_graphs_and_their_search_match_plain_steps_in_the_interpreter():
    run_cases("graph_cases.py", "1", "not slow")


@needs_gpu
@pytest.mark.parametrize("file", ["cases.py", "graph_cases.py"])
def test_all_match_the_reference_on_a_gpu(file):
    run_cases(file, "0", "slow or not slow")
