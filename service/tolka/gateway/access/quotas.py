"""Each account's limits for a minute."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account
from tolka.settings import Settings
from tolka.store.counters import Counters
from tolka.store.keys import KeyStore

_WINDOW_SECONDS = 60  # from the first request in it


class Quotas:
    def __init__(self, settings: Settings, counters: Counters, keys: KeyStore) -> None:
        self._counters = counters
        self._settings = settings
        self._keys = keys

    async def spend(self, account: Account, characters: int = 0) -> None:
        """Count one request against this minute's limits. A refused request is not counted."""
        spent: dict[str, int] = {}
        limits = self._limits(account)
        for unit, amount in (("characters", characters), ("requests", 1)):
            if (limit := limits[unit]) is None:
                continue
            allowed = f"This key may send {limit:,} {unit} a minute."
            if amount > limit:  # a retry could never pass, so this is no 429
                message = f"{allowed} The request alone has {amount:,}: split it."
                raise TolkaError(message, "too_many_characters", 413)
            counter = f"{unit}:{account.id}"
            count = await self._counters.add(counter, amount, _WINDOW_SECONDS)
            spent[counter] = amount
            if count.total > limit:
                for name, refund in spent.items():
                    await self._counters.add(name, -refund, _WINDOW_SECONDS)
                message = f"{allowed} Wait for the seconds in Retry-After."
                raise TolkaError(message, "rate_limited", 429, count.seconds_left)

    @asynccontextmanager
    async def spend_unless_refused(self, account: Account, characters: int) -> AsyncIterator[None]:
        """Like `spend`, but the count is taken back if the block raises a `TolkaError`."""
        limits = self._limits(account)
        await self.spend(account, characters)
        try:
            yield
        except TolkaError:
            for unit, amount in (("characters", characters), ("requests", 1)):
                if limits[unit] is not None:
                    await self._counters.add(f"{unit}:{account.id}", -amount, _WINDOW_SECONDS)
            raise

    def _limits(self, account: Account) -> dict[str, int | None]:
        key, service = self._keys.get(account.id), self._settings
        own = key or service
        return {
            "requests": own.requests_per_minute or service.requests_per_minute,
            "characters": own.characters_per_minute or service.characters_per_minute,
        }
