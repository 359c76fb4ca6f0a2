"""Scores systems against the references, and each against the first."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

from tolka.evaluation.messages import Message
from tolka.evaluation.systems import Output

SIGNIFICANT = 0.05
_TRIALS = 1000
# BLEU counts words, and these scripts have no spaces between them.
_BLEU_TOKENIZERS = {"zh": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my", "yue"), "char")


@dataclass(frozen=True)
class Scores:
    name: str
    chrf: float
    bleu: float
    # The chance of so large a difference from the first system, were the two equally good.
    chrf_p_value: float | None
    bleu_p_value: float | None
    warning_share: float | None
    texts_per_second: float | None


@dataclass(frozen=True)
class Difference:
    source: str
    reference: str
    translations: list[str]  # one for each system
    chrf: list[float]


@dataclass(frozen=True)
class Comparison:
    texts: int
    systems: list[Scores]
    signatures: dict[str, str]
    differences: list[Difference]  # between the systems, or of a lone one from the reference


def compare(
    messages: Sequence[Message], outputs: Sequence[Output], target_lang: str, shown: int = 0
) -> Comparison:
    """The test is approximate randomisation, with sacreBLEU's fixed seed.

    It swaps two systems' translations of each text at random, and counts how often that gives
    a larger difference. The paired bootstrap finds a difference between equals too often.
    """
    tokenizer = _BLEU_TOKENIZERS.get(target_lang.partition("-")[0], "13a")
    test = PairedTest(
        [(str(index), output.texts) for index, output in enumerate(outputs)],
        {"chrf": CHRF(), "bleu": BLEU(tokenize=tokenizer, force=True)},
        [[message.target for message in messages]],
        test_type="ar",
        n_samples=_TRIALS,
    )
    signatures, table = test()
    chrf, bleu = table["chrF2"], table["BLEU"]

    def p_value(results: Sequence, index: int) -> float | None:  # type: ignore[type-arg]
        if index == 0:
            return None
        if results[index].score == results[0].score:
            return 1.0
        # sacreBLEU does not count ties, and swapping all or none of the texts that differ is one.
        differing = sum(map(operator.ne, outputs[0].texts, outputs[index].texts))
        return float(max(results[index].p_value, 2.0 ** (1 - differing)))

    systems = [
        Scores(
            output.name,
            float(chrf[index].score),  # type: ignore[union-attr]
            float(bleu[index].score),  # type: ignore[union-attr]
            p_value(chrf, index),
            p_value(bleu, index),
            output.warned / len(messages) if output.seconds else None,
            len(messages) / output.seconds if output.seconds else None,
        )
        for index, output in enumerate(outputs)
    ]
    named = {"chrf": str(signatures["chrF2"]), "bleu": str(signatures["BLEU"])}
    differences = _largest_differences(messages, outputs)[:shown] if shown else []
    return Comparison(len(messages), systems, named, differences)


def _largest_differences(
    messages: Sequence[Message], outputs: Sequence[Output]
) -> list[Difference]:
    metric, found = CHRF(), []
    for message, *texts in zip(messages, *(output.texts for output in outputs), strict=True):
        scores = [metric.sentence_score(text, [message.target]).score for text in texts]
        gap = (max(scores) if len(scores) > 1 else 100) - min(scores)
        # One word has all or none of its score, so without a weight only single words would show.
        weight = min(len(message.target), 40)
        if gap > 0:
            found.append((gap * weight, Difference(message.source, message.target, texts, scores)))
    return [difference for _, difference in sorted(found, key=lambda each: -each[0])]
