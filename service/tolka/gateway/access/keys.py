"""Finds the account that a request's key identifies."""

import hmac
from dataclasses import dataclass

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.settings import Settings
from tolka.store.keys import ANYONE, KEYS, PREFIX, digest
from tolka.store.memory_transfers import Transfer
from tolka.store.stores import Stores


@dataclass(frozen=True, slots=True)
class Account:
    id: str  # of its key, and the owner of what it stores
    # In logs: the id, or a key's position in the settings. The id of such a key is its hash, with
    # which a reader of the log could try guesses.
    label: str | int | None


ANONYMOUS = Account(ANYONE, None)


class Keys:
    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._are_needed = settings.needs_keys
        self._admin_digest = settings.admin_key and digest(settings.admin_key)
        self._store = stores.keys
        self._transfers = stores.memories.transfers

    def account(self, secret: str | None) -> Account:
        if not self._are_needed:
            return ANONYMOUS
        if not secret:
            raise _missing("an API key")
        given = digest(secret)  # the time that a lookup takes can tell only about hashes
        found = self._store.find(given)
        if found is None or (key := self._store.get(found.key_id)) is None:
            if self._may_be_stored(secret):
                self._check_was_read()
            raise _invalid("The API key is not one of this service's.")
        if key.digest not in (None, given):
            raise _invalid("The API key has been replaced by a new one.")
        if (status := key.status) != "active":
            raise _invalid(f"The API key is {status}.")
        return Account(key.id, found.number or key.id)

    async def account_of_link(self, owner: str) -> Account:
        """A link stands for the key that it was given to, while that key works."""
        if self._admin_digest and self._store.get(owner) is None:
            await self._store.sync()
            self._check_was_read()
        status = key.status if (key := self._store.get(owner)) else "not one of this service's"
        if self._are_needed and status != "active":
            raise _invalid(f"The API key of this link is {status}.")
        return Account(owner, None)

    async def linked_transfer(self, id: str, operation: str) -> tuple[Account, Transfer]:
        """For the link to the file of a memory's import or export."""
        transfer = await self._transfers.get(id)
        if transfer is None or transfer.operation != operation:
            raise _invalid("This link is wrong, or has expired.")
        return await self.account_of_link(transfer.owner), transfer

    async def look_for(self, secret: str | None) -> None:
        """Ask the store for an unknown key, which another gateway may have made just now."""
        if secret and self._may_be_stored(secret) and self._store.find(digest(secret)) is None:
            await self._store.sync()

    def is_admin(self, secret: str | None) -> bool:
        admin = self._admin_digest
        return bool(secret and admin and hmac.compare_digest(digest(secret), admin))

    def check_admin(self, secret: str | None) -> None:
        if not secret:
            raise _missing("the admin key")
        if not self.is_admin(secret):
            raise _invalid("This needs the admin key, which is the service's TOLKA_ADMIN_KEY.")

    def _check_was_read(self) -> None:
        if not self._store.was_read:
            raise KEYS.unavailable("this gateway has not reached the store since it started")

    def _may_be_stored(self, secret: str) -> bool:
        return bool(self._admin_digest) and secret.startswith(PREFIX)


def header_key(request: Request, *other_schemes: str) -> str | None:
    """The key in `Authorization: Bearer <key>`, or after one of the other schemes."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() not in map(str.lower, ("Bearer", *other_schemes)):
        return None
    return key.encode("latin-1").strip().decode(errors="replace")  # Starlette reads Latin-1


def _missing(what: str) -> TolkaError:
    message = f"This service needs {what}. Send `Authorization: Bearer KEY`."
    return TolkaError(message, "missing_key", 401)


def _invalid(message: str) -> TolkaError:
    return TolkaError(message, "invalid_key", 401)
