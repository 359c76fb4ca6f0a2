"""Refuses requests with a 503 while too much work is queued, which keeps waits short."""

import asyncio
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from tolka.errors import TolkaError
from tolka.metrics import QUEUE_DEPTH
from tolka.pipeline.options import Options

OVERLOADED = "overloaded"  # the error code
BYTES_PER_CHARACTER = 100  # importing so many bytes of a memory is charged as one character

_CHARACTERS_PER_TEXT = 40  # what a text costs however short it is
_PASSES_PER_ALIGNMENT = 3
_GLOSSARY_DISCOUNT = 20  # a term is only indexed, which costs far less than translating it
_SMALL_SHARE = 32  # a request is small if its work is at most budget / 32
_LINE_SHARE = 4  # a line's next request goes in while those that are in have less than budget / 4
_WAITING_BUDGETS = 16  # the bytes that may wait in all lines together, as a multiple of the budget
_RETRY_SECONDS = 1


def estimate_work(characters: int, texts: int, beams: int, options: Options) -> int:
    """The unit is one character of greedy search. `texts` includes the elements of markup.

    Alternatives have a search of their own.
    Beams share the encoder's pass, so each further beam costs half. Each hypothesis that is
    aligned goes through the model again, and placing tags in an alternative needs its alignment.
    """
    aligns_alternatives = options.alignment or options.format != "text"
    aligned = options.alignment + options.alternatives * aligns_alternatives
    passes = (1 + beams) / 2 + bool(options.alternatives) + _PASSES_PER_ALIGNMENT * aligned
    size = characters + len(options.context) + _CHARACTERS_PER_TEXT * texts
    return int(size * passes) + sum(map(len, options.glossary)) // _GLOSSARY_DISCOUNT


def overloaded() -> TolkaError:
    message = "The service is full. Send the request again shortly."
    return TolkaError(message, OVERLOADED, 503, _RETRY_SECONDS)


@dataclass
class _Line:
    front: asyncio.Lock = field(default_factory=asyncio.Lock)  # first come, first served
    work: int = 0  # of its requests that went in, also of those that wait for a model


class Admission:
    """Admits a request while the work that it would wait for is within the budget.

    Requests take equal shares of the engines, so each other request delays this one by at most
    this one's own size, and counts for no more. A huge request therefore never blocks small ones.
    A request's own size is added to the budget, so small ones never block a huge one either.
    """

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._small_limit = budget // _SMALL_SHARE
        self._small_work = 0  # of all the small requests together
        self._large: list[int] = []  # the work of each other request
        self._set_aside = 0  # work
        self._lines = WeakValueDictionary[Hashable, _Line]()
        self._waiting_bytes = 0
        self._room_was_made = asyncio.Event()
        self.requests = 0
        self._gauge = QUEUE_DEPTH.labels("gateway")

    @property
    def work(self) -> int:
        return self._small_work + sum(self._large)

    @contextmanager
    def admit(self, work: int) -> Iterator[None]:
        if self._ahead_of(work) >= self._budget + max(work, self._small_limit):
            raise overloaded()
        self._enter(work)
        try:
            yield
        finally:
            self._leave(work)

    @contextmanager
    def set_aside(self, work: int) -> Iterator[None]:
        """While an admitted request waits for a model, it leaves its room to other pairs."""
        if self._set_aside >= self._budget:
            raise overloaded()
        self._set_aside += work
        self._leave(work)
        try:
            yield
        finally:
            self._enter(work)
            self._set_aside -= work

    @asynccontextmanager
    async def turn(
        self, name: Hashable, work: int, held_bytes: int, seconds: float
    ) -> AsyncIterator[None]:
        """Wait in the line of this name until `admit` has room, for a client that sends in bursts.

        A line takes only a share of the budget, so a burst does not shut others out.
        """
        line = self._lines.setdefault(name, _Line())

        def has_no_room() -> bool:
            return line.work >= self._budget / _LINE_SHARE or self._ahead_of(work) >= self._budget

        is_full = self._waiting_bytes >= _WAITING_BUDGETS * self._budget
        if is_full and (line.front.locked() or has_no_room()):
            raise overloaded()
        self._waiting_bytes += held_bytes
        try:
            async with asyncio.timeout(seconds), line.front:
                while has_no_room():
                    self._room_was_made.clear()
                    await self._room_was_made.wait()
        except TimeoutError:
            raise overloaded() from None
        finally:
            self._waiting_bytes -= held_bytes
        line.work += work
        try:
            yield
        finally:
            line.work -= work
            self._room_was_made.set()

    def _ahead_of(self, work: int) -> int:
        size = max(work, self._small_limit)  # all small requests count as the same size
        return self._small_work + sum(min(other, size) for other in self._large)

    def _enter(self, work: int) -> None:
        if work <= self._small_limit:
            self._small_work += work
        else:
            self._large.append(work)
        self.requests += 1
        self._gauge.inc()

    def _leave(self, work: int) -> None:
        if work <= self._small_limit:
            self._small_work -= work
        else:
            self._large.remove(work)
        self.requests -= 1
        self._gauge.dec()
        self._room_was_made.set()
