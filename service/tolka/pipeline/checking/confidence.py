"""How sure a model is of a translation, from the probabilities that it gave to its own tokens.

The surprisal of a token is minus its log-probability. A translation's *doubt* is the surprisal of
all its tokens for each character, which unlike a mean over tokens does not depend on the tokeniser.
A `Scale` makes doubts comparable between models.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean, quantiles

from tolka.text.plausibility import copied_share, length_in_letters
from tolka_model.engine.messages import TokenScores

UNSURE = 50.0  # a confidence below this gets a warning

_USUAL_DOUBT = 0.075  # T5's, on the calibration sentences; the thresholds were set with it
_UNSURE_DOUBT = 0.32  # where confidence is 50
_FAILING_DOUBT = 3 * _USUAL_DOUBT  # with more, a model cannot translate the calibration sentences
_SLACK = 4  # characters added to a length, so that one uncertain word does not sink a label


@dataclass(frozen=True)
class Scale:
    """What is usual for one model and one language pair. `calibration.py` measures it."""

    floor: float = 0.0  # the surprisal of a token that is certain; label smoothing raises it
    length_ratio: float = 1.1  # of a translation to its source
    usual_doubt: float = _USUAL_DOUBT

    def surprisal(self, scores: TokenScores) -> float:
        """A forced token has no score, and counts as an average one."""
        floor, known = self.floor, len(scores) - scores.count(None)
        above = [-score - floor for score in scores if score is not None and -score > floor]
        return fsum(above) / known * len(scores) if known else 0.0

    def doubt(self, source: str, translation: str, scores: TokenScores) -> float:
        """Omitting and copying get high probabilities, so both are counted against it."""
        length = min(length_in_letters(source), length_in_letters(translation) / self.length_ratio)
        return self.surprisal(scores) / (length + _SLACK) * (1 + copied_share(source, translation))

    def confidence(self, doubt: float) -> float:
        """From 0 to 100.

        A model with more doubt than others is partly only less peaked, and partly worse. So the
        square root takes out half of the difference.
        """
        unsure = _UNSURE_DOUBT * (self.usual_doubt / _USUAL_DOUBT) ** 0.5
        return float(100 / (1 + (doubt / unsure) ** 2))


def fit_scale(translations: Sequence[tuple[str, str, TokenScores]]) -> Scale:
    """From ordinary sentences, each with its translation and the scores of that."""
    surprisals = [-s for *_, scores in translations for s in scores if s is not None]
    ratios = [length_in_letters(t) / length_in_letters(source) for source, t, _ in translations]
    scale = Scale(floor=quantiles(surprisals, n=10)[0], length_ratio=_middle(ratios) or 1.0)
    usual_doubt = _middle([scale.doubt(*each) for each in translations])
    if usual_doubt > _FAILING_DOUBT:
        # Such as a model that knows one subject only. Its nonsense must not come to count as usual.
        return scale
    return Scale(scale.floor, scale.length_ratio, max(usual_doubt, _USUAL_DOUBT / 2))


def _middle(values: list[float]) -> float:
    """The mean of the middle half, so that a few failed translations change nothing."""
    quarter = len(values) // 4
    return fmean(sorted(values)[quarter : len(values) - quarter])
