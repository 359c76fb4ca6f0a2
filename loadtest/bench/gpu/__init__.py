"""Parity and speed on a GPU: `python -m loadtest.bench.gpu`.

It runs from a checkout with only torch, Triton and transformers installed, and downloads nothing.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

if find_spec("tolka_model") is None:
    sys.path.append(str(Path(__file__).parents[3] / "model"))
