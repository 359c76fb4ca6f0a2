"""The ARM kernels, in an emulator, against those of this processor."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.fixtures.programs import require_program
from tolka_model.kernels.cpu.build import SOURCES, native_flags


def run_kernels(program, compiler, emulator=()):
    driver = Path(__file__).with_name("run_kernels.c")
    flags = ["-O3", "-fno-strict-aliasing", "-static", f"-I{SOURCES}", "-o", program]
    subprocess.run([*compiler, *flags, driver, *SOURCES.glob("*.c"), "-lm"], check=True)
    return np.array(subprocess.check_output([*emulator, program]).split(), float)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["armv8-a", "armv8.2-a+dotprod"])
def test_arm_agrees_with_this_processor(architecture, tmp_path):
    compiler = [require_program("aarch64-linux-gnu-gcc"), f"-march={architecture}"]
    found = run_kernels(tmp_path / "arm", compiler, [require_program("qemu-aarch64")])
    expected = run_kernels(tmp_path / "native", ["cc", *native_flags()])
    assert len(expected) == 9 * (72 + 16)
    np.testing.assert_allclose(found, expected, atol=0.02)
