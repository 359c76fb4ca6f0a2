"""Sets up Python's garbage collector for a replica that has loaded."""

import ctypes
import gc
from contextlib import suppress

_ALLOCATIONS = 20_000  # the default of 700 scans each request's objects several times as they wait


def collect_rarely() -> None:
    """Free what loading left behind, and never scan what remains."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # or glibc would keep the memory
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS)
