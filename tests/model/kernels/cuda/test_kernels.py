import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.gpu import needs_gpu

pytest.importorskip("triton")

HERE = Path(__file__).parent


def run_cases(interpret):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", f"--confcutdir={HERE}", HERE / "cases.py"],
        env={**os.environ, "TRITON_INTERPRET": interpret},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_kernels_match_the_reference_in_the_interpreter():
    run_cases(interpret="1")


@needs_gpu
def test_the_kernels_match_the_reference_on_a_gpu():
    run_cases(interpret="0")
