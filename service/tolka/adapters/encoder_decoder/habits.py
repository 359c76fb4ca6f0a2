"""What has been found to work for a family of models, and what is assumed of any other."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tolka.pipeline.checking.confidence import UNSURE
from tolka_model.checkpoints.checkpoint import Checkpoint


@dataclass(frozen=True)
class Habits:
    """The defaults put no words of ours into a text, and discard none on its confidence alone."""

    # List markers, each tried before a sentence that has failed. A model that has not learned
    # from lists may move or translate one.
    markers: Sequence[str] = ()
    marker_doubt: int = 1  # a marker makes a model surer of any answer, so doubt is multiplied
    invented_below: float = 0  # the confidence under which an answer is never shipped
    stock_phrase_below: float = UNSURE  # and under which a wide search's answer is left out
    longest: int = 128  # tokens; a longer sentence is split. Firefox's own limit
    # A count such as `%d files` is shown as `37 files`. A model may spell the numeral out, or
    # give the noun a form that only this number takes.
    numerals: bool = False
    # A word that is one token in lower case is no name. Small or shared vocabularies differ.
    one_token_is_common: bool = False
    rare_letter_stems: Mapping[str, str] = field(default_factory=dict)  # see `spelling.py`

    def has_numerals(self, source_lang: str) -> bool:
        """Only in English can a count be told from the words after it."""
        return self.numerals and source_lang.partition("-")[0] == "en"

    def stems(self, target_lang: str) -> str:
        return self.rare_letter_stems.get(target_lang.partition("-")[0], "")


GENERAL = Habits()
T5 = Habits(**tomllib.loads(Path(__file__).with_name("t5.toml").read_text("utf-8")))
_T5_VOCABULARY = range(32_000, 33_000)  # a fine-tune may have added tokens


def habits_of(checkpoint: Checkpoint) -> Habits:
    """mT5 and MADLAD have T5's network, but another vocabulary and other training text."""
    is_t5 = checkpoint.family == "t5" and checkpoint.spec.vocab_size in _T5_VOCABULARY
    return T5 if is_t5 else GENERAL
