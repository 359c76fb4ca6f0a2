from pydantic import BaseModel, Field


class ClusterSettings(BaseModel):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=1, le=65535, description="The port to listen on.")
