"""Keeps a fine-tuned model's other languages.

A model that is only ever asked for German learns to ignore the request. So a share of its examples
are its own translations of the user's texts into its other languages, made before training.
"""

import random
import time
from collections.abc import Sequence

from tolka.evaluation.messages import Message
from tolka.interface import Interface
from tolka.languages.pairs import Leg
from tolka.training.examples import ExampleMaker
from tolka_model.training.batches import Example

SHARE = 0.06  # of the count of the user's messages
_FEWEST = 50
_TEXTS_PER_CALL = 25  # all for one pair


def replay_examples(
    translator: Interface, leg: Leg, messages: Sequence[Message], deadline: float
) -> list[Example]:
    """For the pairs whose source is one of the two languages of the messages."""
    sides = {leg.source_lang: 0, leg.target_lang: 1}
    checkpoint, rng = leg.checkpoint, random.Random(0)
    others = [
        pair
        for pair in checkpoint.prompts
        if pair[0] in sides and pair != (leg.source_lang, leg.target_lang)
        # One prompt for two pairs is one task: the model cannot keep them apart.
        if pair[0] != leg.source_lang or checkpoint.prompts[pair] != leg.prompt
    ]
    rng.shuffle(others)
    found: list[Example] = []
    for call in range(max(int(SHARE * len(messages)), _FEWEST) // _TEXTS_PER_CALL if others else 0):
        if time.monotonic() > deadline:
            break
        source, target = pair = others[call % len(others)]
        drawn = rng.sample(messages, min(_TEXTS_PER_CALL, len(messages)))
        texts = [message[sides[source]] for message in drawn]
        maker = ExampleMaker(Leg(checkpoint, checkpoint.prompts[pair], source, target))
        results = translator.translate(texts, target, source_lang=source)
        for text, result in zip(texts, results, strict=True):
            if not result.warnings:
                found += maker.examples(Message(text, result.text))
    return found
