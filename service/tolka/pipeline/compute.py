"""Runs long computations, such as parsing, beside the event loop, and stops them on request."""

import asyncio
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_INLINE_CHARACTERS = 5000  # these take a few milliseconds to prepare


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


def _interrupt(thread: threading.Thread) -> None:
    """Raise `SystemExit` in a thread. Parsers from libraries have no other way to be stopped."""
    assert thread.ident is not None
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
    )
