"""From a checkpoint and options to modules that are ready to run.

Kernels and file readers are imported where they are used, so that the engine itself needs only
torch and NumPy, and each device only the packages of its own kernels.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar, cast

import torch
from torch import Tensor, nn

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.memory import Part, weight_bytes
from tolka_model.engine.cuda.memory import is_out_of_memory, keep_to_share, must_fit
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.precision import activation_dtype
from tolka_model.errors import ModelError
from tolka_model.kernels.swap import swap_modules
from tolka_model.transformer.attention import ScaledDotProductAttention
from tolka_model.transformer.model import Decoder, Encoder, Transformer
from tolka_model.transformer.spec import Spec

if TYPE_CHECKING:
    from tolka_model.engine.cuda.graphs import GraphStepper

Half = TypeVar("Half", bound=nn.Module)
Loader = Callable[[Checkpoint, EngineOptions], Transformer]

logger = logging.getLogger(__name__)


def load_model(checkpoint: Checkpoint, options: EngineOptions) -> Transformer:
    from tolka_model.checkpoints.weights import load_weights

    weights = load_weights(checkpoint)
    if options.precision == "float16" and (
        checkpoint.overflows_float16 or not all(w.half().isfinite().all() for w in weights.values())
    ):
        raise ModelError(
            f"{checkpoint.name} overflows in float16. Use --precision bfloat16 or float32."
        )
    return build_model(checkpoint.spec, weights)


def load_encoder(
    checkpoint: Checkpoint, options: EngineOptions, load: Loader = load_model
) -> Encoder:
    """Ready to run. `options` are resolved."""
    if options.precision == "int8":
        return cast(Encoder, _load_int8(checkpoint, options, load, "encoder"))
    return prepare(load(checkpoint, options).encoder, options)


def load_decoder(
    checkpoint: Checkpoint, options: EngineOptions, load: Loader = load_model
) -> Decoder:
    if options.precision == "int8":
        return cast(Decoder, _load_int8(checkpoint, options, load, "decoder"))
    return prepare(load(checkpoint, options).decoder, options)


def half_bytes(checkpoint: Checkpoint, options: EngineOptions, part: Part) -> int:
    """The memory that a half will take, known before it is loaded."""
    return weight_bytes(checkpoint.spec, options.precision, part)


def _load_int8(
    checkpoint: Checkpoint, options: EngineOptions, load: Loader, part: Part
) -> nn.Module:
    from tolka_model.kernels.cpu.library import native_library
    from tolka_model.kernels.cpu.modules import Int8Decoder, Int8Encoder
    from tolka_model.kernels.cpu.store import cached_image, pack

    _use_threads(options)
    if load is load_model:
        read = partial(load_model, options=options)
        image = cached_image(checkpoint, part, read, apart=options.pack_apart)
    else:  # the revision says nothing of another loader's weights, so they are not kept
        image = pack(checkpoint, load(checkpoint, options), part)
    if part == "encoder":
        return Int8Encoder(native_library(), image)
    decoder = Int8Decoder(native_library(), image)
    how = "screened" if decoder.output.screened else "unscreened"
    logger.info("%s runs %s.", checkpoint.name, how)
    return decoder


def _use_threads(options: EngineOptions) -> None:
    """For this thread, and for those that have not used torch yet."""
    if options.threads and options.threads != torch.get_num_threads():
        torch.set_num_threads(options.threads)


def prepare(half: Half, options: EngineOptions) -> Half:
    """Put a half on its device, with the kernels for a floating-point precision."""
    _use_threads(options)
    if options.device == "cuda":
        with must_fit("the weights"):
            keep_to_share(options)
            use_triton_kernels(half.to("cuda", activation_dtype(options)))
        return half
    return half.to(activation_dtype(options))


def use_triton_kernels(half: nn.Module) -> None:
    """Unless Triton is missing, cannot compile here, or gives other results than the reference."""
    try:
        from tolka_model.kernels.cuda.modules import triton_module_for
        from tolka_model.kernels.cuda.trial import try_kernels

        try_kernels(half)
    except Exception as error:  # a compiler can raise nearly anything
        if isinstance(error, torch.AcceleratorError) or is_out_of_memory(error):
            raise
        logger.warning("Running without the Triton kernels, several times slower: %r", error)
        with suppress(ImportError):  # from 2.13, torch's own `bmm` calls Triton for some shapes
            import_module("torch.backends.python_native").triton.disable()
    else:
        swap_modules(half, triton_module_for)


def record_graphs(
    decoder: Decoder, cache: Sequence[Tensor], table: BeamTable, options: EngineOptions
) -> "GraphStepper | None":
    # In a graph, the reference attention would read the longest possible history for every row.
    if options.device != "cuda" or ScaledDotProductAttention in map(type, decoder.modules()):
        return None
    from tolka_model.engine.cuda.graphs import GraphStepper, graph_recorder
    from tolka_model.engine.cuda.trial import try_search

    try:
        with must_fit("the CUDA graphs"):
            try_search(table.checkpoint, cache[0].device)
            with graph_recorder() as record:
                return GraphStepper(decoder, cache, table, record)
    except ModelError:
        raise
    except Exception as error:  # a compiler can raise nearly anything
        torch.cuda.current_stream().synchronize()  # raises again if the device is lost
        logger.warning("Running without CUDA graphs, several times slower: %r", error)
        return None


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
