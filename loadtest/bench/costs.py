"""How near the engine comes to the int8 ceiling, and how its cost grows with its input.

python -m loadtest.bench.costs FOLDER
"""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import typer

from loadtest.bench.driver import generate, timed
from loadtest.bench.workload import make_request, read_ntrex
from tolka.translator import Translator
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cpu.library import native_library
from tolka_model.kernels.cpu.modules import Int8Decoder
from tolka_model.kernels.cpu.packing import pack_half
from tolka_model.kernels.cpu.screen import screen_rank
from tolka_model.transformer.model import Decoder
from tolka_model.transformer.spec import Spec

MODEL = "google-t5/t5-small"


def product_ceiling(seconds: float = 3) -> float:
    """Operations a second of our int8 product alone, with all its data in the cache."""
    rows, width = 132 * torch.get_num_threads(), 512
    reference = Decoder(Spec(vocab_size=1, decoder_layers=1)).requires_grad_(False)
    decoder = Int8Decoder(native_library(), pack_half(native_library(), reference))
    states, cache = torch.randn(rows, width), torch.empty(rows, 2 * width, dtype=torch.float16)
    slots, began, calls = torch.arange(rows), time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        decoder.remember_source(states, slots, [cache])
        calls += 1
    return calls * 2 * rows * width * 2 * width / (time.perf_counter() - began)


def dense_operations(spec: Spec, source_tokens: int, target_tokens: int) -> int:
    """The operations of a translation's int8 products, without the sparse one after ReLU."""
    square, expand = spec.width * spec.attention_width, spec.width * spec.feed_forward_width
    source = spec.encoder_layers * (4 * square + expand) + spec.decoder_layers * 2 * square
    screen = screen_rank(spec.width) * (spec.width + spec.output_size)
    target = spec.decoder_layers * (6 * square + expand) + screen
    return 2 * (source_tokens * source + target_tokens * target)


def main(folder: Path) -> None:
    """FOLDER holds NTREX-128 as en.txt and de.txt."""
    work = read_ntrex(folder, "de")
    checkpoint = open_checkpoint(MODEL)
    engine = Engine([checkpoint], EngineOptions("cpu", "int8"))

    before = product_ceiling()
    requests = work.requests(checkpoint)
    seconds, outputs = timed(partial(generate, engine), requests)
    tokens = sum(len(r.source) for r in requests), sum(len(output) + 1 for output in outputs)
    ceiling = (before + product_ceiling()) / 2
    reached = dense_operations(checkpoint.spec, *tokens) / seconds
    print(
        f"{reached / 1e9:.0f} of {ceiling / 1e9:.0f} GOPS: {reached / ceiling:.0%} of the ceiling"
    )

    for joined in (1, 10):
        texts = [" ".join(work.sources[i : i + joined]) for i in range(0, 320, joined)]
        # The model would stop early on such input, so each output is made as long as its source.
        requests = [
            replace(request, max_tokens=len(request.source), banned=(checkpoint.end_token,))
            for request in (make_request(checkpoint, text, "de", 1) for text in texts)
            if len(request.source) <= checkpoint.spec.max_positions
        ]
        seconds, _ = timed(partial(generate, engine), requests)
        source_tokens = sum(len(request.source) for request in requests)
        length = source_tokens / len(requests)
        print(f"Sentences of {length:.0f} tokens: {1000 * seconds / source_tokens:.2f} ms a token")

    with Translator(model=[MODEL], precision="int8") as translator:
        for size in (5, 50, 500):
            began = time.perf_counter()
            for start in range(0, 500, size):
                translator.translate("\n".join(work.sources[start : start + size]), "de")
            print(f"Requests of {size} lines: {2 * (time.perf_counter() - began):.1f} ms a line")


if __name__ == "__main__":
    typer.run(main)
