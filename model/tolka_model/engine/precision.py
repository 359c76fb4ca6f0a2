"""Which device, which number formats and which batch sizes an engine runs with."""

import logging
from dataclasses import replace

import torch

from tolka_model.engine.options import Device, EngineOptions
from tolka_model.errors import ModelError

_LARGE_SHARE_BYTES = 10 << 30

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

    if device == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        if precision == "bfloat16" and not has_bfloat16:
            raise ModelError("This GPU has no bfloat16. Use --precision float32.")
        if precision == "auto":  # never float16, in which some models overflow
            precision = "bfloat16" if has_bfloat16 else "float32"
    elif precision in ("auto", "int8"):
        from tolka_model.kernels.cpu.library import native_library

        try:
            native_library()
            precision = "int8"
        except ModelError as error:
            if precision == "int8":
                raise
            logger.warning("%s Running in float32, which is several times slower.", error)
            precision = "float32"
    tokens, rows = _batch_sizes(device, options.gpu_share)
    return replace(
        options,
        device=device,
        precision=precision,
        batch_tokens=options.batch_tokens or tokens,
        batch_rows=options.batch_rows or rows,
    )


def _batch_sizes(device: Device, gpu_share: float) -> tuple[int, int]:
    """Tokens for the encoder and rows for the decoder. Large batches can take gigabytes."""
    if device == "cuda" and gpu_share * torch.cuda.mem_get_info()[1] >= _LARGE_SHARE_BYTES:
        return 8192, 1024
    return EngineOptions.batch_tokens, EngineOptions.batch_rows


def activation_dtype(options: EngineOptions) -> torch.dtype:
    sixteen_bits = {"bfloat16": torch.bfloat16, "float16": torch.float16}
    return sixteen_bits.get(options.precision, torch.float32)


def cache_dtype(options: EngineOptions) -> torch.dtype:
    return torch.float16 if options.precision == "int8" else activation_dtype(options)
