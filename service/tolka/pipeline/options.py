from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from tolka.text.glossary import Glossary

Format = Literal["text", "html", "xml", "markdown"]


@dataclass(frozen=True)
class Options:
    """How to translate. Language codes are as the user wrote them."""

    __pydantic_config__: ClassVar = {"arbitrary_types_allowed": True}

    target_lang: str
    source_lang: str = "auto"
    format: Format = "text"
    beam_size: int | None = None  # None: the server's
    length_penalty: float = 1.0
    alternatives: int = 0
    glossary: Mapping[str, str] = field(default_factory=dict)
    alignment: bool = False
    cache: bool = True
    raw: bool = False
    model: str | None = None
    # Only the gateway sets these.
    stored_glossaries: tuple[Glossary, ...] = ()  # below `glossary`; the first one counts most
    cache_scope: str = ""  # requests share cached sentences only within a scope
    # Only the DeepL dialect sets these.
    ignore_tags: frozenset[str] = frozenset()  # elements whose content is kept as it is
    splitting_tags: frozenset[str] = frozenset()  # elements that end a sentence
    non_splitting_tags: frozenset[str] = frozenset()  # and elements that never do
    split: Literal["lines_and_sentences", "sentences", "none"] = "lines_and_sentences"
