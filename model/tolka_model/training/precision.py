"""Mixed precision: matrix products in bfloat16, and weights and their updates in float32."""

import timeit
from functools import cache

import torch


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context for the forward pass. bfloat16 has float32's range, so no loss is scaled."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_bfloat16_is_faster(device.type))


@cache
def _bfloat16_is_faster(device_type: str) -> bool:
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))

    # A CPU without instructions for it is many times slower, and torch has no public way to ask.
    def seconds(dtype: torch.dtype) -> float:
        matrix = torch.ones(384, 384, dtype=dtype)
        return min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))

    return seconds(torch.bfloat16) < seconds(torch.float32)
