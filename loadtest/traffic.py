"""Sends one sentence a request to `POST /translate`, and records each outcome."""

import asyncio
import itertools
import math
import random
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
import orjson

MAX_CONNECTIONS = 900  # under the usual 1,024 open files; waiting for one counts as latency
KEEP_ALIVE_SECONDS = 2  # servers close idle connections soon after, which would look like a fault
PAUSE_AFTER_ERROR = 0.1  # or a closed loop would spin on refusals


@dataclass(frozen=True)
class Target:
    url: str
    fields: Mapping[str, object] = field(default_factory=dict)  # override German and no cache
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 60.0


@dataclass(frozen=True, slots=True)
class Outcome:
    index: int  # the request's number in its run
    source: str
    start: float  # seconds into the run when it was due
    latency: float  # from `start`, so that the generator's own delay is included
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

    async with _open_sender(target, sentences, observer, concurrency) as sender:
        await asyncio.gather(*(keep_sending(sender) for _ in range(concurrency)))
        return sender.run()


async def open_loop(
    target: Target,
    sentences: Sequence[str],
    rate: float,
    *,
    seconds: float,
    seed: int = 0,
    observer: Observer | None = None,
) -> Run:
    """Send `rate` requests a second at random moments, however slowly the replies come."""
    async with _open_sender(target, sentences, observer, MAX_CONNECTIONS) as sender:
        async with asyncio.TaskGroup() as requests:
            for index, due in enumerate(poisson_arrivals(rate, seconds, seed)):
                await asyncio.sleep(due - sender.now())
                requests.create_task(sender.send(index, due))
            await asyncio.sleep(seconds - sender.now())
        return sender.run()


def poisson_arrivals(rate: float, seconds: float, seed: int) -> list[float]:
    """Given their number, Poisson arrivals are uniform. Fixing it gives short runs their rate."""
    generator = random.Random(seed)
    return sorted(generator.uniform(0, seconds) for _ in range(max(1, round(rate * seconds))))


@dataclass
class _Sender:
    session: aiohttp.ClientSession
    target: Target
    sentences: Sequence[str]
    observer: Observer | None
    outcomes: list[Outcome] = field(default_factory=list)
    began: float = field(default_factory=time.perf_counter)

    def now(self) -> float:
        return time.perf_counter() - self.began

    def run(self) -> Run:
        return Run(sorted(self.outcomes, key=lambda outcome: outcome.index), self.now())

    async def send(self, index: int, due: float) -> Outcome:
        source = self.sentences[index % len(self.sentences)]
        url = f"{self.target.url.rstrip('/')}/translate"
        fields = {"target_lang": "de", "cache": False, **self.target.fields, "text": source}
        lag = max(0.0, self.now() - due)
        status, text, tokens, error, retry_after = 0, "", 0, "", None
        try:
            async with self.session.post(url, json=fields, allow_redirects=False) as reply:
                body = await reply.read()
            if reply.status == 200:
                text, tokens = _translation(body)
            else:
                error = body[:300].decode(errors="replace")
            status, retry_after = reply.status, reply.headers.get("Retry-After")
        except TimeoutError:
            error = "no reply in time"
        except (aiohttp.ClientError, ValueError) as fault:
            error = f"{type(fault).__name__}: {fault}"
        outcome = Outcome(
            index, source, due, self.now() - due, lag, status, text, tokens, error, retry_after
        )
        self.outcomes.append(outcome)
        if self.observer:
            self.observer(outcome)
        return outcome


def _translation(body: bytes) -> tuple[str, int]:
    try:
        reply = orjson.loads(body)
        return reply["translations"][0]["text"], reply["usage"]["target_tokens"]
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"the reply is no translation: {body[:80]!r}") from None


@asynccontextmanager
async def _open_sender(
    target: Target, sentences: Sequence[str], observer: Observer | None, connections: int
) -> AsyncIterator[_Sender]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=connections, keepalive_timeout=KEEP_ALIVE_SECONDS),
        headers={"Authorization": f"Bearer {target.api_key}"} if target.api_key else None,
        timeout=aiohttp.ClientTimeout(target.timeout, ceil_threshold=math.inf),
        cookie_jar=aiohttp.DummyCookieJar(),  # or a balancer would pin the run to one gateway
    ) as session:
        yield _Sender(session, target, sentences, observer)
