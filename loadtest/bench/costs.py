"""How near the engine comes to the int8 ceiling, and how its cost grows with its input.

python -m loadtest.bench.costs FOLDER
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loadtest.bench.ceiling import dense_operations, product_ceiling
from loadtest.bench.driver import generate
from loadtest.bench.workload import make_request, read_ntrex
from tolka.translator import Translator
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions

MODEL = "google-t5/t5-small"


def run(engine: Engine, requests: Sequence[Request]) -> tuple[float, int, int]:
    """Seconds, source tokens and target tokens."""
    began = time.perf_counter()
    outputs = generate(engine, requests)
    seconds = time.perf_counter() - began
    return seconds, sum(len(r.source) for r in requests), sum(len(o) + 1 for o in outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description="The ceiling, and ten times the usual input.")
    parser.add_argument("folder", type=Path, help="holds NTREX-128 as en.txt and de.txt")
    work = read_ntrex(parser.parse_args().folder, "de")
    checkpoint = open_checkpoint(MODEL)
    engine = Engine([checkpoint], EngineOptions("cpu", "int8"))

    before = product_ceiling()
    seconds, *tokens = run(engine, work.requests(checkpoint))
    ceiling, reached = (
        (before + product_ceiling()) / 2,
        dense_operations(checkpoint.spec, *tokens) / seconds,
    )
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
        seconds, source_tokens, _ = run(engine, requests)
        length = source_tokens / len(requests)
        print(f"Sentences of {length:.0f} tokens: {1000 * seconds / source_tokens:.2f} ms a token")

    with Translator(model=[MODEL], precision="int8") as translator:
        for size in (5, 50, 500):
            began = time.perf_counter()
            for start in range(0, 500, size):
                translator.translate("\n".join(work.sources[start : start + size]), "de")
            print(f"Requests of {size} lines: {2 * (time.perf_counter() - began):.1f} ms a line")


if __name__ == "__main__":
    main()
