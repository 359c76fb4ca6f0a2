"""The fields of the native API's requests."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

from tolka.errors import TolkaError, describe_faults
from tolka.pipeline.options import MAX_CONTEXT, Formality, Format, Options
from tolka.results import Correction
from tolka_model.engine.checks import MAX_BEAMS, MAX_LENGTH_PENALTY

_MAX_FAULTS_REPORTED = 5


# Checked by hand for one plain message: pydantic would report each item and each side of a union.
def _texts(value: object) -> object:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("must be a string or an array of strings")
    return value


def _terms(value: object) -> object:
    if not isinstance(value, dict) or not all(isinstance(term, str) for term in value.values()):
        raise ValueError("must be an object that maps each source term to a target term")
    return value


Texts = Annotated[str | list[str], PlainValidator(_texts, json_schema_input_type=str | list[str])]
Terms = Annotated[dict[str, str], PlainValidator(_terms, json_schema_input_type=dict[str, str])]
_CORRECTIONS = TypeAdapter(Annotated[tuple[Correction, ...], Field(fail_fast=True)])
Corrections = Annotated[
    tuple[Correction, ...],
    PlainValidator(lambda value: _CORRECTIONS.validate_python(value)),
    WithJsonSchema({"type": "array", "items": TypeAdapter(Correction).json_schema()}),
]


class OptionFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target_lang: str = Field(
        min_length=1, max_length=64, description="A BCP 47 code.", examples=["de"]
    )
    source_lang: str = Field(
        default="auto", min_length=1, max_length=64, description="`auto` detects it for each text."
    )
    format: Format = Field(default="text", description="Markup is kept around the same words.")
    beam_size: int | None = Field(
        default=None, ge=1, le=MAX_BEAMS, description="More is better and slower."
    )
    length_penalty: float = Field(
        default=1.0,
        ge=-MAX_LENGTH_PENALTY,
        le=MAX_LENGTH_PENALTY,
        allow_inf_nan=False,
        description="A beam's score is its log-probability over its length to this power.",
    )
    alternatives: int = Field(
        default=0, ge=0, lt=MAX_BEAMS, description="Further translations, best first."
    )
    glossary: Terms | None = Field(default=None, description="Source term to target term.")
    glossary_id: str | None = Field(
        default=None, description="A glossary stored with POST /glossaries, or DeepL's routes."
    )
    memory_id: str | None = Field(
        default=None, max_length=100, description="A translation memory stored with POST /memories."
    )
    context: str = Field(
        default="", max_length=MAX_CONTEXT, description="Helps a chat model, and is not translated."
    )
    formality: Formality = Field(
        default="default", description="`more` and `less` need a chat model. `prefer_` does not."
    )
    alignment: bool = Field(default=False, description="Say where each target word came from.")
    sentences: bool = Field(
        default=False, description="List each sentence with its translation and its confidence."
    )
    stream: bool = Field(default=False, description="Answer with server-sent events.")
    cache: bool = Field(default=True, description="False neither reads nor writes the cache.")
    raw: bool = Field(default=False, description="Give each text to the model untouched.")
    model: str | None = Field(default=None, max_length=1000, description="A served model's name.")
    prefer_models: list[str] = Field(
        default=[], max_length=200, description="Names of models that rank first for their pairs."
    )
    skip_lines: str = Field(
        default="", description="For `tolka translate --update`: digests of lines to leave alone."
    )

    bilingual: bool = Field(
        default=False, description="For a PDF: each source page goes beside its translation."
    )
    corrections: Corrections = Field(
        default=(), description="Sentences that are written as given, in place of the model's."
    )

    def options(self) -> Options:
        """Without the stored glossary and the memory, which the route looks up."""
        values = {name: getattr(self, name) for name in _SAME_IN_OPTIONS}
        return Options(
            **values, glossary=self.glossary or {}, prefer_models=tuple(self.prefer_models)
        )


_SAME_IN_OPTIONS = OptionFields.model_fields.keys() - {
    "glossary",
    "glossary_id",
    "memory_id",
    "stream",
    "prefer_models",
}


class TranslateFields(OptionFields):
    text: Texts = Field(description="A string or an array of strings.")


class DetectFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(description="The text whose language is asked for.")


Fields = TypeVar("Fields", bound=BaseModel)


def validate(schema: type[Fields], values: Mapping[str, Any], *, strict: bool = True) -> Fields:
    """`strict=False` reads numbers and booleans from strings, as a form needs."""
    known = schema.model_fields
    if schema.model_config.get("extra") == "forbid" and not values.keys() <= known.keys():
        unknown = [f"`{name[:64]}`" for name in values if name not in known][:_MAX_FAULTS_REPORTED]
        message = f"Unknown field {', '.join(unknown)}. The fields are {', '.join(known)}."
        raise TolkaError(message, "unknown_field")
    try:
        return schema.model_validate(values, strict=strict)
    except ValidationError as error:
        raise TolkaError(describe_faults(error, _MAX_FAULTS_REPORTED), "invalid_request") from None
