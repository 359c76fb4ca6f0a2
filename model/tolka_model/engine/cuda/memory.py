"""A replica's share of a GPU's memory, copies into it, and what happens when it runs out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from tolka_model.engine.budget import MB, graph_bytes, token_bytes
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

DRIVER_BYTES = 768 * MB  # a process's CUDA context and kernels, which torch does not count
SLACK_BYTES = 256 * MB  # cuBLAS workspaces, and gaps between allocations


def keep_to_share(options: EngineOptions) -> None:
    """From now on this process runs out of memory itself, before it takes its neighbour's."""
    if options.gpu_share < 1:
        _, total = torch.cuda.mem_get_info()
        torch.cuda.set_per_process_memory_fraction(_allowance(options, total) / total)


def spare_bytes(options: EngineOptions, specs: Sequence[Spec]) -> int:
    """What the models and the KV cache may take. Call it before they are on the GPU."""
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    unused = _allowance(options, total) - torch.cuda.memory_reserved()
    return max(0, min(free, unused) - working_bytes(options, specs))


def working_bytes(options: EngineOptions, specs: Sequence[Spec]) -> int:
    """Room for usual batches of one model at a time. One that needs more is halved till it fits."""
    return SLACK_BYTES + max(
        token_bytes(spec) * max(options.batch_tokens, spec.max_positions)
        + 2 * graph_bytes(spec, options)  # for a step without a graph
        for spec in specs or [Spec()]
    )


def _allowance(options: EngineOptions, total: int) -> int:
    return max(0, int(options.gpu_share * total) - DRIVER_BYTES)


def upload(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Through pinned memory, since any other copy may wait for the step that is running."""
    if torch.device(device).type == "cpu":
        return tensor
    return tensor.pin_memory().to(device, non_blocking=True)


@contextmanager
def must_fit(what: str) -> Iterator[None]:
    """While loading, running out of memory is a refusal that says what to change."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise no_room(what) from error


def no_room(what: str) -> ModelError:
    return ModelError(
        f"The GPU, or this replica's share of it, has no room for {what}. Run fewer replicas or "
        "programs on it, serve fewer or smaller models, or use --device cpu."
    )


def is_out_of_memory(error: BaseException) -> bool:
    """torch's allocator, the driver, Triton and cuBLAS each have their own way to say it."""
    signs = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def is_device_lost(error: BaseException) -> bool:
    """After any CUDA error but a failed allocation, assume that every further call fails."""
    return isinstance(error, torch.AcceleratorError) and not is_out_of_memory(error)
