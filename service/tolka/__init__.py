"""Tolka, a self-hosted translation service. The names below are its whole Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tolka.errors import TolkaError
from tolka.results import (
    Detection,
    Language,
    Link,
    NearMatch,
    TranslatedFile,
    TranslatedSentence,
    Translation,
    TranslationWarning,
)

if TYPE_CHECKING:
    from tolka.client import Client
    from tolka.memory.memory import Memory
    from tolka.translator import Translator

__all__ = [
    "Client",
    "Detection",
    "Language",
    "Link",
    "Memory",
    "NearMatch",
    "TolkaError",
    "TranslatedFile",
    "TranslatedSentence",
    "Translation",
    "TranslationWarning",
    "Translator",
]

# Imported when first used: a client needs no torch.
_LAZY = {
    "Client": "tolka.client",
    "Memory": "tolka.memory.memory",
    "Translator": "tolka.translator",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tolka' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
