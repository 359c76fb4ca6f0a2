import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from tolka.errors import TolkaError
from tolka.memory.memory import Memory
from tolka.results import Correction
from tolka.text.glossary import Glossary
from tolka_model.engine.checks import MAX_BEAMS, MAX_LENGTH_PENALTY

Format = Literal["text", "html", "xml", "markdown"]
Formality = Literal["default", "more", "less", "prefer_more", "prefer_less"]

MAX_CONTEXT = 4000  # characters; it is sent with each sentence
MAX_CORRECTIONS = 50_000
MAX_CORRECTION = 5000  # characters
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # in XML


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
    context: str = ""  # helps the model, and is not translated
    formality: Formality = "default"
    alignment: bool = False
    cache: bool = True
    raw: bool = False
    model: str | None = None
    prefer_models: tuple[str, ...] = ()  # these rank first for their pairs
    sentences: bool = False
    memory: Memory | None = None
    skip_lines: str = ""  # digests, between spaces, of lines that `--update` has a translation of
    bilingual: bool = False  # a PDF gets each source page beside its translation
    corrections: tuple[Correction, ...] = ()
    # Only the gateway sets these.
    stored_glossaries: tuple[Glossary, ...] = ()  # below `glossary`; the first one counts most
    cache_scope: str = ""  # requests share cached sentences only within a scope
    background: bool = False  # a job: its segments get only the engines' spare capacity
    # Only the DeepL dialect sets these.
    ignore_tags: frozenset[str] = frozenset()  # elements whose content is kept as it is
    splitting_tags: frozenset[str] = frozenset()  # elements that end a sentence
    non_splitting_tags: frozenset[str] = frozenset()  # and elements that never do
    split: Literal["lines_and_sentences", "sentences", "none"] = "lines_and_sentences"

    def check(self) -> None:
        if self.memory is not None:
            self.memory.check_languages(self.source_lang, self.target_lang)
        if self.beam_size is not None and not 1 <= self.beam_size <= MAX_BEAMS:
            fault = f"beam_size must be from 1 to {MAX_BEAMS}."
        elif not 0 <= self.alternatives < MAX_BEAMS:
            fault = f"alternatives must be from 0 to {MAX_BEAMS - 1}."
        elif not abs(self.length_penalty) <= MAX_LENGTH_PENALTY:
            fault = f"length_penalty must be from -{MAX_LENGTH_PENALTY} to {MAX_LENGTH_PENALTY}."
        elif len(self.context) > MAX_CONTEXT:
            fault = f"context may have {MAX_CONTEXT} characters at most."
        elif len(self.corrections) > MAX_CORRECTIONS:
            fault = f"There may be {MAX_CORRECTIONS:,} corrections at most."
        elif any(len(each.text) > MAX_CORRECTION for each in self.corrections):
            fault = f"A correction may have {MAX_CORRECTION:,} characters at most."
        elif any(_NOT_TEXT.search(each.text) for each in self.corrections):
            fault = "A correction has a control character in it."
        elif self.raw and (self.format != "text" or self.glossary or self.stored_glossaries):
            fault = (
                "raw sends the text to the model untouched, "
                "so it cannot have a format or a glossary."
            )
        elif self.raw and self.memory is not None:
            fault = "raw sends the text to the model untouched, so it cannot have a memory."
        else:
            return
        raise TolkaError(fault, "invalid_request")

    def check_for_file(self) -> None:
        if self.alignment or self.alternatives:
            raise TolkaError("A file has no room for alignment or alternatives.", "invalid_request")
