"""An engine in a process of its own, so that it can have another checkout's code, or another
environment. Each line of input is a job in JSON, and each line of output its answer."""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch

from loadtest.bench.driver import Generate, generate_side_by_side, timed
from tolka.pipeline.local import LocalBackend
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Request, Tokens
from tolka_model.engine.options import EngineOptions
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec

OPUS_SHAPE = "OPUS-MT's shape"
OPUS_SPEC = Spec(58101, activation="silu", output_bias=True, positions="halves")
OPUS_START, OPUS_END = 58100, 0


class Setting(NamedTuple):
    workers: int
    threads: int  # of each worker
    batch: int = 1  # sentences; the peer's only


def new_engine(model: str) -> Engine:
    options = EngineOptions("cpu", "int8")
    if model != OPUS_SHAPE:
        return Engine([open_checkpoint(model)], options)
    torch.manual_seed(0)
    seeded = Transformer(OPUS_SPEC).requires_grad_(False).eval()
    seeded.decoder.output.weight = seeded.decoder.embedding.tokens.weight
    tokenizer, tokens = cast(Any, None), (OPUS_START, OPUS_END, (OPUS_START,))
    checkpoint = Checkpoint(model, "seeded", Path(), "marian", OPUS_SPEC, tokenizer, {}, *tokens)
    return Engine([checkpoint], options, lambda *_: seeded)


def generate_as_translator(backend: LocalBackend, requests: Sequence[Request]) -> list[Tokens]:
    """In the order given, with as many in flight as `Translator` has."""

    async def one(request: Request, window: asyncio.Semaphore) -> Tokens:
        async with window:
            return (await backend.generate(request)).hypotheses[0].tokens

    async def run() -> list[Tokens]:
        window = asyncio.Semaphore(EngineOptions.batch_rows // requests[0].beams)
        return await asyncio.gather(*(one(request, window) for request in requests))

    return asyncio.run(run())


def ours(model: str) -> Callable[[Setting], Generate]:
    engines: list[Engine] = []

    def run(setting: Setting, requests: Sequence[Request]) -> list[Tokens]:
        return generate_side_by_side(engines[: setting.workers], requests)

    @cache
    def backend(threads: int) -> LocalBackend:
        return LocalBackend([open_checkpoint(model)], EngineOptions("cpu", "int8", threads))

    def set_up(setting: Setting) -> Generate:
        torch.set_num_threads(setting.threads)
        if setting.threads > 1:
            return partial(generate_as_translator, backend(setting.threads))
        engines.extend(new_engine(model) for _ in range(len(engines), setting.workers))
        return partial(run, setting)

    return set_up


def peer(model: str) -> Callable[[Setting], Generate]:
    from loadtest.bench.comparison.peer import Peer

    @cache
    def load(workers: int, threads: int) -> Peer:
        return Peer(open_checkpoint(model), workers, threads)

    return lambda setting: partial(load(*setting[:2]).generate, batch_size=setting.batch)


def main(kind: str, model: str) -> None:
    set_up = (peer if kind == "peer" else ours)(model)
    for job in map(json.loads, sys.stdin):
        engine = set_up(Setting(*job["setting"]))
        requests = [
            Request(model, tuple(source), max_tokens, beams, banned=tuple(banned))
            for source, max_tokens, beams, banned in job["requests"]
        ]
        before = time.process_time()
        seconds, outputs = timed(engine, requests)
        print(json.dumps([seconds, time.process_time() - before, outputs]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
