"""Imports and exports of translation memories, for a protocol that takes several requests for one.

Each is a short-lived record in the memories' table, so any gateway can take the next request. Its
owner there has a prefix, which keeps it apart from the memories. It holds no file.
"""

import secrets
import time
from dataclasses import dataclass, replace
from typing import Literal

from tolka.errors import TolkaError
from tolka.store.records import Kind, Record, Records

LIFETIME_SECONDS = 3600
MAX_TRANSFERS = 1000  # for each owner
_PREFIX = "transfer-"


@dataclass(frozen=True)
class Transfer:
    owner: str
    operation: Literal["import", "export"]
    status: Literal["awaiting_input", "processing", "completed", "failed"]
    name: str = ""
    size: int = 0  # bytes that may be uploaded
    memory_id: str | None = None
    skipped: int | None = None
    error: str | None = None
    deadline: float = 0  # of its processing; like `expires`, in seconds since 1970
    expires: float = 0
    id: str = ""  # a secret, since its file's link has no key
    revision: int = 0


class TransferStore:
    def __init__(self, kind: Kind, records: Records) -> None:
        self._kind = kind
        self._records = records

    async def create(self, transfer: Transfer) -> Transfer:
        if len(await self._records.select(_PREFIX + transfer.owner)) >= MAX_TRANSFERS:
            message = f"A key may start {MAX_TRANSFERS:,} imports and exports in an hour."
            raise TolkaError(message, "too_many_jobs", 413)
        await self._records.table.check_safe(durable=False)
        new = replace(transfer, id=secrets.token_hex(24), expires=time.time() + LIFETIME_SECONDS)
        return await self.write(new) or new

    async def get(self, id: str) -> Transfer | None:
        record = await self._records.table.get(id)
        if record is None or record.has_expired or not record.owner.startswith(_PREFIX):
            return None
        transfer = Transfer(**self._kind.unpack(record.head))
        if transfer.status == "processing" and transfer.deadline < time.time():
            return replace(transfer, status="failed", error="The import was cut off. Start again.")
        return transfer

    async def write(self, transfer: Transfer) -> Transfer | None:
        """None if another write came first."""
        new = replace(transfer, revision=transfer.revision + 1)
        head = self._kind.pack(vars(new))
        record = Record(new.id, _PREFIX + new.owner, head, transfer.revision, new.expires)
        return new if await self._records.write(record) else None
