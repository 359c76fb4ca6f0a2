"""Keeps a fine-tuned model's other languages.

A model that is only ever asked for German learns to ignore the request. So a share of its examples
are its own translations of the user's texts into its other languages, made before training.
"""

import random
import time
from collections.abc import Sequence

from tolka.evaluation.messages import Message
from tolka.interface import Interface
from tolka.training.examples import Direction, ExampleMaker
from tolka_model.training.batches import Example

SHARE = 0.06  # of the count of the user's messages
_FEWEST = 50
_TEXTS_PER_CALL = 25  # all for one pair


def replay_examples(
    translator: Interface, direction: Direction, messages: Sequence[Message], deadline: float
) -> list[Example]:
    """For the pairs whose source is one of the two languages of the messages."""
    sides = {direction.source_lang: 0, direction.target_lang: 1}
    checkpoint, rng = direction.checkpoint, random.Random(0)
    others = [
        pair
        for pair in checkpoint.prompts
        if pair[0] in sides and pair != (direction.source_lang, direction.target_lang)
        # One prompt for two pairs is one task: the model cannot keep them apart.
        if pair[0] != direction.source_lang or checkpoint.prompts[pair] != direction.prompt
    ]
    rng.shuffle(others)
    found: list[Example] = []
    for call in range(max(int(SHARE * len(messages)), _FEWEST) // _TEXTS_PER_CALL if others else 0):
        if time.monotonic() > deadline:
            break
        source, target = others[call % len(others)]
        drawn = rng.sample(messages, min(_TEXTS_PER_CALL, len(messages)))
        texts = [message[sides[source]] for message in drawn]
        maker = ExampleMaker(Direction(checkpoint, source, target))
        results = translator.translate(texts, target, source_lang=source)
        for text, result in zip(texts, results, strict=True):
            if not result.warnings:
                found += maker.examples(Message(text, result.text))
    return found
