"""Shares the event loop among requests: long computations leave it, and sentences take turns."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from itertools import chain, islice
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

_INLINE_CHARACTERS = 5000  # these take a few milliseconds to prepare
_STARTS_IN_A_ROW = 8

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


async def compute(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `work`, in a thread if its input has so many characters that it would hold up others.

    Cancelling the call ends `work` at the next item of a `cancellable` loop.
    """
    if size <= _INLINE_CHARACTERS:
        return work(*args, **kwargs)
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()
    cancelled = threading.Event()

    def run() -> None:
        _cancelled.set(cancelled)
        try:
            result.set_result(work(*args, **kwargs))
        except asyncio.CancelledError:  # nobody waits for the result
            pass
        except Exception as error:
            result.set_exception(error)

    # Not `to_thread`: long work would take all of its few threads, which the stores need too.
    threading.Thread(target=run, name="tolka-compute", daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        cancelled.set()


def cancellable(items: Iterable[Item]) -> Iterator[Item]:
    """For the long loops of work that is given to `compute`."""
    cancelled = _cancelled.get()
    for item in items:
        if cancelled and cancelled.is_set():
            raise asyncio.CancelledError
        yield item


async def map_concurrently(
    work: Callable[[Item], Awaitable[T]], items: Iterable[Item], window: int
) -> list[T]:
    """Start in order, with `window` at most running at once. A failure cancels all the others."""
    numbered = enumerate(items)
    first = list(islice(numbered, 2))
    if len(first) < 2:
        return [await work(item) for _, item in first]
    rest = chain(first, numbered)
    results: dict[int, T] = {}
    is_exhausted = False

    async def run() -> None:
        nonlocal is_exhausted
        for index, item in rest:
            results[index] = await work(item)
        is_exhausted = True

    try:
        async with asyncio.TaskGroup() as group:
            for started in range(1, window + 1):
                group.create_task(run())
                if started % _STARTS_IN_A_ROW == 0:
                    await asyncio.sleep(0)  # let other requests have the event loop
                if is_exhausted:
                    break
    except ExceptionGroup as failures:
        failure = failures.exceptions[0]
        raise failure from failure.__cause__
    return [results[index] for index in range(len(results))]
