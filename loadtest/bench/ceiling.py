"""How fast the int8 product can go, and how much of it a translation needs."""

import time

import torch

from tolka_model.kernels.cpu.library import native_library
from tolka_model.kernels.cpu.modules import Int8Decoder
from tolka_model.kernels.cpu.packing import Packer
from tolka_model.transformer.model import Decoder
from tolka_model.transformer.spec import Spec


def product_ceiling(seconds: float = 3) -> float:
    """Operations a second of our int8 product alone, with all its data in the cache."""
    rows, width = 132 * torch.get_num_threads(), 512
    reference = Decoder(Spec(vocab_size=1, decoder_layers=1)).requires_grad_(False)
    decoder = Int8Decoder(reference, Packer(native_library()))
    states, cache = torch.randn(rows, width), torch.empty(rows, 2 * width, dtype=torch.float16)
    slots, began, calls = torch.arange(rows), time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        decoder.remember_source(states, slots, [cache])
        calls += 1
    return calls * 2 * rows * width * 2 * width / (time.perf_counter() - began)


def dense_operations(spec: Spec, source_tokens: int, target_tokens: int) -> int:
    """Those of the int8 products. The sparse product after ReLU is not among them."""
    square, expand = spec.width * spec.attention_width, spec.width * spec.feed_forward_width
    source = spec.encoder_layers * (4 * square + expand) + spec.decoder_layers * 2 * square
    target = spec.decoder_layers * (6 * square + expand) + spec.width * spec.output_size
    return 2 * (source_tokens * source + target_tokens * target)
