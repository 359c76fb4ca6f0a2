"""Sentences of NTREX-128 (Federmann, Kocmi and Xin, 2022), as requests to an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from loadtest.corpus import read_corpus
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.messages import Request


@dataclass(frozen=True)
class Workload:
    sources: list[str]
    references: list[str]
    target_lang: str

    def bleu(self, translations: Sequence[str]) -> float:
        return float(BLEU().corpus_score(translations, [self.references]).score)

    def chrf(self, translations: Sequence[str]) -> float:
        return float(CHRF().corpus_score(translations, [self.references]).score)

    def requests(self, checkpoint: Checkpoint, beams: int = 1) -> list[Request]:
        return [make_request(checkpoint, text, self.target_lang, beams) for text in self.sources]

    def every(self, step: int) -> "Workload":
        return Workload(self.sources[::step], self.references[::step], self.target_lang)


def read_ntrex(folder: Path, target_lang: str, *, held_out: bool = False) -> Workload:
    """Every fourth line from the first, on which we tune, or all the other lines."""
    sources, references = (
        [
            line
            for number, line in enumerate(read_corpus(folder / f"{language}.txt"))
            if (number % 4 > 0) == held_out
        ]
        for language in ("en", target_lang)
    )
    return Workload(sources, references, target_lang)


def make_request(checkpoint: Checkpoint, text: str, target_lang: str, beams: int) -> Request:
    prompt = checkpoint.prompts["en", target_lang]
    tokens = [piece.token for piece in checkpoint.tokenizer.encode(text)]
    max_tokens = min(2 * len(tokens) + 16, checkpoint.spec.max_positions)  # as the service does
    return Request(checkpoint.name, (*prompt.prefix, *tokens, *prompt.suffix), max_tokens, beams)
