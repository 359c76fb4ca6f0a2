"""Sets up Python's garbage collector and the allocator for a replica that has loaded."""

import ctypes
import gc
from contextlib import suppress

_ALLOCATIONS = 20_000  # the default of 700 scans each request's objects several times as they wait
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGE_BLOCK = 1 << 20


def collect_rarely() -> None:
    """Free what loading left behind, and never scan what remains."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # or glibc would keep the memory
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS)


def return_large_blocks() -> None:
    """Or glibc would keep the room of each copy of a large upload, in each thread's own heap."""
    with suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BLOCK)
