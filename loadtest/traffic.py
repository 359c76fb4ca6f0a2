"""Sends one sentence a request to `POST /translate`, and records what became of each."""

import asyncio
import itertools
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import orjson

from loadtest.connections import Connections

MAX_CONNECTIONS = 900  # under the usual 1,024 open files; waiting for one counts as latency
PAUSE_AFTER_ERROR = 0.1  # or a closed loop would spin on refusals
# Waking for each request of a flood would take a twentieth of two cores from a service that shares
# them. While it is full, that matters more than the exact moment of arrival.
BURST_SECONDS = 0.05


@dataclass(frozen=True)
class Target:
    url: str
    fields: Mapping[str, object] = field(default_factory=dict)  # over German with no cache
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 60.0


@dataclass(frozen=True, slots=True)
class Outcome:
    index: int  # the request's number in its run
    source: str
    start: float  # seconds into the run when it was due
    latency: float  # from then, so a generator that falls behind hides nothing
    lag: float  # how late the generator sent it
    status: int  # 0: no reply, or one that was no translation
    text: str = ""
    target_tokens: int = 0
    error: str = ""
    retry_after: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == 200


@dataclass(frozen=True)
class Run:
    outcomes: list[Outcome]  # in the order sent
    seconds: float  # until the last reply


Observer = Callable[[Outcome], None]


async def closed_loop(
    target: Target,
    sentences: Sequence[str],
    concurrency: int,
    *,
    seconds: float | None = None,
    count: int | None = None,
    stop: asyncio.Event | None = None,
    observer: Observer | None = None,
) -> Run:
    """Keep `concurrency` requests open, going round the sentences in order.

    Sending ends after `seconds`, after `count` requests or at `stop`, whichever comes first.
    Open requests are then waited for.
    """
    if seconds is None and count is None:
        raise ValueError("A run needs a bound: seconds or count.")
    numbers = itertools.count() if count is None else iter(range(count))

    async def keep_sending(sender: _Sender) -> None:
        for index in numbers:
            if sender.now() >= (seconds or math.inf) or (stop and stop.is_set()):
                return
            if not (await sender.send(index, sender.now())).ok:
                await asyncio.sleep(PAUSE_AFTER_ERROR)

    with _sending(target, sentences, observer, concurrency) as sender:
        await asyncio.gather(*(keep_sending(sender) for _ in range(concurrency)))
        return sender.run()


async def open_loop(
    target: Target,
    sentences: Sequence[str],
    rate: float,
    *,
    seconds: float,
    seed: int = 0,
    stop: asyncio.Event | None = None,
    observer: Observer | None = None,
) -> Run:
    """Send `rate` requests a second at random moments, however slowly the replies come."""
    with _sending(target, sentences, observer, MAX_CONNECTIONS) as sender:
        async with asyncio.TaskGroup() as requests:
            for index, due in enumerate(poisson_arrivals(rate, seconds, seed)):
                early = due - sender.now()
                if not sender.was_refused_lately():
                    await asyncio.sleep(early)
                elif early > 0:
                    await asyncio.sleep(max(early, BURST_SECONDS))
                if stop and stop.is_set():
                    break
                requests.create_task(sender.send(index, due))
            else:
                await asyncio.sleep(seconds - sender.now())
        return sender.run()


def poisson_arrivals(rate: float, seconds: float, seed: int) -> list[float]:
    """Given their number, Poisson arrivals are uniform. Fixing it gives short runs their rate."""
    generator = random.Random(seed)
    return sorted(generator.uniform(0, seconds) for _ in range(max(1, round(rate * seconds))))


class _Sender:
    def __init__(
        self,
        connections: Connections,
        target: Target,
        sentences: Sequence[str],
        observer: Observer | None,
    ) -> None:
        self._connections = connections
        self._timeout = target.timeout
        self._fields = {"target_lang": "de", "cache": False, **target.fields}
        self._sentences = sentences
        self._observer = observer
        self._outcomes: list[Outcome] = []
        self._refused_at = -math.inf
        self._began = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self._began

    def was_refused_lately(self) -> bool:
        return self.now() - self._refused_at < 1

    def run(self) -> Run:
        return Run(sorted(self._outcomes, key=lambda outcome: outcome.index), self.now())

    async def send(self, index: int, due: float) -> Outcome:
        source = self._sentences[index % len(self._sentences)]
        request = orjson.dumps({**self._fields, "text": source})
        lag = max(0.0, self.now() - due)
        status, text, tokens, error, retry_after = 0, "", 0, "", None
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._connections.post(request)
            if reply.status == 200:
                text, tokens = _translation(reply.body)
            else:
                error = reply.body[:300].decode(errors="replace")
            status = reply.status
            retry_after = reply.headers.get(b"retry-after", b"").decode("latin-1") or None
        except TimeoutError:
            error = "no reply in time"
        except (OSError, ValueError) as fault:
            error = f"{type(fault).__name__}: {fault}"
        outcome = Outcome(
            index, source, due, self.now() - due, lag, status, text, tokens, error, retry_after
        )
        self._outcomes.append(outcome)
        if status == 503:
            self._refused_at = self.now()
        if self._observer:
            self._observer(outcome)
        return outcome


def _translation(body: bytes) -> tuple[str, int]:
    try:
        reply = orjson.loads(body)
        return reply["translations"][0]["text"], reply["usage"]["target_tokens"]
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"the reply is no translation: {body[:80]!r}") from None


@contextmanager
def _sending(
    target: Target, sentences: Sequence[str], observer: Observer | None, most_open: int
) -> Iterator[_Sender]:
    headers = {"Content-Type": "application/json"}
    if target.api_key:
        headers["Authorization"] = f"Bearer {target.api_key}"
    url = f"{target.url.rstrip('/')}/translate"
    with closing(Connections(url, headers, most_open)) as connections:
        yield _Sender(connections, target, sentences, observer)
