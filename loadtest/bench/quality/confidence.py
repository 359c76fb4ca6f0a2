"""How well confidence finds bad translations, judged by translations that people made.

    python -m loadtest.bench.quality.confidence CATALOGUE.mo... [--ntrex FOLDER] [--model NAME]

The figure is the AUROC for the worst fifth of the messages by chrF: the chance that one of those
has a lower confidence than one of the others. Guessing gives 0.5.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sacrebleu.metrics.chrf import CHRF
from typer import Option

from loadtest.bench.catalogues import read_messages
from loadtest.corpus import read_corpus
from tolka.translator import Translator

WORDS = 4, 30  # the chrF of a shorter message says little: one synonym makes it zero


def auroc(confidences: Sequence[float], qualities: Sequence[float]) -> float:
    by_quality = np.array(confidences)[np.argsort(qualities, kind="stable")]
    worst, others = np.split(by_quality, [len(by_quality) // 5])
    return float((np.sign(others[None, :] - worst[:, None]).mean() + 1) / 2)  # a tie counts half


def measure(translator: Translator, name: str, pairs: list[tuple[str, str]], to: str) -> float:
    sources, references = zip(*pairs, strict=True)
    results = translator.translate(list(sources), to, source_lang="en")
    texts, chrf = [each.text for each in results], CHRF()
    qualities = [chrf.sentence_score(t, [r]).score for t, r in zip(texts, references, strict=True)]
    found = auroc([100 if r.confidence is None else r.confidence for r in results], qualities)
    warned = sum(bool(each.warnings) for each in results) / len(results)
    whole = chrf.corpus_score(texts, [references]).score
    print(f"| {name} | {len(pairs)} | {whole:.1f} | {warned:.1%} | {found:.3f} |", flush=True)
    return found


def main(
    catalogues: list[Path],
    ntrex: Annotated[
        Path | None, Option(help="A folder with en.txt and the target's file.")
    ] = None,
    model: str = "google-t5/t5-small",
    to: str = "de",
    count: Annotated[int, Option(min=5, help="Messages of each catalogue, and lines.")] = 500,
) -> None:
    print("| Text | Messages | chrF | With a warning | AUROC |\n| --- | --- | --- | --- | --- |")
    with Translator(model=model) as translator:
        found = [
            measure(translator, path.stem, read_messages(path, *WORDS)[:count], to)
            for path in catalogues
        ]
        print(f"| Mean of the catalogues | | | | {np.mean(found):.3f} |")
        if ntrex:
            lines = (read_corpus(ntrex / f"{language}.txt")[::4] for language in ("en", to))
            measure(translator, "NTREX", list(zip(*lines, strict=True))[:count], to)


if __name__ == "__main__":
    typer.run(main)
