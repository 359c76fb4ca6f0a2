"""What a translation gives back, in process and over HTTP."""

from dataclasses import dataclass
from typing import Literal

Span = tuple[int, int]  # half-open, in code points


@dataclass(frozen=True)
class TranslationWarning:
    code: str
    message: str


@dataclass(frozen=True)
class Link:
    """A target word, and a source word that the decoder attended to while writing it."""

    source: Span
    target: Span
    weight: float


@dataclass(frozen=True)
class TranslatedSentence:
    source: str
    text: str
    confidence: float | None  # 0 to 100; None if it needed no translation
    origin: Literal["model", "unchanged"]
    warnings: tuple[TranslationWarning, ...] = ()


@dataclass(frozen=True)
class Translation:
    text: str
    source_lang: str
    target_lang: str
    models: tuple[str, ...] = ()
    warnings: tuple[TranslationWarning, ...] = ()
    alternatives: tuple[str, ...] | None = None  # None unless asked for
    alignment: tuple[Link, ...] | None = None
    confidence: float | None = None  # that of the least sure sentence
    sentences: tuple[TranslatedSentence, ...] | None = None


@dataclass(frozen=True)
class Usage:
    characters: int = 0
    source_tokens: int = 0
    target_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    translations: tuple[Translation, ...]
    usage: Usage


@dataclass(frozen=True)
class TranslatedFile:
    content: bytes
    warnings: tuple[TranslationWarning, ...] = ()
    confidence: float | None = None  # that of the least sure sentence
    sentences: tuple[TranslatedSentence, ...] | None = None


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Detection:
    language: str
    confidence: float  # 0 to 100
