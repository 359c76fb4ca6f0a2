import subprocess
import sys

import pytest

from tolka.cluster.ray_internals import environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a fork server.")

IMPORT_ALL = """
import importlib, os, sys
from tolka.cluster.local.supervisor import ENGINE_MODULES, GATEWAY_MODULES

for name in GATEWAY_MODULES:
    importlib.import_module(name)
assert "torch" not in sys.modules

import torch
torch.cuda.is_available = torch.cuda.device_count = torch.cuda._lazy_init = None
for name in ENGINE_MODULES:
    importlib.import_module(name)
assert len(os.listdir("/proc/self/task")) == 1
"""


def test_what_is_imported_before_a_fork_starts_no_thread_and_leaves_cuda_alone(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    subprocess.run([sys.executable, "-c", IMPORT_ALL], env=environment.local(tmp_path), check=True)
