"""Finds the words that a model's tokeniser would drop or alter."""

import re
import string
import unicodedata
from functools import lru_cache
from typing import Literal
from weakref import WeakValueDictionary

from tolka.adapters.encoder_decoder.placeholders import LETTERS
from tolka.results import TranslationWarning
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.warnings import WarningKind
from tolka.text.words import SPACED, pattern
from tolka_model.checkpoints.checkpoint import Tokenizer

_UNREADABLE_WORD = WarningKind(
    "unreadable_word", "The model cannot read {}, which was kept as it is."
)
_UNIT = pattern(rf"{SPACED}++ | \S\p{{M}}*+")
# Ligatures, half-width kana, joiners and the ellipsis are typography: no meaning is lost.
_TYPOGRAPHY = pattern(r"[\s\ufb00-\ufb06\uff61-\uff9f\u200c\u200d…]")
# Unicode's reasons for a character's other spelling, where that means the same: a width, or the
# shape of an Arabic letter. A superscript, a fraction, a circle or a font does not.
_SAME_MEANING = pattern(r"""
    \p{dt=Canonical} | \p{dt=Wide} | \p{dt=Narrow} | \p{dt=Small} | \p{dt=Vertical} | \p{dt=Nobreak}
  | \p{dt=Initial} | \p{dt=Medial} | \p{dt=Final} | \p{dt=Isolated}
  | (?=[\p{L}\p{M}]) \p{dt=Compat}  # one letter that can be written as two: Thai ำ, Armenian և
""")
_INVISIBLE = "\xad\u2060"  # the soft hyphen and the word joiner
_PLAINER = dict(zip("‘’‚“”„«»‐‑–—−，、。！？：；（）", '\'\'\'"""""-----,,.!?:;()', strict=True))


class Alphabet:
    """Learns one character at a time, by asking the tokeniser."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._reading_of = lru_cache(maxsize=2**16)(self._probe)
        self._plainer = {old: new for old, new in _PLAINER.items() if not self.knows(old)}
        self._plainer |= dict.fromkeys(_INVISIBLE, "")
        usual = "".join(each for each in string.printable if self._reading_of(each) == "read")
        self._unusual = re.compile(f"[^{re.escape(usual)}]")
        self.is_one_token = lru_cache(maxsize=2**12)(self._is_one_token)
        self.knows_placeholders = self.knows(f"{LETTERS[0]}1")

    def mark_unreadable(self, sentence: Draft) -> tuple[Draft, list[TranslationWarning]]:
        """Mark whole words, so that `Łukasz` stays one name, and symbols on their own."""
        text = sentence.blanked(lambda _: " ")
        if all(self._reading_of(character) == "read" for character in self._unusual.findall(text)):
            return sentence, []
        units = [unit for unit in _UNIT.finditer(text) if not self._reads(unit[0])]
        marked = sentence.marked(
            ProtectedSpan(*unit.span(), "verbatim" if unit[0][0].isalnum() else "symbol")
            for unit in units
        )
        # A name needs no translation, but a word in lower case does.
        words = (unit[0] for unit in units if len(unit[0]) > 2 and not unit[0][0].isupper())
        return marked, [_UNREADABLE_WORD.about(word) for word in words if word.isalpha()]

    def simplify(self, sentence: Draft) -> Draft:
        """Spell typography in the way that the tokeniser knows."""
        text = sentence.text
        if text.isascii() or self._plainer.keys().isdisjoint(text):
            return sentence
        return sentence.respelt([self._plainer.get(old, old) for old in text])

    def knows(self, text: str) -> bool:
        return self._tokenizer.unknown_token not in self._tokens(text)

    def are_words(self, capitals: str) -> bool:
        """A vocabulary spells acronyms best in capitals, and ordinary words in small letters."""
        return 3 * len(self._tokens(capitals.lower())) <= 2 * len(self._tokens(capitals))

    def _is_one_token(self, word: str) -> bool:
        """In lower case. T5 has `court` as one token, and only spells out `london`."""
        return len(self._tokens(word.lower())) == 1

    def _reads(self, word: str) -> bool:
        readings = set(map(self._reading_of, unicodedata.normalize("NFC", word)))
        if readings == {"read"} and unicodedata.is_normalized("NFC", word):
            return True
        # A vocabulary of whole words knows none of their letters.
        return "altered" not in readings and self.knows(word)

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.tokens(text)

    def _probe(self, character: str) -> Literal["read", "unknown", "altered"]:
        if _TYPOGRAPHY.match(character):
            return "read"
        if not self.knows(self._plainer.get(character, character)):
            return "unknown"
        if character in _PLAINER or character in _INVISIBLE or not self.knows("aa"):
            return "read"
        tokens, normal = self._tokens(f"a{character}a"), unicodedata.normalize("NFKC", character)
        if normal != character and tokens == self._tokens(f"a{normal}a"):
            is_kept = _SAME_MEANING.match(character) and "altered" not in map(
                self._reading_of, normal
            )
            return "read" if is_kept else "altered"  # as `½` is, to `1⁄2`
        # Is it dropped, or has it lost its accent?
        others = {"", " ", unicodedata.normalize("NFD", character)[0]}
        same = any(tokens == self._tokens(f"a{other}a") for other in others - {character})
        return "altered" if same else "read"


# By the `id` of its tokeniser, which it keeps alive for as long as it is listed.
_ALPHABETS: WeakValueDictionary[int, Alphabet] = WeakValueDictionary()


def shared_alphabet(tokenizer: Tokenizer) -> Alphabet:
    """What it learns serves every pair of a checkpoint, and goes with the last of them."""
    alphabet = _ALPHABETS.get(id(tokenizer))
    return alphabet or _ALPHABETS.setdefault(id(tokenizer), Alphabet(tokenizer))
