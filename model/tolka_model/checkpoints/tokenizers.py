"""`Tokenizer` on the two published formats: tokenizer.json and SentencePiece."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers

from tolka_model.checkpoints.checkpoint import Piece
from tolka_model.checkpoints.offsets import SPACE, Offsets, compiled
from tolka_model.errors import ModelError

UNKNOWN = "<unk>"


class PlainTokenizer(ABC):
    """Keeps control tokens out of text, in both directions."""

    def __init__(self, control: Collection[str], unknown: str | None) -> None:
        self._control: dict[bool, set[int | None]] = {False: set(), True: set()}  # by `target`
        self._unknown = unknown
        self._additions: dict[int, str] = {}  # what a token adds to a text
        self.unknown_token = self._token(unknown, target=False) if unknown else None
        self.reserve([*control, unknown] if unknown else control)

    @abstractmethod
    def vocabulary(self) -> Mapping[str, int]:
        """The encoder's, control tokens included."""

    @abstractmethod
    def split(self, text: str, target: bool = False) -> Iterable[Piece]:
        """The model's own tokens, in which text can turn into a control token."""

    @abstractmethod
    def spelling(self, token: int, target: bool) -> str: ...

    @abstractmethod
    def _split_tokens(self, text: str) -> list[int]:
        """The tokens of `split`, for source text."""

    @abstractmethod
    def _token(self, piece: str, target: bool) -> int | None: ...

    @abstractmethod
    def _join(self, tokens: list[int]) -> str: ...

    def opening(self, spelling: str) -> tuple[int, ...]:
        """The tokens of a text that begins with this control token. A space may come first."""
        return tuple(piece.token for piece in self.split(spelling))

    def reserve(self, spellings: Collection[str]) -> None:
        """Count these as control tokens, whether or not the files mark them so."""
        for target, tokens in self._control.items():
            tokens.update(self._token(spelling, target) for spelling in spellings)

    def encode(self, text: str) -> list[Piece]:
        return self._encode(text, target=False)

    def tokens(self, text: str) -> list[int]:
        tokens = self._split_tokens(text)
        if self._control[False].isdisjoint(tokens):
            return tokens
        return [piece.token for piece in self.encode(text)]

    def encode_target(self, text: str) -> list[Piece]:
        return self._encode(text, target=True)

    def decode(self, tokens: Sequence[int]) -> str:
        control = self._control[True]
        return self._join([token for token in tokens if token not in control]).strip()

    def decode_pieces(self, tokens: Sequence[int]) -> tuple[str, list[Piece]]:
        text = self.decode(tokens)
        control = self._control[True]
        ends = iter(self._ends([token for token in tokens if token not in control], text))
        pieces, start = [], 0
        for token in tokens:
            end = start if token in control else max(start, next(ends))
            pieces.append(_trimmed(token, start, end, text))
            start = end
        return text, pieces

    def _ends(self, tokens: list[int], text: str) -> list[int]:
        """How much of their text is written after each token."""
        for token in set(tokens).difference(self._additions):
            self._additions[token] = self._join([token, token])[len(self._join([token])) :]
        parts = [self._additions[token] for token in tokens]
        whole = "".join(parts)
        if whole.strip() == text:
            lead = len(whole) - len(whole.lstrip())
            return [min(end - lead, len(text)) for end in accumulate(map(len, parts))]
        # Some token's text depends on its neighbours, as that of a byte does.
        starts = (self._join(tokens[: count + 1]).lstrip() for count in range(len(tokens)))
        return [_shared_length(start, text) for start in starts]

    def _encode(self, text: str, target: bool) -> list[Piece]:
        pieces = []
        unknown = self._token(self._unknown, target) if self._unknown else None
        for piece in self.split(text, target):
            piece = _trimmed(*piece, text)
            if piece.token == unknown or piece.token not in self._control[target]:
                pieces.append(piece)
                continue
            for index in range(piece.start, piece.end):  # a written `</s>` is spelt out
                token = self._token(text[index], target)
                token = unknown if token is None else token
                if token is not None:
                    pieces.append(Piece(token, index, index + 1))
        return pieces


class JsonTokenizer(PlainTokenizer):
    """On `tokenizers` 1.x, which a new installation gets, and 0.x, which transformers needs."""

    def __init__(self, inner: Any, unknown: str | None = UNKNOWN) -> None:
        # A saved truncation would cut text off silently.
        if hasattr(inner, "compile"):
            inner.truncation = inner.padding = None
            self._inner = compiled(inner)
            self._offsets: Offsets | None = Offsets(inner)
            added = self._inner.added_tokens
        else:
            inner.no_truncation()
            inner.no_padding()
            self._inner, self._offsets = inner, None
            added = inner.get_added_tokens_decoder()
        unknown = getattr(inner.model, "unk_token", None) or unknown  # Unigram does not tell
        self._added = {entry.content: token for token, entry in added.items()}
        super().__init__([entry.content for entry in added.values() if entry.special], unknown)

    @classmethod
    def read(cls, path: Path, unknown: str | None = UNKNOWN) -> "JsonTokenizer":
        try:
            return cls(tokenizers.Tokenizer.from_file(str(path)), unknown)
        except Exception as error:  # the library raises nothing narrower
            library = f"tokenizers {tokenizers.__version__}"  # 0.x cannot read what 1.x saves
            raise ModelError(f"Cannot read {path} with {library}: {error}") from error

    def vocabulary(self) -> Mapping[str, int]:
        vocabulary: dict[str, int] = self._inner.get_vocab()
        return vocabulary

    def spelling(self, token: int, target: bool) -> str:
        return self._inner.id_to_token(token) or f"<{token}>"

    def opening(self, spelling: str) -> tuple[int, ...]:
        return (self._added[spelling],) if spelling in self._added else super().opening(spelling)

    def split(self, text: str, target: bool = False) -> Iterable[Piece]:
        if self._offsets:
            ids = self._split_tokens(text)
            spellings = [
                None if token == self.unknown_token else self._inner.id_to_token(token)
                for token in ids
            ]
            spans = self._offsets.find(text, spellings)
        else:
            encoding = self._encoding(text)
            ids, spellings, spans = encoding.ids, encoding.tokens, encoding.offsets
        for token, spelling, (start, end) in zip(ids, spellings, spans, strict=True):
            # 0.x gives a lone space the span of the character after it.
            yield Piece(token, start, start if spelling == SPACE else end)

    def _split_tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._encoding(text).ids
        return tokens

    def _encoding(self, text: str) -> Any:
        if self._offsets:
            return self._inner.encode(text, add_special_tokens=False, encode_special_tokens=True)
        self._inner.encode_special_tokens = True  # as text; pickling forgets this
        return self._inner.encode(text, add_special_tokens=False)

    def _token(self, piece: str, target: bool) -> int | None:
        token: int | None = self._inner.token_to_id(piece)
        return token

    def _join(self, tokens: list[int]) -> str:
        text: str = self._inner.decode(tokens)
        return text


class Side:
    """A SentencePiece model, and the ids that a checkpoint gives its pieces."""

    def __init__(self, path: Path, ids: Mapping[str, int] | None = None) -> None:
        try:
            self.model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
            self.pieces: list[str] = self.model.id_to_piece(list(range(len(self.model))))
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"Cannot read {path}: it is no SentencePiece model.") from error
        if not self.pieces:
            raise ModelError(f"Cannot read {path}: it is empty.")
        self.ids = ids or {piece: token for token, piece in enumerate(self.pieces)}


class SentencePieceTokenizer(PlainTokenizer):
    def __init__(self, source: Side, target: Side | None = None) -> None:
        self._source, self._target = source, target or source
        self._spellings = {token: piece for piece, token in self._target.ids.items()}
        if UNKNOWN not in self._source.ids or UNKNOWN not in self._target.ids:
            raise ValueError(f"its vocabulary lacks {UNKNOWN}.")
        super().__init__(["<s>", "</s>", "<pad>"], UNKNOWN)

    def vocabulary(self) -> Mapping[str, int]:
        return self._source.ids

    def spelling(self, token: int, target: bool) -> str:
        return (self._spellings if target else self._source_spellings).get(token, f"<{token}>")

    @cached_property
    def _source_spellings(self) -> dict[int, str]:
        return {token: piece for piece, token in self._source.ids.items()}

    def split(self, text: str, target: bool = False) -> Iterable[Piece]:
        side = self._target if target else self._source
        found = side.model.encode(text, return_type="offset_mapping")
        for piece, (start, end) in zip(found["pieces"], found["offsets"], strict=True):
            token = side.ids.get(piece)
            yield Piece(side.ids[UNKNOWN] if token is None else token, start, end)

    def _split_tokens(self, text: str) -> list[int]:
        ids, unknown = self._source.ids, self._source.ids[UNKNOWN]
        return [ids.get(each, unknown) for each in self._source.model.encode(text, return_type=str)]

    def _token(self, piece: str, target: bool) -> int | None:
        ids = (self._target if target else self._source).ids
        if len(piece) == 1 and piece.isascii() and piece not in ids:
            return ids.get(f"<0x{ord(piece):02X}>")  # with byte fallback
        return ids.get(piece)

    def _join(self, tokens: list[int]) -> str:
        pieces = [self._spellings[token] for token in tokens if token in self._spellings]
        # A joint vocabulary has pieces that the target's model lacks. It passes them through.
        text: str = self._target.model.decode_pieces(pieces) if pieces else ""
        return text.replace(SPACE, " ")


def _trimmed(token: int, start: int, end: int, text: str) -> Piece:
    covered = text[start:end].lstrip()
    start = end - len(covered)
    return Piece(token, start, start + len(covered.rstrip()))


def _shared_length(part: str, whole: str) -> int:
    """Less than all of `part` when it ends in half a character, or in a space that is dropped."""
    while not whole.startswith(part):
        part = part[:-1]
    return len(part)
