"""Adds each request to its key's usage, and keeps that within the key's monthly quota."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tolka.errors import QUOTA_EXCEEDED, TolkaError
from tolka.metrics import TOKENS
from tolka.results import Usage
from tolka.store.keys import KeyStore
from tolka.store.usage import UsageStore, this_month

# Gateways learn of each other's usage a second or two late. So each may use only this part of
# what is left of a quota before it goes to the store.
_UNSAVED_PART = 1 / 16


class Metering:
    def __init__(self, keys: KeyStore, usage: UsageStore) -> None:
        self.usage = usage
        self.reserved: Counter[str] = Counter()  # by owner: characters being translated here
        self._keys = keys

    def quota(self, owner: str) -> int | None:
        key = self._keys.get(owner)
        return None if key is None else key.characters_per_month

    def left(self, owner: str) -> int | None:
        if (quota := self.quota(owner)) is None:
            return None
        return max(quota - self.usage.characters(owner, this_month()) - self.reserved[owner], 0)

    def check(self, owner: str, characters: int) -> None:
        if (key := self._keys.get(owner)) and key.revoked is not None:  # while its job waited
            raise TolkaError("The API key is revoked.", "invalid_key", 401)
        if (left := self.left(owner)) is not None and characters > left:
            message = (
                f"This key's quota is {self.quota(owner):,} characters a month. It has {left:,} "
                "left, which is too few for this request. A month begins on the first, in UTC."
            )
            raise TolkaError(message, QUOTA_EXCEEDED, 429)

    @contextmanager
    def meter(self, owner: str, at_least: int) -> Iterator["Meter"]:
        """For a request that will take at least so many characters."""
        self.check(owner, at_least)
        meter = Meter(self, owner)
        try:
            yield meter
        finally:
            meter.release()

    async def sync_near_the_end(self, owner: str, characters: int = 0) -> None:
        if (left := self.left(owner)) is not None:
            unsaved = self.usage.unsaved(owner, this_month()) + characters
            if characters <= left and unsaved > left * _UNSAVED_PART:
                await self.usage.sync()


class Meter:
    """For one request or job: `reserve`, and `commit` if it is answered. Always `release`."""

    def __init__(self, metering: Metering, owner: str) -> None:
        self._metering = metering
        self._owner = owner
        self._by_pair: Mapping[tuple[str, str], int] = {}
        self.streamed = 0  # characters sent so far, which count even if the stream ends early

    async def reserve(self, by_pair: Mapping[tuple[str, str], int]) -> None:
        characters = sum(by_pair.values())
        await self._metering.sync_near_the_end(self._owner, characters)
        self._metering.check(self._owner, characters)
        self._metering.reserved[self._owner] += characters
        self._by_pair = by_pair

    async def commit(self, usage: Usage) -> None:
        TOKENS.labels("source").inc(usage.source_tokens)
        TOKENS.labels("target").inc(usage.target_tokens)
        self._count(usage.characters, requests=1)
        await self._metering.sync_near_the_end(self._owner)

    def release(self) -> None:
        self._count(self.streamed, requests=int(self.streamed > 0))

    def _count(self, used: int, requests: int) -> None:
        """`used` of the reserved characters count as usage. The first pair gets the request."""
        by_pair, self._by_pair = self._by_pair, {}
        for pair, reserved in by_pair.items():
            self._metering.reserved[self._owner] -= reserved
            if (characters := min(used, reserved)) or requests:
                self._metering.usage.add(self._owner, pair, characters, requests)
            used, requests = used - characters, 0
