from pydantic import BaseModel, Field

from tolka.settings.fields import CommaList


class ModelSettings(BaseModel):
    model: CommaList = Field(default=[], description="Hub names or folders of the models to serve.")
    languages: CommaList = Field(default=[], description="Serve every pair among these languages.")
