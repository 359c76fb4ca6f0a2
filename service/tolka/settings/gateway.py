from pydantic import BaseModel


class GatewaySettings(BaseModel):
    pass
