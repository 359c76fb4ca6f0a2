"""What int8 costs in BLEU and chrF, on the NTREX lines that nothing was tuned on.

python -m loadtest.bench.quality FOLDER [--every N] [--targets de fr ro] [--model NAME]
"""

import argparse
from pathlib import Path

from loadtest.bench.driver import generate
from loadtest.bench.workload import read_ntrex
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.options import EngineOptions


def main() -> None:
    parser = argparse.ArgumentParser(description="int8 against float32, on NTREX.")
    parser.add_argument("folder", type=Path, help="holds en.txt, de.txt, fr.txt and ro.txt")
    parser.add_argument("--every", type=int, default=1, help="take every Nth line")
    parser.add_argument("--targets", nargs="+", default=["de", "fr", "ro"])
    parser.add_argument("--model", default="google-t5/t5-small")
    arguments = parser.parse_args()

    checkpoint = open_checkpoint(arguments.model)
    engines = {
        "float32": Engine([checkpoint], EngineOptions("cpu", "float32", batch_rows=64)),
        "int8": Engine([checkpoint], EngineOptions("cpu", "int8")),
    }
    for language in arguments.targets:
        work = read_ntrex(arguments.folder, language, held_out=True).every(arguments.every)
        requests = work.requests(checkpoint)
        # Like lengths together, as the float32 path pads its attention.
        order = sorted(range(len(requests)), key=lambda index: len(requests[index].source))
        texts = {}
        for name, engine in engines.items():
            outputs = dict(zip(order, generate(engine, [requests[i] for i in order]), strict=True))
            texts[name] = [checkpoint.tokenizer.decode(outputs[i]) for i in range(len(requests))]
        scores = (
            f"{k}: BLEU {work.bleu(t):.2f}, chrF {work.chrf(t):.2f}" for k, t in texts.items()
        )
        same = sum(a == b for a, b in zip(*texts.values(), strict=True))
        print(language, *scores, f"identical: {same} of {len(requests)}", sep="   ", flush=True)


if __name__ == "__main__":
    main()
