"""The C structures and functions, as ctypes sees them."""

from collections.abc import Sequence
from ctypes import CDLL, POINTER, Structure, c_float, c_int, c_long, c_void_p
from functools import cache
from typing import Any

from tolka_model.errors import ModelError
from tolka_model.kernels.cpu.build import build_library, native_flags

ACTIVATIONS = (None, "relu", "gelu", "gelu_tanh", "silu")
MOST_WANTED = 16
SPAN = 32
SPARSE_COLUMNS = 256


def _fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    return [(name, kind) for names, kind in groups for name in names.split()]


class Matrix(Structure):
    _fields_ = _fields(("panels scales bias", c_void_p), ("columns depth needs_wide_sums", c_long))


class SparseMatrix(Structure):
    _fields_ = _fields(("rows row_scales scales bias", c_void_p), ("columns depth", c_long))


class Norm(Structure):
    _fields_ = _fields(("gain bias", c_void_p), ("epsilon", c_float))


class View(Structure):
    _fields_ = _fields(("slots group visible position", c_void_p), ("slots_stride", c_long))


class PositionBias(Structure):
    _fields_ = _fields(("table", c_void_p), ("reach", c_long))


class Attention(Structure):
    _fields_ = _fields(
        ("norm", Norm),
        ("query key_value output", Matrix),
        ("heads head_width", c_long),
        ("scale", c_float),
    )


class RecurrentUnit(Structure):
    _fields_ = _fields(("norm", Norm), ("candidate forget", Matrix))


class FeedForward(Structure):
    _fields_ = _fields(
        ("norm", Norm),
        ("expand gate contract", Matrix),
        ("sparse_contract", SparseMatrix),
        ("activation", c_long),
    )


class Layer(Structure):
    _fields_ = _fields(
        ("self_attention cross_attention", Attention),
        ("recurrent_unit", RecurrentUnit),
        ("feed_forward", FeedForward),
        ("width norm_first", c_long),
    )


class Embedding(Structure):
    _fields_ = _fields(
        ("tokens positions", c_void_p),
        ("token_count position_count embed_first", c_long),
        ("scale", c_float),
        ("norm", Norm),
    )


class Stack(Structure):
    _fields_ = _fields(
        ("embedding", Embedding),
        ("layers", POINTER(Layer)),
        ("layer_count width", c_long),
        ("final_norm", Norm),
        ("output_scale", c_float),
        ("position_bias", PositionBias),
    )


class Batch(Structure):
    _fields_ = _fields(
        ("count", c_long),
        ("view source_view", View),
        ("caches new_slots source_queries", c_void_p),
    )


class Output(Structure):
    _fields_ = _fields(
        ("rough", Matrix),
        ("weights bias", c_void_p),
        ("width candidates", c_long),
        ("weights_scale", c_float),
        ("projection", Matrix),
        ("mean_weights", c_void_p),
    )


_SIGNATURES = {  # the result, and the arguments as p for a pointer and n for a long
    "panel_width": (c_long, ""),
    "sparse_percent": (c_long, ""),
    "pack_weights": (c_long, "pnnpp"),
    "scratch_bytes": (c_long, "pn"),
    "run_stack": (c_int, "pppppn"),
    "remember_source": (None, "ppnpppn"),
    "output_scratch_bytes": (c_long, "pn"),
    "best_tokens": (None, "ppnpnnpppn"),
}


def load_library(target_flags: Sequence[str]) -> CDLL:
    try:
        library = CDLL(str(build_library(target_flags)))
    except OSError as error:
        raise ModelError(f"The int8 kernels cannot be built or loaded ({error}).") from error
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = [c_void_p if letter == "p" else c_long for letter in arguments]
    return library


@cache
def native_library() -> CDLL:
    return load_library(native_flags())
