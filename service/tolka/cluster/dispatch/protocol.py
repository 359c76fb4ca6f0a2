"""What passes between a gateway and an encoder or a decoder."""

from collections.abc import AsyncGenerator, Mapping
from typing import Any, Literal, Protocol

from tolka_model.engine.messages import Encoded, Job, Update

StageName = Literal["encoder", "decoder"]
Item = Job | Encoded
Output = Encoded | Update


def job_id(message: Item | Output) -> str:
    return message.job.id if isinstance(message, Encoded) else message.id


class Connection(Protocol):
    """Calls the methods of one replica. A call that fails may raise any exception."""

    name: str
    metadata: Mapping[str, Any]

    async def call(self, method: str, *args: Any) -> None: ...

    def stream(self, method: str, *args: Any, large: bool) -> AsyncGenerator[Any, None]: ...
