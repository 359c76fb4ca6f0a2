"""Turns requests away while too much work is unfinished, so that the others end in time."""

from collections.abc import Iterator
from contextlib import contextmanager

from tolka.errors import TolkaError
from tolka.metrics import QUEUE_DEPTH

OVERLOADED = "overloaded"  # the code of a refusal

_CHARACTERS_PER_TEXT = 40  # what a text costs however short it is
_PASSES_PER_ALIGNMENT = 3
_GLOSSARY_DISCOUNT = 20  # a term is only indexed, which costs far less than translating it
_SMALL_SHARE = 32  # a request is small up to this fraction of the budget
_RETRY_SECONDS = 1


def estimate_work(
    characters: int, texts: int, beams: int, aligned: int = 0, glossary_characters: int = 0
) -> int:
    """In characters of greedy search. `texts` includes the elements of markup.

    Beams share the encoder, so each further one costs half. Each of the `aligned` hypotheses goes
    through the model again.
    """
    passes = (1 + beams) / 2 + _PASSES_PER_ALIGNMENT * aligned
    size = characters + _CHARACTERS_PER_TEXT * texts
    return int(size * passes) + glossary_characters // _GLOSSARY_DISCOUNT


def overloaded() -> TolkaError:
    message = "The service is full. Send the request again shortly."
    return TolkaError(message, OVERLOADED, 503, _RETRY_SECONDS)


class Admission:
    """Admits a request while the work that it would wait for is within the budget.

    Requests share the engine, so a request waits for no more of another than its own size, and
    only that much is counted against it. So a huge request does not shut out small ones. And
    since the budget grows by the request's own size, small ones do not shut out a huge one.
    """

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._small_limit = budget // _SMALL_SHARE
        self._small_work = 0  # of all the small requests together
        self._large: list[int] = []  # the work of each other request
        self.requests = 0
        self._gauge = QUEUE_DEPTH.labels("gateway")

    @property
    def work(self) -> int:
        return self._small_work + sum(self._large)

    @contextmanager
    def admit(self, work: int) -> Iterator[None]:
        size = max(work, self._small_limit)  # small requests are all treated alike
        ahead = self._small_work + sum(min(other, size) for other in self._large)
        if ahead >= self._budget + size:
            raise overloaded()
        is_small = work <= self._small_limit
        if is_small:
            self._small_work += work
        else:
            self._large.append(work)
        self.requests += 1
        self._gauge.inc()
        try:
            yield
        finally:
            self.requests -= 1
            self._gauge.dec()
            if is_small:
                self._small_work -= work
            else:
                self._large.remove(work)
