"""From a checkpoint and options to modules that are ready to run."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError
from tolka_model.kernels.cpu.library import native_library
from tolka_model.kernels.cpu.modules import int8_stand_in
from tolka_model.kernels.swap import swap_modules
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec

Half = TypeVar("Half", bound=nn.Module)

logger = logging.getLogger(__name__)


def resolve(options: EngineOptions) -> EngineOptions:
    """The same options with nothing left as `auto`, or an error if they cannot run here."""
    device, precision = options.device, options.precision
    if device == "auto":
        device = "cuda" if precision != "int8" and torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise ModelError("No CUDA device is available to this build of torch. Use --device cpu.")
    if device == "cuda" and precision == "int8":
        raise ModelError("int8 runs on a CPU only. On a GPU, use --precision bfloat16.")

    if precision == "auto" and device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if native else "float32"
    elif precision in ("auto", "int8"):
        try:
            native_library()
            precision = "int8"
        except ModelError as error:
            if precision == "int8":
                raise
            logger.warning("%s Running in float32, which is several times slower.", error)
            precision = "float32"
    return replace(options, device=device, precision=precision)


def activation_dtype(options: EngineOptions) -> torch.dtype:
    sixteen_bits = {"bfloat16": torch.bfloat16, "float16": torch.float16}
    return sixteen_bits.get(options.precision, torch.float32)


def cache_dtype(options: EngineOptions) -> torch.dtype:
    return torch.float16 if options.precision == "int8" else activation_dtype(options)


def load_model(checkpoint: Checkpoint, options: EngineOptions) -> Transformer:
    if options.precision == "float16" and checkpoint.overflows_float16:
        raise ModelError(f"{checkpoint.name} overflows in float16. Use --precision bfloat16.")
    return build_model(checkpoint.spec, load_weights(checkpoint))


def prepare(half: Half, options: EngineOptions) -> Half:
    """Put the encoder or the decoder on its device, with the kernels for its precision."""
    if options.threads:
        torch.set_num_threads(options.threads)
    if options.precision == "int8":
        swap_modules(half, partial(int8_stand_in, kernels=native_library()))
        for small in half.parameters():  # a copy, so that the mapped file can be let go
            small.data = small.data.clone()
    return half.to(options.device, activation_dtype(options))


def build_model(spec: Spec, weights: Mapping[str, Tensor]) -> Transformer:
    """A Transformer that holds these very tensors."""
    with torch.device("meta"):
        model = Transformer(spec)
    for name, expected in model.state_dict().items():
        if name not in weights:
            raise ModelError(f"The weight {name} is missing.")
        if weights[name].shape != expected.shape:
            found, wanted = list(weights[name].shape), list(expected.shape)
            raise ModelError(f"The weight {name} has the shape {found}, but must have {wanted}.")
    model.load_state_dict(weights, assign=True)
    return model.requires_grad_(False).eval()
