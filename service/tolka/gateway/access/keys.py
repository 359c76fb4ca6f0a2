"""API keys, and the account that each identifies."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.settings.gateway import key_history


@dataclass(frozen=True, slots=True)
class Account:
    id: str  # used in stores: a hash of its first key, the same in every gateway
    number: int | None  # used in logs: the key's position in the settings, from 1


ANONYMOUS = Account("anyone", None)  # every caller of a service without keys


class Keys:
    def __init__(self, keys: Sequence[str], replaced: Sequence[str] = ()) -> None:
        self._accounts = [
            (_digest(key), Account(_account_id(key_history(key, replaced)[-1]), number))
            for number, key in enumerate(keys, start=1)
        ]

    def account(self, key: str | None) -> Account:
        if not self._accounts:
            return ANONYMOUS
        if not key:
            message = "This service needs an API key. Send `Authorization: Bearer KEY`."
            raise TolkaError(message, "missing_key", 401)
        # Compare hashes, and with every key, so that the time taken reveals nothing about them.
        given = _digest(key)
        found = [
            account for digest, account in self._accounts if hmac.compare_digest(digest, given)
        ]
        if not found:
            raise TolkaError("The API key is not one of this service's.", "invalid_key", 401)
        return found[0]


def owner_aliases(keys: Sequence[str], replaced: Sequence[str]) -> dict[str, list[str]]:
    """For each account's id, the other owner ids whose records it also owns.

    A key may have stored under an id of its own before its `OLD:NEW` entry was added.
    """
    aliases: dict[str, set[str]] = {}
    for key in keys:
        history = key_history(key, replaced)
        owners = aliases.setdefault(_account_id(history[-1]), set())
        owners.update(map(_account_id, history))
        if any(f":{each}" in replaced for each in history):
            owners.add(ANONYMOUS.id)
    return {account: sorted(owners - {account}) for account, owners in aliases.items()}


def is_admin_key(key: str | None, admin_key: str | None) -> bool:
    return bool(key and admin_key and hmac.compare_digest(_digest(key), _digest(admin_key)))


def header_key(request: Request, *other_schemes: str) -> str | None:
    """The key in `Authorization: Bearer <key>`, or after one of the other schemes."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() not in map(str.lower, ("Bearer", *other_schemes)):
        return None
    return key.encode("latin-1").strip().decode(errors="replace")  # Starlette reads Latin-1


def _account_id(key: str) -> str:
    return _digest(key).hex()[:32]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()
