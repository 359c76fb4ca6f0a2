"""Tolka, a self-hosted translation service. The names below are its whole Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tolka.errors import TolkaError
from tolka.results import (
    Detection,
    Language,
    Link,
    TranslatedFile,
    TranslatedSentence,
    Translation,
    TranslationWarning,
)

if TYPE_CHECKING:
    from tolka.client import Client
    from tolka.translator import Translator

__all__ = [
    "Client",
    "Detection",
    "Language",
    "Link",
    "TolkaError",
    "TranslatedFile",
    "TranslatedSentence",
    "Translation",
    "TranslationWarning",
    "Translator",
]

_LAZY = {"Client": "tolka.client", "Translator": "tolka.translator"}  # a client needs no torch


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tolka' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
