"""A Redis client with a short time-out, which fails fast while Redis is down."""

import asyncio
import contextvars
import logging
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ReadOnlyError, ResponseError

from tolka.metrics import REDIS_FAILURES

Command = tuple[str | bytes | int, ...]

_RECONNECT_SECONDS = 0.5
_TIMEOUT_SLICES = 10

_log = logging.getLogger(__name__)


class RedisUnavailable(Exception):
    """Redis refused a command or did not answer. In the second case it may still have run it."""

    def __init__(self, reply: str | None = None) -> None:
        self.reply = reply  # the refusal


class RedisClient:
    """Sends the commands of all requests together, as pipelines.

    After one failure or time-out `up` is false, and every call fails at once until a ping in
    the background succeeds.
    """

    def __init__(self, url: str, timeout: float) -> None:
        self._client = Redis.from_url(url, protocol=2, retry=Retry(NoBackoff(), 0))
        self._timeout = timeout
        self._waiting: list[tuple[Command, asyncio.Future[Any] | None]] = []
        self._sender: asyncio.Task[None] | None = None
        self.up = True

    async def call(self, *command: str | bytes | int) -> Any:
        """The command's answer, or `RedisUnavailable`."""
        if not self.up:
            raise RedisUnavailable
        answer = asyncio.get_running_loop().create_future()
        self._enqueue(command, answer)
        if isinstance(value := await answer, Exception):
            raise RedisUnavailable(str(value) if isinstance(value, ResponseError) else None)
        return value

    def send(self, *command: str | bytes | int) -> None:
        """Run a command whose loss does no harm, without waiting for it."""
        if self.up:
            self._enqueue(command, None)

    async def close(self) -> None:
        if self._sender is not None:
            if not self.up:
                self._sender.cancel()
            await asyncio.wait([self._sender], timeout=self._timeout)
            self._sender.cancel()
        await self._client.aclose()

    def _enqueue(self, command: Command, answer: asyncio.Future[Any] | None) -> None:
        self._waiting.append((command, answer))
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all(), context=contextvars.Context())

    async def _send_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                values = await self._execute_on_primary([command for command, _ in batch])
            except Exception as error:  # whatever went wrong, every caller gets an answer
                _log.warning("redis_down", extra={"fields": {"cause": type(error).__name__}})
                self.up = False
                batch, self._waiting = batch + self._waiting, []
                values = [error] * len(batch)
            if any(isinstance(value, Exception) for value in values):  # refusals too
                REDIS_FAILURES.inc()
            for (_, answer), value in zip(batch, values, strict=True):
                if answer is not None and not answer.done():
                    answer.set_result(value)
            while not self.up:
                await self._try_to_reconnect()

    async def _try_to_reconnect(self) -> None:
        await asyncio.sleep(_RECONNECT_SECONDS)
        try:
            self.up = await self._execute([("PING",)]) == [True]
        except Exception:
            self.up = False
        if self.up:
            _log.info("redis_up")
        else:
            REDIS_FAILURES.inc()

    async def _execute_on_primary(self, commands: list[Command]) -> list[Any]:
        """After a failover, a connection leads to a replica, and a new one to the primary."""
        values = await self._execute(commands)
        if refused := [n for n, value in enumerate(values) if _is_read_only(value)]:
            await self._client.connection_pool.disconnect()
            again = await self._execute([commands[n] for n in refused])
            for n, value in zip(refused, again, strict=True):
                values[n] = value
        return values

    async def _execute(self, commands: list[Command]) -> list[Any]:
        pipeline = self._client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        execution = asyncio.create_task(pipeline.execute(raise_on_error=False))
        try:
            # In slices, so that a stall of our own event loop is not taken for a hung Redis.
            for _ in range(_TIMEOUT_SLICES):
                await asyncio.wait([execution], timeout=self._timeout / _TIMEOUT_SLICES)
                if execution.done():
                    return execution.result()
            raise TimeoutError
        finally:
            execution.cancel()


def _is_read_only(value: object) -> bool:
    """Before Redis 7, a script's error is a plain one that quotes the command's."""
    return isinstance(value, ReadOnlyError) or (
        isinstance(value, ResponseError) and "READONLY" in str(value)
    )
