"""Keeps one job's failure from its neighbours in the batch."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tolka_model.engine.cuda.memory import is_device_lost

Item = TypeVar("Item")
Out = TypeVar("Out")

logger = logging.getLogger(__name__)


def isolate(
    work: Callable[[Sequence[Item]], Sequence[Out]],
    batch: Sequence[Item],
    fail: Callable[[Item, str], Out],
) -> Iterator[Out]:
    """Do the work. If it raises, try each half, until only the culprits are left to fail."""
    if not batch:
        return
    try:
        outputs = work(batch)
    except Exception as error:
        if is_device_lost(error):
            raise  # this process must be replaced
        reason = f"The model failed on this text: {type(error).__name__}: {error}"
        if len(batch) == 1:
            logger.exception("A job failed")
    else:
        yield from outputs
        return
    # Out of the handler, whose traceback holds on to the failed batch's tensors.
    if len(batch) == 1:
        yield fail(batch[0], reason)
    else:
        middle = len(batch) // 2
        yield from isolate(work, batch[:middle], fail)
        yield from isolate(work, batch[middle:], fail)
