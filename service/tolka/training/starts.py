"""The two ways to start: from a published model, or from nothing."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import tokenizers

from tolka.adapters.encoder_decoder.placeholders import Masked
from tolka.errors import TolkaError
from tolka.evaluation.messages import Message
from tolka.languages.pairs import Pairs
from tolka.models.named import open_named, parse_models
from tolka.settings.models import ModelSettings
from tolka.training.examples import Direction
from tolka.training.sentences import pair_sentences, with_placeholders
from tolka.training.vocabulary import learn_vocabulary
from tolka.training.workspace import move_into_place
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.saving import save_checkpoint, save_fine_tuned
from tolka_model.training import models, recipe
from tolka_model.transformer.model import Transformer

SIZES = {"tiny": recipe.TINY, "base": recipe.BASE}
_VOCABULARY_MESSAGES = 200_000  # more change it little


class FromBase:
    recipe = recipe.FINE_TUNING

    def __init__(self, entry: str, pair: Pair) -> None:
        self.base: str | None = entry
        [self._checkpoint] = open_named(ModelSettings(model=[entry]))
        [self._stated] = parse_models([entry]).values()
        self._direction = _direction(self._checkpoint, pair)
        self.identity = f"{self._checkpoint.revision} {self._stated}"

    def prepare(self, messages: Sequence[Message], workspace: Path) -> Direction:
        return self._direction

    def model(self) -> Transformer:
        model = models.pretrained_model(self._checkpoint)
        models.freeze_token_tables(model)
        return model

    def save(self, model: Transformer, folder: Path) -> None:
        save_fine_tuned(folder, self._checkpoint, models.trained_weights(model), self._stated)


class FromNothing:
    base: str | None = None

    def __init__(self, size: str, pair: Pair) -> None:
        self._spec, self.recipe = SIZES[size]
        self._pair = pair
        self.identity = size

    def prepare(self, messages: Sequence[Message], workspace: Path) -> Direction:
        """Learns the vocabulary, and saves it with random weights for a run that is resumed."""
        self._untrained, draft = workspace / "untrained", workspace / "untrained.part"
        if not self._untrained.exists():
            texts = self._texts(messages[:_VOCABULARY_MESSAGES])
            tokenizer, size = learn_vocabulary(texts, self._spec.vocab_size)
            model = models.new_model(replace(self._spec, vocab_size=size), self.recipe.seed)
            shutil.rmtree(draft, ignore_errors=True)
            move_into_place(save_checkpoint(draft, model, tokenizer, [self._pair]), self._untrained)
        self._checkpoint = open_checkpoint(str(self._untrained))
        return _direction(self._checkpoint, self._pair)

    def model(self) -> Transformer:
        return models.pretrained_model(self._checkpoint)

    def save(self, model: Transformer, folder: Path) -> None:
        tokenizer = tokenizers.Tokenizer.from_file(str(self._untrained / "tokenizer.json"))
        save_checkpoint(folder, model, tokenizer, [self._pair])

    def _texts(self, messages: Sequence[Message]) -> list[str]:
        """Both sides, with placeholders: no token is spent on addresses and identifiers."""
        texts = []
        for message in messages:
            for source, target in pair_sentences(message, *self._pair):
                masked = Masked(source)
                texts += [masked.draft.text, with_placeholders(target, masked) or ""]
        if not any(texts):
            raise TolkaError("The data has no sentences to learn from.", "bad_document")
        return texts


def _direction(checkpoint: Checkpoint, pair: Pair) -> Direction:
    legs = Pairs([(checkpoint.name, checkpoint.prompts)]).path(*pair)
    if len(legs) != 1:
        raise TolkaError(
            f"{checkpoint.name} does not translate {pair[0]} to {pair[1]}. To teach it that pair, "
            f"state it: --model {checkpoint.name}={pair[0]}:{pair[1]}. The new model will serve "
            "only what is stated, so name any language to keep too, as in en:nl+de.",
            "unsupported_language",
        )
    return Direction(checkpoint, legs[0].source_lang, legs[0].target_lang)
