"""API keys: those of the settings, and a journal in which each entry is a key after a change.

Only a key's SHA-256 is stored. A made key has 192 random bits, so a slow hash would add nothing.
"""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from tolka.errors import TolkaError
from tolka.settings.gateway import GatewaySettings, key_history
from tolka.store.journal import ENTRIES, Entry, Journal, Sync
from tolka.store.records import Kind, Records

KEYS = Kind(
    name="keys",
    singular="key",
    version=1,
    parts=(ENTRIES,),
    unavailable_code="keys_unavailable",
    unsafe_code="keys_unsafe",
    too_new_code="key_too_new",
)
ANYONE = "anyone"  # the owner on a service without keys
PREFIX = "tk_"  # of a made key, so that a scanner for leaked secrets can find one

Status = Literal["active", "expired", "revoked"]


@dataclass(frozen=True)
class Key:
    """Times are in seconds since 1970. A limit of None leaves the service's own, if it has one."""

    id: str  # the owner of what the key stores and uses
    name: str
    digest: str | None = None  # None while its secret is in the settings
    created: float | None = None
    expires: float | None = None
    revoked: float | None = None
    characters_per_month: int | None = None
    characters_per_minute: int | None = None
    requests_per_minute: int | None = None

    @property
    def status(self) -> Status:
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= time.time() else "active"


class Secret(NamedTuple):
    key_id: str
    number: int | None = None  # its position in the settings, from 1


class _Keys:
    def __init__(self, settings: GatewaySettings) -> None:
        self.by_id: dict[str, Key] = {}
        self.by_digest: dict[str, Secret] = {}  # rotated ones too, to say so
        for number, secret in enumerate(settings.api_keys, start=1):
            id = _id_in_settings(key_history(secret, settings.replaced_keys)[-1])
            self.by_id.setdefault(id, Key(id, f"TOLKA_API_KEYS {number}"))
            self.by_digest.setdefault(digest(secret), Secret(id, number))

    def apply(self, entry: Entry) -> None:
        key = self.by_id[entry["id"]] = Key(**entry)
        if key.digest:
            self.by_digest[key.digest] = Secret(key.id)


class KeyStore:
    """Lookups are in memory, and as fresh as the last `sync`. A change holds here at once."""

    def __init__(self, records: Records, settings: GatewaySettings) -> None:
        self.sync = Sync(self._catch_up, "keys_not_read")
        self.was_read = False
        self._records = records
        self._journal = Journal(records, KEYS, "keys", lambda: _Keys(settings))

    def get(self, id: str) -> Key | None:
        return self._journal.state.by_id.get(id)

    def find(self, digest: str) -> Secret | None:
        return self._journal.state.by_digest.get(digest)

    async def all(self) -> list[Key]:
        """Oldest first, and revoked ones too, since usage is listed by their names."""
        await self._catch_up()
        return list(self._journal.state.by_id.values())

    async def create(self, **fields: Any) -> tuple[Key, str]:
        await self._records.table.check_safe(durable=True)
        secret = _new_secret()
        id = f"key_{secrets.token_hex(8)}"
        key = Key(id, digest=digest(secret), created=time.time(), **fields)
        await self._journal.append(lambda _: [vars(key)])
        return key, secret

    async def change(self, id: str, **fields: Any) -> Key:
        def changed(keys: _Keys) -> list[Entry]:
            if (key := keys.by_id.get(id)) is None:
                raise TolkaError(f"There is no key with the id {id!r:.70}.", "unknown_key", 404)
            if key.revoked is None:
                return [vars(replace(key, **fields))]
            if "revoked" in fields:
                return []
            raise TolkaError("The key is revoked, which is final.", "key_revoked", 409)

        await self._records.table.check_safe(durable="revoked" not in fields)  # that cannot wait
        await self._journal.append(changed)
        return self._journal.state.by_id[id]

    async def rotate(self, id: str) -> tuple[Key, str]:
        secret = _new_secret()
        return await self.change(id, digest=digest(secret)), secret

    async def revoke(self, id: str) -> None:
        await self.change(id, revoked=time.time())

    async def _catch_up(self) -> None:
        await self._journal.catch_up()
        self.was_read = True


def owner_aliases(keys: Sequence[str], replaced: Sequence[str]) -> dict[str, list[str]]:
    """For each key's id, the other owner ids whose records it also owns.

    A key may have stored under an id of its own before its `OLD:NEW` entry was added.
    """
    aliases: dict[str, set[str]] = {}
    for key in keys:
        history = key_history(key, replaced)
        owners = aliases.setdefault(_id_in_settings(history[-1]), set())
        owners.update(map(_id_in_settings, history))
        if any(f":{each}" in replaced for each in history):
            owners.add(ANYONE)
    return {account: sorted(owners - {account}) for account, owners in aliases.items()}


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


def _id_in_settings(secret: str) -> str:
    """The same in every gateway, with nothing stored."""
    return digest(secret)[:32]


def _new_secret() -> str:
    return PREFIX + secrets.token_hex(24)
