"""What a translation gives back, in process and over HTTP."""

from dataclasses import dataclass, field
from typing import Any, Literal

Span = tuple[int, int]  # half-open, in code points
ModelState = Literal["available", "downloading", "downloaded", "loaded", "failed"]
_MAY_BE_UNKNOWN = frozenset({"confidence", "licence", "bytes"})
Origin = Literal["model", "memory", "unchanged", "correction"]


@dataclass(frozen=True)
class TranslationWarning:
    code: str
    message: str
    where: str | None = None  # in a document: a key, `line 12` or `cue 3`


@dataclass(frozen=True)
class Link:
    """A target word, and a source word that the decoder attended to while writing it."""

    source: Span
    target: Span
    weight: float


@dataclass(frozen=True)
class NearMatch:
    """The entry of the memory that is most like a sentence. It is only a hint for a reviewer."""

    source: str
    text: str
    score: int  # 60 to 99: the percentage of characters that the two sources share


@dataclass(frozen=True)
class TranslatedSentence:
    """A sentence beside its translation, without the markup around its words."""

    source: str
    text: str
    confidence: float | None  # 0 to 100; None if it needed no translation
    origin: Origin
    warnings: tuple[TranslationWarning, ...] = ()
    where: str | None = None  # as for a warning
    near_match: NearMatch | None = None


@dataclass(frozen=True)
class Correction:
    """What to write for a sentence. `source` and `where` are as in its `TranslatedSentence`."""

    source: str
    text: str
    where: str | None = None  # None: anywhere
    occurrence: int | None = None  # from 1, among those with this source and place; None: all


@dataclass(frozen=True)
class Translation:
    text: str
    source_lang: str
    target_lang: str
    models: tuple[str, ...] = ()
    warnings: tuple[TranslationWarning, ...] = ()
    alternatives: tuple[str, ...] | None = None  # None unless asked for
    alignment: tuple[Link, ...] | None = None
    # That of the least sure sentence. It varies by processor, so `==` leaves it out.
    confidence: float | None = field(default=None, compare=False)
    sentences: tuple[TranslatedSentence, ...] | None = None


@dataclass(frozen=True)
class Usage:
    characters: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    escalated: int = 0  # sentences that were sent to the larger model


@dataclass(frozen=True)
class Reply:
    translations: tuple[Translation, ...]
    usage: Usage


@dataclass(frozen=True)
class TranslatedFile:
    content: bytes
    warnings: tuple[TranslationWarning, ...] = ()
    confidence: float | None = field(default=None, compare=False)  # as in a `Translation`
    sentences: tuple[TranslatedSentence, ...] | None = None
    models: tuple[str, ...] = field(default=(), compare=False)  # no part of the file


@dataclass(frozen=True)
class ModelInfo:
    name: str
    pairs: tuple[tuple[str, str], ...]  # source and target
    state: ModelState
    licence: str | None
    bytes: int | None  # roughly
    downloaded_bytes: int | None = None  # while it is downloading
    error: str | None = None
    warning: str | None = None  # a named model's failed self-test


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Detection:
    language: str
    confidence: float  # 0 to 100


def json_fields(
    result: Translation | TranslatedFile | TranslatedSentence | TranslationWarning | ModelInfo,
) -> dict[str, Any]:
    """A field that is None is left out, unless that means "not known"."""
    fields = {k: v for k, v in vars(result).items() if v is not None or k in _MAY_BE_UNKNOWN}
    for name in ("warnings", "sentences"):
        if fields.get(name):
            fields[name] = [json_fields(each) for each in fields[name]]
    if "near_match" in fields:
        fields["near_match"] = vars(fields["near_match"])
    return fields
