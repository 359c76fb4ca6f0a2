"""Runs many tasks at once, so that the sentences of small files fill the model's batches."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_MOST_FILES = 96  # in flight; a client has 100 connections
_MOST_BYTES = 50_000  # in flight, beyond two files; a server queues 60,000 characters


def run_together(tasks: Iterable[tuple[int, Callable[[], T]]]) -> Iterator[T]:
    """Each task comes with its size in bytes. Results come as they are ready.

    If the caller stops early, tasks that have begun run on until their translator is closed.
    """
    pool = ThreadPoolExecutor(_MOST_FILES, "tolka-file")
    finished: SimpleQueue[Future[T]] = SimpleQueue()
    sizes: dict[Future[T], int] = {}

    def next_result() -> T:
        future = finished.get()
        del sizes[future]
        return future.result()

    try:
        for size, task in tasks:
            while len(sizes) >= _MOST_FILES or (
                len(sizes) >= 2 and sum(sizes.values()) + size > _MOST_BYTES
            ):
                yield next_result()
            future = pool.submit(task)
            sizes[future] = size
            future.add_done_callback(finished.put)
        while sizes:
            yield next_result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
