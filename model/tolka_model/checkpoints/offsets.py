"""Finds the characters that each token stands for, which `tokenizers` 1.x does not tell.

The text is normalised one grapheme at a time, so that each byte of the result has a known origin.
The tokens' spellings are then looked up in it, from left to right. Spaces are left out of both.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import regex
import tokenizers

SPACE = "▁"  # how SentencePiece writes a space
Span = tuple[int, int]

_GRAPHEME = regex.compile(r"\X")
_BYTE_TOKENS = {f"<0x{byte:02X}>": byte for byte in range(256)}
# Byte-level BPE spells a printable byte as itself, and the others as U+0100 and onwards.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {0x100 + n: byte for n, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))}
_MOST_SKIPPED = 16  # bytes that may have no token, as where a pre-tokeniser drops a delimiter


def compiled(tokenizer: Any) -> Any:
    """What encodes and decodes: in 0.x the tokeniser itself, in 1.x a compiled copy."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Offsets:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._byte_level = isinstance(tokenizer.decoder, tokenizers.decoders.ByteLevel)
        self._prefix = getattr(tokenizer.model, "continuing_subword_prefix", None) or ""
        self._suffix = getattr(tokenizer.model, "end_of_word_suffix", None) or ""
        # A normaliser cannot be called on its own, so it is given a model whose tokens are bytes.
        to_bytes = tokenizers.Tokenizer(tokenizers.models.BPE(_BYTE_TOKENS, [], byte_fallback=True))
        if tokenizer.normalizer is not None:
            to_bytes.normalizer = tokenizer.normalizer
        self._to_bytes = compiled(to_bytes)

    def find(self, text: str, spellings: Sequence[str | None]) -> list[Span]:
        """One span of `text` for each token. The spelling of an unknown token is None."""
        letters, origins, word_starts = self._normalise(text)
        spans: dict[int, Span] = {}  # of `letters`, by the token's index
        unplaced: list[int] = []
        position = 0
        for index, spelling in enumerate(spellings):
            if spelling is None:
                unplaced.append(index)
                continue
            spelt = self._bytes(spelling)
            if not (wanted := self._without_spaces(spelt)):
                continue
            limit = len(letters) if unplaced else position + _MOST_SKIPPED + len(wanted)
            start = letters.find(wanted, position + bool(unplaced), limit)
            while unplaced and start >= 0 and spelt[:1] == b" " and start not in word_starts:
                start = letters.find(wanted, start + 1)  # that was inside an unknown word
            if start < 0:
                unplaced.append(index)
                continue
            if unplaced:
                spans |= _share(position, start, unplaced, word_starts)
            unplaced, position = [], start + len(wanted)
            spans[index] = (start, position)
        spans |= _share(position, len(letters), unplaced, word_starts)

        found, following = [], len(text)
        for index in reversed(range(len(spellings))):
            start, end = spans.get(index, (0, 0))
            if start < end:
                following = origins[start][0]
            # A space has no letters. Its empty span is where the next token begins.
            found.append((following, origins[end - 1][1] if start < end else following))
        return found[::-1]

    def _normalise(self, text: str) -> tuple[bytes, list[Span], set[int]]:
        """The bytes, the span of `text` that each came from, and those that follow a space."""
        graphemes = _GRAPHEME.findall(text)
        forms = {
            part: self._without_spaces(bytes(self._to_bytes.encode(part).ids))
            for part in {*text, *graphemes}
        }
        letters, start = bytearray(), 0
        origins: list[Span] = []
        word_starts = {0}
        for grapheme in graphemes:
            # Its characters stay apart, unless the normaliser joins them, as e and ´ into é.
            joined = len(grapheme) > 1 and forms[grapheme] != b"".join(forms[c] for c in grapheme)
            for part in [grapheme] if joined else grapheme:
                if not forms[part]:
                    word_starts.add(len(letters))
                letters += forms[part]
                origins += [(start, start + len(part))] * len(forms[part])
                start += len(part)
        return bytes(letters), origins, word_starts

    def _without_spaces(self, spelt: bytes) -> bytes:
        return b"".join((spelt if self._byte_level else spelt.replace(SPACE.encode(), b"")).split())

    def _bytes(self, spelling: str) -> bytes:
        if self._byte_level:
            return spelling.translate(_BYTE_OF).encode("latin-1", "ignore")
        if spelling in _BYTE_TOKENS:
            return bytes([_BYTE_TOKENS[spelling]])
        spelling = spelling.removeprefix(self._prefix).removesuffix(self._suffix) or spelling
        return spelling.replace(SPACE, " ").encode()


def _share(start: int, end: int, tokens: list[int], word_starts: set[int]) -> dict[int, Span]:
    """What lies between two known tokens: a word for each token, or else equal parts."""
    if not tokens:
        return {}
    cuts = [n for n in range(start + 1, end) if n in word_starts]
    if len(cuts) != len(tokens) - 1:
        cuts = [start + (end - start) * n // len(tokens) for n in range(1, len(tokens))]
    return dict(zip(tokens, pairwise([start, *cuts, end]), strict=True))
