import asyncio
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer


@dataclass
class Echo:
    """A server whose behaviour a test controls. It answers in upper case."""

    url: str = ""
    requests: list = field(default_factory=list)
    keys: set = field(default_factory=set)
    open_now: int = 0
    hold_until_open: int = 0  # nothing is answered until so many requests are open at once
    released: asyncio.Event = field(default_factory=asyncio.Event)
    most_open: int = 0

    async def translate(self, request):
        body = await request.json()
        self.requests.append(body)
        self.keys.add(request.headers.get("Authorization"))
        self.open_now += 1
        self.most_open = max(self.most_open, self.open_now)
        if self.open_now >= self.hold_until_open:
            self.released.set()
        await self.released.wait()
        self.open_now -= 1
        match body["text"]:
            case "refuse":
                return web.json_response({"code": "full"}, status=503, headers={"Retry-After": "1"})
            case "garble":
                return web.Response(text="<html>")
            case "hang up":
                request.transport.abort()
        translations = [{"text": body["text"].upper()}]
        return web.json_response({"translations": translations, "usage": {"target_tokens": 3}})


@pytest.fixture
async def echo():
    echo = Echo()
    app = web.Application()
    app.router.add_post("/translate", echo.translate)
    async with TestServer(app, host="127.0.0.1") as server:
        echo.url = str(server.make_url("/"))
        yield echo
        echo.released.set()
