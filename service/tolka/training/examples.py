"""Sentence pairs as tokens. The steps are those of the adapter, up to its call of the model."""

from collections import Counter
from typing import NamedTuple

from tolka.adapters.encoder_decoder.alphabet import Alphabet
from tolka.adapters.encoder_decoder.habits import habits_of
from tolka.adapters.encoder_decoder.placeholders import Masked
from tolka.adapters.encoder_decoder.spelling import fill_holes
from tolka.evaluation.messages import Message
from tolka.text.casing import without_capitals
from tolka.text.draft import Draft
from tolka.text.words import HOLE, has_letters
from tolka.training.sentences import SentencePair, pair_sentences, with_placeholders
from tolka_model.checkpoints.checkpoint import Checkpoint, Prompt
from tolka_model.training.batches import Example

LONGEST = 150  # tokens on either side; the pipeline splits a source well before that
_LONGEST_NAME = 3  # words; a longer text that equals its translation was left untranslated


class _Unusable(Exception):
    """Its text follows a count, as in "3 too long"."""


class Direction(NamedTuple):
    """A model, and one pair in the tags of its prompts."""

    checkpoint: Checkpoint
    source_lang: str
    target_lang: str

    @property
    def prompt(self) -> Prompt:
        return self.checkpoint.prompts[self.source_lang, self.target_lang]


class ExampleMaker:
    def __init__(self, direction: Direction) -> None:
        self.direction = direction
        self.skipped: Counter[str] = Counter()  # by reason
        self._tokenizer = direction.checkpoint.tokenizer
        self._habits = habits_of(direction.checkpoint)
        self._alphabet = Alphabet(self._tokenizer)

    def examples(self, message: Message) -> list[Example]:
        pairs = pair_sentences(message, self.direction.source_lang, self.direction.target_lang)
        if not pairs:
            self.skipped["whose sentences do not pair up"] += 1
        found = []
        for pair in pairs:
            try:
                found.append(self._example(pair))
            except _Unusable as reason:
                self.skipped[str(reason)] += 1
        return found

    def _example(self, pair: SentencePair) -> Example:
        checkpoint, prompt = self.direction.checkpoint, self.direction.prompt
        source, target = self._presented(pair)
        read = (piece.token for piece in self._tokenizer.encode(source))
        example = Example(
            source=(*prompt.prefix, *read, *prompt.suffix),
            target=(
                checkpoint.start_token,
                *prompt.forced,
                *self._written(target),
                checkpoint.end_token,
            ),
        )
        if max(map(len, example)) > min(LONGEST, checkpoint.spec.max_positions):
            raise _Unusable("too long")
        return example

    def _presented(self, pair: SentencePair) -> tuple[str, str]:
        lowered, _ = without_capitals(
            pair.source, self.direction.target_lang, self._alphabet.are_words
        )
        source, _ = self._alphabet.mark_unreadable(lowered)
        if not has_letters(source.blanked()) or not pair.target.text:
            raise _Unusable("with no words for the model")
        if source.text == pair.target.text and len(source.text.split()) > _LONGEST_NAME:
            raise _Unusable("not translated")
        if source.text != pair.source.text:  # its translation in ordinary case is not known
            raise _Unusable("in capitals")
        masked = Masked(source, numerals=self._habits.has_numerals(self.direction.source_lang))
        target = with_placeholders(pair.target, masked)
        if target is None:
            raise _Unusable("whose placeholders or names differ")
        return self._alphabet.simplify(masked.draft).text, target

    def _written(self, text: str) -> list[int]:
        """An unknown token may stay only where the pipeline can tell which letter it stands for."""
        unknown = self._tokenizer.unknown_token
        pieces = self._tokenizer.encode_target(text)
        if any(piece.token == unknown for piece in pieces):
            text = self._alphabet.simplify(Draft(text)).text
            pieces = self._tokenizer.encode_target(text)
            holes = Draft(text).splice(
                (start, end, Draft(HOLE)) for token, start, end in pieces if token == unknown
            )
            stems = self._habits.stems(self.direction.target_lang)
            if fill_holes(holes.text, stems, self._alphabet.knows) != text:
                raise _Unusable("with characters that the model cannot write")
        return [piece.token for piece in pieces]
