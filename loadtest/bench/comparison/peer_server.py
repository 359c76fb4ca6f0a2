"""What one would build without Tolka: FastAPI and CTranslate2, with dynamic batching.

Whenever a worker is free, it takes the oldest request and those nearest to it in length.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import typer
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from loadtest.bench.comparison.peer import Peer
from loadtest.bench.workload import make_request
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.messages import Request, Tokens


class Body(BaseModel):
    text: str
    target_lang: str


class Batcher:
    def __init__(self, peer: Peer, size: int, wait: float) -> None:
        self._peer = peer
        self._size = size
        self._wait = wait
        self._waiting: list[tuple[Request, asyncio.Future[Tokens]]] = []
        self._arrived = asyncio.Event()

    async def generate(self, request: Request) -> Tokens:
        answer: asyncio.Future[Tokens] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, answer))
        self._arrived.set()
        return await answer

    async def work(self) -> None:
        size = self._size
        while True:
            await self._arrived.wait()
            if len(self._waiting) < size:
                await asyncio.sleep(self._wait)
            if not self._waiting:
                self._arrived.clear()
                continue
            length = len(self._waiting[0][0].source)
            batch = sorted(self._waiting, key=lambda job: abs(len(job[0].source) - length))[:size]
            self._waiting = [job for job in self._waiting if job not in batch]
            outputs = await asyncio.to_thread(self._peer.generate, [job[0] for job in batch], size)
            for (_, answer), tokens in zip(batch, outputs, strict=True):
                answer.set_result(tokens)


def serve(model: str, workers: int, batch: int, wait: float, beams: int, port: int = 8001) -> None:
    checkpoint = open_checkpoint(model)
    batcher = Batcher(Peer(checkpoint, workers, 1), batch, wait)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(batcher.work()) for _ in range(workers)]
        yield
        for task in tasks:
            task.cancel()

    app = FastAPI(lifespan=lifespan)

    @app.get("/readyz")
    async def ready() -> bool:
        return True

    @app.post("/translate")
    async def translate(body: Body) -> dict[str, Any]:
        tokens = await batcher.generate(
            make_request(checkpoint, body.text, body.target_lang, beams)
        )
        text = checkpoint.tokenizer.decode(tokens)
        return {"translations": [{"text": text}], "usage": {"target_tokens": len(tokens)}}

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(serve)
