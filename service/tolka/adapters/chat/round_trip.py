"""Tells a translation from an answer, a refusal or an order carried out, by translating it back.

That costs a call, so it is done only where there is a reason to doubt.
"""

import tomllib
from pathlib import Path

from tolka.adapters.chat.lengths import usual_ratio
from tolka.text.plausibility import length_in_letters, likeness
from tolka.text.words import WORD, pattern
from tolka_model.checkpoints.prompts import Pair

_CUES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))
_REFUSAL = pattern(f"(?i){_CUES['refusal']}")
_ORDER = pattern(f"(?im){' | '.join(_CUES['orders'].values())}")
_QUESTION = pattern(r"[?？؟] \W*+ $")
_SLACK = 8  # characters
_USUAL_LENGTHS = 0.7, 1.45  # of a translation, to the length that is expected
_LEAST_LIKENESS = 0.2  # unrelated sentences have about 0.05
_LEAST_LIKENESS_OF_AN_ORDER = 0.4
_MOST_WORDS, _MOST_LETTERS = 3, 14  # of a label, which may well come back as a synonym


def sounds_like_refusal(written: str) -> bool:
    return bool(_REFUSAL.search(written))


def is_in_doubt(asked: str, written: str, pair: Pair, background: str) -> bool:
    """`background` is what the model was told beside the text. It may hold an order too."""
    ratio = _length_ratio(written, asked, usual_ratio(*pair))
    return (
        pair[0].partition("-")[0] not in _CUES["orders"]
        or not _USUAL_LENGTHS[0] <= ratio <= _USUAL_LENGTHS[1]
        or _has_lost_question(asked, written)
        or sounds_like_refusal(written)
        or bool(_ORDER.search(asked) or _ORDER.search(background))
    )


def says_the_same(asked: str, written: str, back: str) -> bool:
    """`back` is `written`, translated into the language of `asked`."""
    if _has_lost_question(asked, written) and _has_lost_question(asked, back):
        return False
    shared, ratio = likeness(asked, back), _length_ratio(back, asked)
    if _ORDER.search(asked) and not _ORDER.search(back) and len(WORD.findall(asked)) > 1:
        return shared >= _LEAST_LIKENESS_OF_AN_ORDER and ratio >= 0.8
    return shared >= _LEAST_LIKENESS or (_is_label(asked) and _is_label(back))


def _is_label(text: str) -> bool:
    return len(WORD.findall(text)) <= _MOST_WORDS or length_in_letters(text) <= _MOST_LETTERS


def _length_ratio(text: str, source: str, usual: float = 1) -> float:
    return (length_in_letters(text) + _SLACK) / (usual * length_in_letters(source) + _SLACK)


def _has_lost_question(asked: str, written: str) -> bool:
    return bool(_QUESTION.search(asked)) and not set("?？؟") & set(written)
