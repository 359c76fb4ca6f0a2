"""ALL CAPS is rare in training data, so it is translated as ordinary text."""

from tolka.text.draft import Draft, Mark
from tolka.text.words import OBJECT, pattern

_CAPITALS = pattern(r"\p{Lu}{3} | \p{Lu}{2}\W++\p{Lu}{2}")  # `OK` and `US` are no shouting
_STAYS_CAPITAL = pattern(r"\A\P{L}*+\K\p{L} | \bI\b")


def is_all_caps(sentence: Draft) -> bool:
    text = sentence.blanked()
    return text.isupper() and _CAPITALS.search(text) is not None


def to_sentence_case(sentence: Draft) -> Draft:
    text = sentence.blanked()
    capitals = {found.start() for found in _STAYS_CAPITAL.finditer(text)}
    return sentence.respelt([
        old if text[at] == OBJECT or at in capitals or old.lower().upper() != old else old.lower()
        for at, old in enumerate(sentence.text)
    ])  # fmt: skip


def to_upper_case(sentence: Draft, language: str) -> Draft:
    def filler(mark: Mark) -> str:
        return " " if mark.kind == "verbatim" else OBJECT

    dotted = {"i": "İ"} if language.partition("-")[0] in ("tr", "az") else {}
    return sentence.respelt([
        old if blank == OBJECT else dotted.get(old, old.upper())
        for old, blank in zip(sentence.text, sentence.blanked(filler), strict=True)
    ])  # fmt: skip
