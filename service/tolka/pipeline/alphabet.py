"""Finds the words that a model's tokeniser would drop or alter."""

import unicodedata
from functools import lru_cache

from tolka.text.draft import Draft, Mark
from tolka.text.words import SPACED, pattern
from tolka_model.checkpoints.checkpoint import Tokenizer

_UNIT = pattern(rf"{SPACED}++ | \S\p{{M}}*+")
# Ligatures, half-width kana, the soft hyphen and joiners are typography: no meaning is lost.
_TYPOGRAPHY = pattern(r"[\ufb00-\ufb06\uff61-\uff9f\u200c\u200d\u2060\xad]")
_INVISIBLE = "\xad\u2060"
_PLAINER = dict(zip("‘’‚“”„«»‐‑–—−，、。！？：；（）", '\'\'\'"""""-----,,.!?:;()', strict=True))


class Alphabet:
    """Learns one character at a time, by asking the tokeniser."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._reads = lru_cache(maxsize=2**16)(self._probe)
        self._plainer = {old: new for old, new in _PLAINER.items() if self._is_unknown(old)}
        self._plainer |= dict.fromkeys(_INVISIBLE, "")

    def mark_unreadable(self, sentence: Draft) -> Draft:
        """Mark whole words, so that `Łukasz` stays one name, and symbols on their own."""
        text = sentence.blanked(lambda _: " ")
        if all(map(self._reads, set(text))) and unicodedata.is_normalized("NFC", text):
            return sentence
        marks = [
            Mark(*unit.span(), "verbatim" if unit[0][0].isalnum() else "symbol")
            for unit in _UNIT.finditer(text)
            if not all(map(self._reads, unicodedata.normalize("NFC", unit[0])))
        ]
        return sentence.marked(marks)

    def simplify(self, sentence: Draft) -> Draft:
        """Spell typography in the way that the tokeniser knows. The sentence has no marks."""
        if self._plainer.keys().isdisjoint(sentence.text):
            return sentence
        return sentence.respelt([self._plainer.get(old, old) for old in sentence.text])

    def can_read(self, text: str) -> bool:
        return all(map(self._reads, text))

    def _is_unknown(self, text: str) -> bool:
        return self._tokenizer.unknown_token in self._tokens(text)

    def _tokens(self, text: str) -> list[int]:
        return [piece.token for piece in self._tokenizer.encode(text)]

    def _probe(self, character: str) -> bool:
        if character.isspace() or _TYPOGRAPHY.match(character):
            return True
        if self._is_unknown(character):
            return character in _PLAINER and not self._is_unknown(_PLAINER[character])
        plainer = unicodedata.normalize("NFKC", character)
        if character in _PLAINER or character == "…":
            return True
        bare = unicodedata.normalize("NFD", character)[0]
        tokens = self._tokens(f"a{character}a")
        others = {"", " ", plainer, bare} - {character}  # dropped, or turned into another
        return all(tokens != self._tokens(f"a{other}a") for other in others)
