from pydantic import BaseModel, Field, field_validator

from tolka.settings.fields import CommaList

CATALOGUES = ("opus", "firefox")
_MOZILLA = "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data"


class ModelSettings(BaseModel):
    model: CommaList = Field(
        default=[],
        description="Hub names (`NAME@REVISION` too) or folders of the models to serve. "
        "`NAME@http://HOST:PORT/v1` is a chat model. `NAME=en:de` states a model's languages. "
        "With no model and no languages, every pair of the catalogues is served.",
    )
    languages: CommaList = Field(
        default=[],
        description="Serve every pair among these languages, with the catalogues' models for the "
        "pairs that the named models lack.",
    )
    catalogue: CommaList = Field(
        default=[],
        description="Where models come from, best first: `opus`, `firefox` or both. "
        "With no named model, or with `languages`, the default is `opus`.",
    )
    escalate_to: str | None = Field(
        default=None,
        description="A larger model, written as for `model`, that also gets the sentences with a "
        "warning or a low confidence.",
    )
    escalate_below: float = Field(
        default=85, ge=0, le=100, description="The confidence under which a sentence is escalated."
    )
    escalate_timeout: float = Field(
        default=30,
        gt=0,
        description="If the larger model answers no sentence in so many seconds, first answers "
        "stay, and it is not asked for as long again.",
    )
    chat_api_key: str | None = Field(
        default=None, repr=False, description="The key that is sent to chat models' servers."
    )
    chat_profile: str | None = Field(
        default=None,
        description="The prompts for chat models: `general`, `hy-mt`, `hy-mt3`, `index-translate` "
        "or a file. By default a model's name decides.",
    )
    chat_concurrency: int = Field(
        default=64, ge=1, description="Calls that each gateway makes to a chat model at once."
    )
    chat_timeout: float = Field(
        default=300, gt=0, description="Seconds that a chat model's server has for one call."
    )
    firefox_registry: str = Field(
        default=f"{_MOZILLA}/db/models.json",
        description="The address of the `firefox` catalogue's `models.json`: Mozilla's, or a "
        "mirror's.",
    )
    self_test: bool = Field(
        default=True, description="Test each model on a few sentences before it serves a pair."
    )
    max_model_mb: int = Field(
        default=2000, ge=1, description="The largest download of a catalogue's model."
    )
    model_cache_mb: int = Field(
        default=30_000,
        ge=1,
        description="What the catalogues' models may take on the disk, with their packed weights.",
    )

    @field_validator("chat_api_key")
    @classmethod
    def _fits_a_header(cls, key: str | None) -> str | None:
        if key and not key.strip().isprintable():
            raise ValueError("expected one line, with no control character")
        return key

    @field_validator("catalogue")
    @classmethod
    def _are_catalogues(cls, names: list[str]) -> list[str]:
        names = [name.lower() for name in names]
        if not set(names) <= set(CATALOGUES):
            raise ValueError(f"expected some of {', '.join(CATALOGUES)}")
        return list(dict.fromkeys(names))
