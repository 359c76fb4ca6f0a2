"""The C functions' signatures."""

import ctypes
from collections.abc import Sequence
from ctypes import c_float, c_long, c_void_p
from functools import cache

from tolka_model.kernels.cpu.build import build_library, native_flags

_TYPES = {"p": c_void_p, "n": c_long, "f": c_float}
_SIGNATURES = {  # p: a pointer, n: a long, f: a float
    "pack_weights": "pnnpp",
    "linear": "ppnpnn",
    "norm": "pnnppfpn",
    "attention": "pnnppnnfpnpn",
    "best_tokens": "ppnpnnppn",
}


class Matrix(ctypes.Structure):
    _fields_ = (
        ("panels", c_void_p),
        ("scales", c_void_p),
        ("bias", c_void_p),
        ("columns", c_long),
        ("depth", c_long),
    )


class View(ctypes.Structure):
    _fields_ = (
        ("slots", c_void_p),
        ("group", c_void_p),
        ("visible", c_void_p),
        ("position", c_void_p),
        ("max_keys", c_long),
    )


def load_library(target_flags: Sequence[str]) -> ctypes.CDLL:
    library = ctypes.CDLL(str(build_library(target_flags)))
    for name, signature in _SIGNATURES.items():
        getattr(library, name).argtypes = [_TYPES[letter] for letter in signature]
    library.panel_width.restype = c_long
    return library


@cache
def native_library() -> ctypes.CDLL:
    return load_library(native_flags())
