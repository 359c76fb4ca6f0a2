"""Runs a list of requests through our engine, and keeps its batch full."""

import time
from collections import ChainMap, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Finished, Hypothesis, Job, Request, Tokens

# Limits for each engine. Higher ones are no faster, and leave one engine to finish alone.
MOST_SENTENCES = 64
MOST_ROWS = 128

Generate = Callable[[Sequence[Request]], list[Tokens]]


def timed(engine: Generate, requests: Sequence[Request]) -> tuple[float, list[Tokens]]:
    began = time.perf_counter()
    outputs = engine(requests)
    return time.perf_counter() - began, outputs


def search(engine: Engine, requests: Sequence[Request]) -> list[Hypothesis]:
    """The best hypothesis for each request."""
    best = _work(engine, deque(enumerate(requests)), sentences=len(requests))
    return [best[index] for index in range(len(requests))]


def generate(engine: Engine, requests: Sequence[Request]) -> list[Tokens]:
    return [hypothesis.tokens for hypothesis in search(engine, requests)]


def generate_side_by_side(engines: Sequence[Engine], requests: Sequence[Request]) -> list[Tokens]:
    """Each engine draws from one queue as it has room, the longest sentences first."""
    queue = deque(sorted(enumerate(requests), key=lambda pair: -len(pair[1].source)))
    sentences = min(MOST_SENTENCES, MOST_ROWS // requests[0].beams)
    with ThreadPoolExecutor(len(engines)) as pool:
        best = ChainMap(*pool.map(lambda engine: _work(engine, queue, sentences), engines))
    return [best[index].tokens for index in range(len(requests))]


def _work(
    engine: Engine, queue: deque[tuple[int, Request]], sentences: int
) -> dict[int, Hypothesis]:
    best = {}
    room = sentences
    while queue or engine.busy:
        if room >= sentences // 8:  # enough for the encoder to have a batch
            with suppress(IndexError):
                for _ in range(room):
                    index, request = queue.popleft()
                    engine.add(Job(str(index), request))
            room = 0
        for update in engine.step():
            if not isinstance(update, Finished):
                raise RuntimeError(update)
            best[int(update.id)] = update.result.hypotheses[0]
            room += 1
    return best
