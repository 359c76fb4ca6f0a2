import re
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field

DEPLOYMENTS = ("Gateway", "Encoder", "Decoder")


class Replicas(NamedTuple):
    """Bounds for autoscaling. Equal bounds are a fixed count."""

    least: int
    most: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(r"([0-9]{1,6})(?::([0-9]{1,6}))?", text.strip()):
            least, most = int(match[1]), int(match[2] or match[1])
            if 1 <= least <= most:
                return cls(least, most)
        raise ValueError("give a count of at least 1, or rising bounds such as 1:4")

    def __str__(self) -> str:
        return str(self.least) if self.least == self.most else f"{self.least}:{self.most}"


Count = Annotated[str, BeforeValidator(lambda value: str(Replicas.parse(str(value))))]


class ClusterSettings(BaseModel):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=1, le=65535, description="The port to listen on.")
    address: str | None = Field(
        default=None,
        description="An existing Ray cluster: `auto`, `HOST:6379`, or its dashboard's URL. "
        "Without one, `tolka serve` starts its own.",
    )
    gateways: Count | None = Field(
        default=None, description="Gateway replicas. The default fits the machine."
    )
    encoders: Count | None = Field(
        default=None,
        description="Encoder replicas: a count, or bounds for autoscaling such as `1:4`. "
        "The default fits the machine.",
    )
    decoders: Count | None = Field(default=None, description="Decoder replicas, as `encoders`.")
    encoder_gpus: float | None = Field(
        default=None, gt=0, le=1, description="The share of a GPU that each encoder reserves."
    )
    decoder_gpus: float | None = Field(
        default=None, gt=0, le=1, description="The share of a GPU that each decoder reserves."
    )

    @property
    def url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
