"""Counters shared through Redis. Without it, each gateway counts locally and catches up later."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from tolka.store.redis_client import RedisClient, RedisUnavailable

_PREFIX = "tolka:count:1:"  # 1 is the version of the stored form, a plain integer

# One atomic script, so that a count cannot be created without its expiry.
_ADD = """
local total = redis.call('INCRBY', KEYS[1], ARGV[1])
if redis.call('PTTL', KEYS[1]) < 0 then
    redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
return {total, redis.call('PTTL', KEYS[1])}
"""


class Count(NamedTuple):
    total: int
    seconds_left: float  # until it starts again from zero


@dataclass(slots=True)
class _LocalCount:
    expires: float
    total: int = 0  # Redis's last answer, plus what was added here since
    unsent: int = 0  # added here, and not yet in Redis


class Counters:
    def __init__(self, redis: RedisClient | None) -> None:
        self._redis = redis
        self._local_counts: dict[str, _LocalCount] = {}

    async def add(self, name: str, amount: int, lifetime: float) -> Count:
        """Add to a count, which lasts `lifetime` seconds from its first use."""
        now = time.monotonic()
        local = self._local_counts.get(name)
        if local is None or local.expires <= now:
            local = self._local_counts[name] = _LocalCount(now + lifetime)
        local.total += amount
        local.unsent += amount
        own_count = Count(local.total, local.expires - now)
        if self._redis is None:
            return own_count

        sending, local.unsent = local.unsent, 0
        try:
            total, milliseconds_left = await self._redis.call(
                "EVAL", _ADD, 1, _PREFIX + name, sending, round(lifetime * 1000)
            )
        except RedisUnavailable:
            local.unsent += sending
            return own_count
        seconds_left = milliseconds_left / 1000
        local.total = total + local.unsent
        local.expires = time.monotonic() + seconds_left
        return Count(total, seconds_left)
