"""Keeps our engine supplied with requests until all are answered."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Finished, Job, Request, Tokens

# In each engine. More are no faster, and leave one engine to finish alone.
MOST_SENTENCES = 64
MOST_ROWS = 128


def generate(engine: Engine, requests: Sequence[Request]) -> list[Tokens]:
    outputs: list[Tokens] = [()] * len(requests)
    _work(engine, deque(enumerate(requests)), outputs, sentences=len(requests))
    return outputs


def generate_side_by_side(engines: Sequence[Engine], requests: Sequence[Request]) -> list[Tokens]:
    """Each engine draws from one queue as it has room, the longest sentences first."""
    queue = deque(sorted(enumerate(requests), key=lambda pair: -len(pair[1].source)))
    outputs: list[Tokens] = [()] * len(requests)
    sentences = min(MOST_SENTENCES, MOST_ROWS // requests[0].beams)
    with ThreadPoolExecutor(len(engines)) as pool:
        list(pool.map(lambda engine: _work(engine, queue, outputs, sentences), engines))
    return outputs


def _work(
    engine: Engine, queue: deque[tuple[int, Request]], outputs: list[Tokens], sentences: int
) -> None:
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
            outputs[int(update.id)] = update.result.hypotheses[0].tokens
            room += 1
