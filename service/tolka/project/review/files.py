"""What a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from tolka.results import TranslatedSentence, TranslationWarning


@dataclass(frozen=True)
class ReviewedFile:
    """One file in one target language."""

    name: str
    target_lang: str
    sentences: Sequence[TranslatedSentence]
    warnings: Sequence[TranslationWarning]  # all, those of its sentences included

    @property
    def other_warnings(self) -> list[TranslationWarning]:
        """Those that belong to no sentence."""
        of_sentences = {warning for each in self.sentences for warning in each.warnings}
        return [warning for warning in self.warnings if warning not in of_sentences]


def least_sure_first(
    files: Sequence[ReviewedFile],
) -> list[tuple[ReviewedFile, TranslatedSentence]]:
    rows = ((file, sentence) for file in files for sentence in file.sentences)
    return sorted(rows, key=lambda row: _rank(row[1]))


def _rank(sentence: TranslatedSentence) -> float:
    if sentence.confidence is not None:
        return sentence.confidence
    return -1 if sentence.warnings else 101  # it could not be translated, or it needed no model
