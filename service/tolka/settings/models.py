from pydantic import BaseModel, Field

from tolka.settings.fields import CommaList


class ModelSettings(BaseModel):
    model: CommaList = Field(
        default=[],
        description="Hub names (`NAME@REVISION` too) or folders of the models to serve. "
        "`NAME=en:de` states a model's languages. With no model and no languages, "
        "`google-t5/t5-small` is served.",
    )
    languages: CommaList = Field(
        default=[],
        description="Serve every pair among these languages, with OPUS-MT models for the pairs "
        "that the named models lack.",
    )
