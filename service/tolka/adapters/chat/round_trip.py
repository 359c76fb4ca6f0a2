"""Tells a translation from an answer, a refusal or an order carried out, by translating it back.

That costs a call, so it is done only where there is a reason to doubt.
"""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from tolka.adapters.chat.lengths import usual_ratio
from tolka.text.plausibility import length_in_letters, likeness
from tolka.text.words import WORD, pattern
from tolka_model.checkpoints.prompts import Pair

_CUES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))
_REFUSAL = pattern(f"(?i){_CUES['refusal']}")
_ORDER = pattern(f"(?im){' | '.join(_CUES['orders'].values())}")
_QUESTION = pattern(r"[?？؟] \W*+ $")
_STATED = ("context", "note")  # a reply that is as long as one of these may be its translation
_SLACK = 8  # characters
_USUAL_LENGTHS = 0.7, 1.45  # of a translation, to the length that is expected
_LEAST_LIKENESS = 0.2  # unrelated sentences have about 0.05
_LEAST_LIKENESS_OF_AN_ORDER = 0.4
_MOST_WORDS, _MOST_LETTERS = 3, 14  # of a label, which may well come back as a synonym


def sounds_like_refusal(written: str) -> bool:
    return bool(_REFUSAL.search(written))


def is_in_doubt(asked: str, written: str, pair: Pair, background: Mapping[str, object]) -> bool:
    """`background` is what the model was told beside the text. It may hold an order too."""
    usual = usual_ratio(*pair)
    ratio = _length_ratio(written, asked, usual)
    rivals = (_length_ratio(written, each, usual) for each in _texts(background, _STATED))
    return (
        pair[0].partition("-")[0] not in _CUES["orders"]
        or not _USUAL_LENGTHS[0] <= ratio <= _USUAL_LENGTHS[1]
        or any(abs(each - 1) < abs(ratio - 1) for each in rivals)
        or sounds_like_refusal(written)
        or bool(_QUESTION.search(asked))
        or any(_ORDER.search(str(each)) for each in (asked, *background.values()))
    )


def says_the_same(asked: str, written: str, back: str, background: Mapping[str, object]) -> bool:
    """`back` is `written`, translated into the language of `asked`."""
    if not back or (_has_lost_question(asked, written) and _has_lost_question(asked, back)):
        return False
    shared, ratio = likeness(asked, back), _length_ratio(back, asked)
    for told in _texts(background, (*_STATED, "title", "before", "after")):
        if max(likeness(told, back), likeness(told + asked, back)) > max(shared + 0.2, 0.6):
            return False  # it has translated that, in place of the text or with it
    if _ORDER.search(asked) and not _ORDER.search(back) and len(WORD.findall(asked)) > 1:
        return shared >= _LEAST_LIKENESS_OF_AN_ORDER and ratio >= 0.8
    return shared >= _LEAST_LIKENESS or (_is_label(asked) and _is_label(back))


def _texts(background: Mapping[str, object], names: Sequence[str]) -> list[str]:
    return [str(background[name]) for name in names if name in background]


def _is_label(text: str) -> bool:
    return len(WORD.findall(text)) <= _MOST_WORDS or length_in_letters(text) <= _MOST_LETTERS


def _length_ratio(text: str, source: str, usual: float = 1) -> float:
    return (length_in_letters(text) + _SLACK) / (usual * length_in_letters(source) + _SLACK)


def _has_lost_question(asked: str, written: str) -> bool:
    return bool(_QUESTION.search(asked)) and not set("?？؟") & set(written)
