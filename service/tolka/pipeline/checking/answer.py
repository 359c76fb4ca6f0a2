"""Turns what the model wrote into text that can be shipped, for the checks to look at."""

from dataclasses import dataclass
from functools import cached_property, partial

from tolka.languages.detector import shared_detector
from tolka.languages.router import Leg
from tolka.pipeline.checking.confidence import Scale
from tolka.results import Span
from tolka.text.day_periods import Time, changed_times
from tolka.text.draft import Draft
from tolka.text.loops import added_bullet, find_loop
from tolka.text.names import missing_names, without_names
from tolka.text.numbers import changed_numbers
from tolka.text.plausibility import copied_share
from tolka.text.standins import Masked, Restored
from tolka.text.words import HOLE, WORD, pattern
from tolka_model.engine.messages import Hypothesis, TokenScores

_DOTS = pattern(r"\.\.\.")
_LOOSE_STOP = pattern(r"(?<=\d) \  (?=[.,](?!\S))")
_TIED = pattern(r"(\d) ([\u00a0\u202f]) (?=(\S))")
# A marker is tried only where the model has failed once, and makes it surer of any answer.
_MARKER_DOUBT = 3
_FEW_COPIED = 1 / 3  # any two English sentences may share `the` and `was`


@dataclass(frozen=True)
class Answer:
    """One hypothesis of the model, beside what it was asked."""

    leg: Leg
    scale: Scale
    hypothesis: Hypothesis
    source: Draft  # `Hi {name}!`
    asked: str  # `Hi X1!`
    written: str  # `Hallo X1!`
    restored: Restored  # `Hallo {name}!`
    marker: str = ""  # a list marker that was put before both texts, and is gone again
    dropped_word: bool = False  # one with a letter that the model could not write
    dropped_loop: bool = False

    @cached_property
    def source_words(self) -> str:
        """The source with its marks blanked out."""
        return self.source.blanked()

    @cached_property
    def target_words(self) -> str:
        return self.restored.draft.blanked()

    @property
    def languages(self) -> tuple[str, str]:
        return self.leg.source_lang, self.leg.target_lang

    @cached_property
    def surprisal(self) -> float:
        return self._weight * self.scale.surprisal(self._scores)

    @cached_property
    def confidence(self) -> float:
        doubt = self.scale.doubt(self.asked, self.written, self._scores)
        return self.scale.confidence(self._weight * doubt)

    @cached_property
    def is_wrong_language(self) -> bool:
        prose = without_names(self.target_words, self.source_words)
        return shared_detector().rules_out(prose, self.leg.target_lang)

    @property
    def is_other_text_in_source_language(self) -> bool:
        return (
            self.is_wrong_language
            and copied_share(self.asked, self.written) < _FEW_COPIED
            and shared_detector().rank(self.target_words, {})[0][0] == self.leg.source_lang
        )

    @cached_property
    def missing_numbers(self) -> list[Span]:
        return changed_numbers(self.source_words, self.target_words, self.leg.target_lang)

    @cached_property
    def changed_times(self) -> list[Time]:
        return changed_times(self.source_words, self.target_words, *self.languages)

    @cached_property
    def missing_names(self) -> list[Span]:
        return missing_names(self.source_words, self.target_words, self.leg.source_lang)

    @property
    def _weight(self) -> int:
        return _MARKER_DOUBT if self.marker else 1

    @property
    def _scores(self) -> TokenScores:
        return self.hypothesis.token_scores[len(self.leg.prompt.forced) :]


def read_answer(
    source: Draft,
    masked: Masked,
    output: Draft,
    hypothesis: Hypothesis,
    leg: Leg,
    scale: Scale,
    marker: str,
) -> Answer:
    asked = masked.draft.text
    answer = partial(Answer, leg, scale, hypothesis, source, asked, marker=marker)
    output = output.cut(len(output.text) - len(output.text.removeprefix(marker).lstrip()))
    if output.text == " ".join(asked.split()) and not hypothesis.truncated:
        return answer(asked, Restored(source))
    dropped_word, dropped_loop = HOLE in output.text, False
    if dropped_word:
        output = _without(output, [w.span() for w in WORD.finditer(output.text) if HOLE in w[0]])
    output = output.cut(added_bullet(output.text, asked))
    while loop := find_loop(output.text, asked):
        output = output.splice([(*loop.surplus, Draft(""))])
        dropped_loop |= not loop.is_whole
    if "…" in asked and "..." not in asked:
        output = output.splice((*dots.span(), Draft("…")) for dots in _DOTS.finditer(output.text))
    if source.marks and not _LOOSE_STOP.search(asked):  # models like to write `X1 .`
        gaps = _LOOSE_STOP.finditer(output.text)
        output = output.splice((*gap.span(), Draft("")) for gap in gaps)
    restored = masked.restore(_with_tied_units(output, asked))
    return answer(output.text, restored, dropped_word=dropped_word, dropped_loop=dropped_loop)


def _with_tied_units(output: Draft, asked: str) -> Draft:
    """Tokenisers read the no-break space of `5 kg` as an ordinary one."""
    ties = {f"{digit} {unit}": space for digit, space, unit in _TIED.findall(asked)}
    if not ties:
        return output
    text = output.text
    return output.respelt([ties.get(text[at - 1 : at + 2], old) for at, old in enumerate(text)])


def _without(draft: Draft, words: list[Span]) -> Draft:
    """Each word goes with the space before it, or at the start with the space after it."""
    edits = [(start - (draft.text[start - 1 : start] == " "), end) for start, end in words]
    draft = draft.splice((start, end, Draft("")) for start, end in edits)
    return draft.cut(len(draft.text) - len(draft.text.lstrip()))
