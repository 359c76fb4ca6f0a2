"""Shares the event loop among requests: long computations leave it, and sentences take turns."""

import asyncio
import ctypes
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

_INLINE_CHARACTERS = 5000  # these take a few milliseconds to prepare
_STARTS_IN_A_ROW = 8


async def compute(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `work`, in a thread if its input has so many characters that it would hold up others.

    Cancelling the call ends `work` wherever it is, so it must not change anything that is shared.
    """
    if size <= _INLINE_CHARACTERS:
        return work(*args, **kwargs)
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work(*args, **kwargs))
        except SystemExit:  # from `_interrupt`; nobody waits for the result
            pass
        except Exception as error:
            result.set_exception(error)

    # Not a pool's thread, which could have moved on to other work when it is interrupted.
    thread = threading.Thread(target=run, name="tolka-compute", daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        if not result.done():
            _interrupt(thread)


async def map_concurrently(
    work: Callable[[Item], Awaitable[T]], items: Iterable[Item], window: int
) -> list[T]:
    """Start in order, with `window` at most running at once. A failure cancels all the others."""
    free = asyncio.Semaphore(window)
    results: dict[int, T] = {}

    async def run(index: int, item: Item) -> None:
        results[index] = await work(item)
        free.release()

    try:
        async with asyncio.TaskGroup() as group:
            for index, item in enumerate(items):
                await free.acquire()
                group.create_task(run(index, item))
                if (index + 1) % _STARTS_IN_A_ROW == 0:
                    await asyncio.sleep(0)  # let other requests have the event loop
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__
    return [results[index] for index in range(len(results))]


def _interrupt(thread: threading.Thread) -> None:
    """Raise `SystemExit` in a thread. Parsers from libraries have no other way to be stopped."""
    assert thread.ident is not None
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
    )
