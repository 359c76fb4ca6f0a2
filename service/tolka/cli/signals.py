"""Lets a command clean up after SIGTERM and SIGHUP, as it does after Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_CLEANUP_SECONDS = 20  # then SIGALRM ends the process, in case a server does not answer


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """The block is interrupted, and then the process dies of the signal."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        if not received:  # `timeout` and a closing terminal each send theirs twice
            received.append(number)
            signal.alarm(_CLEANUP_SECONDS)
            raise KeyboardInterrupt

    # Under nohup, SIGHUP stays ignored.
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
