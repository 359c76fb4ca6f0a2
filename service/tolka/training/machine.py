"""Sets this process up for training, and refuses a model that the machine cannot hold."""

import ctypes
import platform

import psutil
import torch

from tolka.errors import TolkaError
from tolka.settings import load_settings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.precision import resolve
from tolka_model.transformer.model import Transformer

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h
_BYTES_PER_WEIGHT = 20  # itself, its gradient, Adam's two averages, and one more copy


def prepare_process(device: str | None) -> torch.device:
    options = resolve(load_settings(device=device).engine_options())
    if options.threads:
        torch.set_num_threads(options.threads)
    tune_process()
    return torch.device(options.device)


def tune_process() -> None:
    torch.set_flush_denormal(True)  # most probabilities are tiny, and denormal numbers are slow
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory. Taking it from the system anew costs a fifth of each step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def check_memory(checkpoint: Checkpoint, device: torch.device) -> None:
    with torch.device("meta"):
        model = Transformer(checkpoint.spec)
    layers = [*model.encoder.layers.parameters(), *model.decoder.layers.parameters()]
    table = checkpoint.spec.vocab_size * checkpoint.spec.width
    needed = _BYTES_PER_WEIGHT * sum(weight.numel() for weight in layers) + 4 * table
    on_gpu = device.type == "cuda"
    free = torch.cuda.mem_get_info()[0] if on_gpu else psutil.virtual_memory().available
    if needed > free:
        raise TolkaError(
            f"Training {checkpoint.name} needs over {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free{' on the GPU' * on_gpu}. Take a smaller model.",
            "bad_model",
        )
