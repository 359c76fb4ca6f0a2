"""How often the screened output layer misses the best token, on NTREX's held-out lines.

    python -m loadtest.bench.quality.screening FOLDER [--every N] [--model NAME]

At each step of a greedy search, the whole layer in float32 scores the same decoder states.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import torch
import typer
from torch import Tensor
from typer import Option

from loadtest.bench.driver import generate
from loadtest.bench.workload import read_ntrex
from tolka_model.checkpoints.checkpoint import Tokenizer
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import load_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cpu.modules import Int8OutputLayer
from tolka_model.transformer.layers import OutputLayer


def compare(engine: Engine, whole: OutputLayer, requests: Sequence[Request]) -> list[Tensor]:
    """For each step: the best token, whether the engine missed it, and its error in log p."""
    best, steps = Int8OutputLayer.best, []

    def both(layer: Int8OutputLayer, states: Tensor, count: int, banned: Tensor) -> object:
        scores, tokens = best(layer, states, count, banned)
        true_scores, true_tokens = whole.best(states, count, banned)
        steps.append((true_tokens, tokens != true_tokens, (scores - true_scores).abs()))
        return scores, tokens

    with patch.object(Int8OutputLayer, "best", both):
        generate(engine, requests)
    return [torch.cat(parts)[:, 0] for parts in zip(*steps, strict=True)]


def name_tokens(tokenizer: Tokenizer, sentences: Sequence[str]) -> Tensor:
    """Those found only in capitalised words, leaving out each sentence's first."""
    tokens: dict[bool, set[int]] = {True: set(), False: set()}
    for word in {word for sentence in sentences for word in sentence.split()[1:]}:
        tokens[word[0].isupper()].update(tokenizer.tokens(word))
    return torch.tensor(sorted(tokens[True] - tokens[False]))


def main(
    folder: Path,
    every: Annotated[int, Option(min=1, help="Take every Nth line.")] = 8,
    model: str = "google-t5/t5-small",
) -> None:
    checkpoint, options = open_checkpoint(model), EngineOptions("cpu", "int8")
    engine, whole = Engine([checkpoint], options), load_model(checkpoint, options).decoder.output
    print("| Target | Missed, all tokens | Rare | In names | Mean error of log p |")
    print("|" + " --- |" * 5)
    for language in ("de", "fr", "ro"):
        work = read_ntrex(folder, language, held_out=True).every(every)
        tokens, missed, errors = compare(engine, whole.float(), work.requests(checkpoint))
        rare = tokens >= whole.out_features // 2  # vocabularies begin with their commonest tokens
        in_name = torch.isin(tokens, name_tokens(checkpoint.tokenizer, work.sources))
        cells = [f"{m.sum()} of {len(m):,}" for m in (missed, missed[rare], missed[in_name])]
        print(f"| {language} | {' | '.join(cells)} | {errors.mean():.4f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
