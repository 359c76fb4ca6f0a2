"""A chat server that looks translations up, takes 200 ms for each, and works on 64 at once.

python -m loadtest.bench.chat_server TRANSLATIONS.json --port PORT
"""

import asyncio
import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from aiohttp import web

SECONDS = 0.2
AT_ONCE = 64
_BEFORE_TEXT = re.compile(r"\[Source Text\]\n|:\n\n")  # in Hy-MT's prompts


def main(translations: Path, port: Annotated[int, typer.Option()]) -> None:
    known: dict[str, str] = json.loads(translations.read_text("utf-8"))
    known |= {target: source for source, target in known.items()}
    places, counts = asyncio.Semaphore(AT_ONCE), Counter[str]()

    async def complete(request: web.Request) -> web.Response:
        text = _BEFORE_TEXT.split((await request.json())["messages"][-1]["content"])[-1]
        counts.update(calls=1, unknown=text not in known)
        async with places:
            await asyncio.sleep(SECONDS)
        reply = known.get(text, text)
        tokens = [{"token": token, "logprob": -0.05} for token in re.findall("(?s).{1,4}", reply)]
        choice = {"message": {"content": reply}, "logprobs": {"content": tokens}}
        return web.json_response({"choices": [choice | {"finish_reason": "stop"}]})

    async def take_counts(_: web.Request) -> web.Response:
        response = web.json_response(counts)
        counts.clear()
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    app.router.add_get("/readyz", take_counts)
    app.router.add_get("/counts", take_counts)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)


if __name__ == "__main__":
    typer.run(main)
