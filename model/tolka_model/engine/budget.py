"""How a stage divides its memory between models and the KV cache. Numbers only, and no torch."""

from collections.abc import Sequence
from typing import NamedTuple

from tolka_model.checkpoints.memory import Part
from tolka_model.engine.blocks import PAGE_BYTES, block_bytes, blocks_for
from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

MB = 2**20
CPU_KV_CACHE_MB = 128
ON_DEMAND_MB = 1024  # for each half: about 8 decoders of OPUS-MT's usual size, or 25 of Firefox's
_LONGEST_SENTENCES = 256  # in a GPU's KV cache, which then holds over a thousand usual ones
_CUBLAS_BYTES = 33 * MB  # the workspace of one model's graphs
_SCORED_ROWS = 66  # whose logits the int8 output layer holds at once


class Budget(NamedTuple):
    """In bytes."""

    models: int
    cache: int


def divide(
    options: EngineOptions,
    parts: Sequence[Part],
    specs: Sequence[Spec],
    sizes: Sequence[int],
    gpu_bytes: int | None = None,
) -> Budget:
    """`specs` and `sizes` are those of the named models, and `gpu_bytes` is what a GPU has free."""
    stated = options.model_memory_mb and options.model_memory_mb * MB
    total = min((limit for limit in (stated, gpu_bytes) if limit is not None), default=None)
    cache = _cache_bytes(options, specs or [Spec()], sizes, total) if "decoder" in parts else 0
    if total is None:
        return Budget(sum(sizes) + len(parts) * ON_DEMAND_MB * MB, cache)
    if options.kv_cache_mb and cache >= total:
        raise ModelError(
            f"There is room for {total // MB} MB of models and KV cache. Lower TOLKA_KV_CACHE_MB"
            + (", or raise TOLKA_MODEL_MEMORY_MB." if total == stated else ", or leave it unset.")
        )
    return Budget(total - cache, cache)


def _cache_bytes(
    options: EngineOptions, specs: Sequence[Spec], sizes: Sequence[int], total: int | None
) -> int:
    def sentence_bytes(beams: int) -> int:
        """With the longest source and the longest output."""
        value_bytes = 4 if options.precision == "float32" else 2
        return PAGE_BYTES + max(
            (1 + blocks_for((1 + beams) * spec.max_positions)) * block_bytes(spec, value_bytes)
            for spec in specs
        )

    if options.kv_cache_mb:
        return options.kv_cache_mb * MB
    if options.device == "cuda":  # more would lie idle
        wanted, share = min(options.batch_rows, _LONGEST_SENTENCES) * sentence_bytes(1), 2
    else:
        wanted, share = max(CPU_KV_CACHE_MB * MB, sentence_bytes(MAX_BEAMS)), 4
    if total is None:
        return wanted
    # It takes a share of what the named models leave: all of them, or else one at a time.
    for left in (total - sum(sizes), total - max(sizes, default=0)):
        if sizes and left >= sentence_bytes(1):
            return min(wanted, max(left // share, sentence_bytes(1)))
    return min(wanted, total // share)


def overhead_bytes(spec: Spec, options: EngineOptions, part: Part) -> int:
    """What a loaded half keeps beside its weights: scratch, and a beam table and graphs."""
    size = 0
    if options.device != "cuda" and options.precision in ("auto", "int8"):
        rows = max(options.batch_tokens, options.batch_rows, spec.max_positions)
        size += 5 * rows * max(spec.feed_forward_width, 3 * spec.attention_width)
        size += 2 * _SCORED_ROWS * spec.output_size if part == "decoder" else 0
    if part == "decoder":
        size += 16 * options.batch_rows * spec.max_positions
        size += graph_bytes(spec, options) + _CUBLAS_BYTES if options.device == "cuda" else 0
    return size


def token_bytes(spec: Spec) -> int:
    """One token's activations in a layer."""
    return 4 * (3 * spec.feed_forward_width + 6 * max(spec.width, spec.attention_width))


def graph_bytes(spec: Spec, options: EngineOptions) -> int:
    """The activations and the logits of a full decoder step."""
    return options.batch_rows * (token_bytes(spec) + 4 * spec.output_size)
