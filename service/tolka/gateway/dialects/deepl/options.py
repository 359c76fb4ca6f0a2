"""The options that DeepL's texts and documents have in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from tolka.errors import TolkaError
from tolka.pipeline.options import Formality

_MAX_GLOSSARIES = 5


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    items = as_list(value)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return [name.strip() for item in items for name in item.split(",") if name.strip()]


Names = Annotated[list[str], BeforeValidator(_split_at_commas)]


class DeepLOptions(BaseModel):
    target_lang: str = Field(max_length=64, examples=["DE"])
    source_lang: str | None = Field(default=None, max_length=64)
    glossary_id: str | None = None
    glossary_ids: Names = Field(default=[], max_length=_MAX_GLOSSARIES)
    formality: Formality = Field(
        default="default", description="`more` and `less` need a chat model."
    )
    style_id: str | None = Field(default=None, description="Refused.")
    custom_instructions: Names = Field(default=[], description="Refused.")
    translation_memory_id: str | None = Field(default=None, max_length=100)
    translation_memory_threshold: int | None = Field(
        default=75, ge=0, le=100, description="Has no effect: a near match is never used."
    )

    def refuse_unsupported_options(self) -> None:
        for name in ("style_id", "custom_instructions"):
            if getattr(self, name):
                raise TolkaError(f"'{name}' is not supported by Tolka.", "unsupported_option")

    def glossaries(self) -> list[str]:
        if self.glossary_id and self.glossary_ids:
            raise TolkaError("Give 'glossary_id' or 'glossary_ids', not both.", "invalid_request")
        ids = [self.glossary_id] if self.glossary_id else self.glossary_ids
        if ids and not self.source_lang:
            raise TolkaError("A glossary needs 'source_lang'.", "invalid_request")
        return ids
