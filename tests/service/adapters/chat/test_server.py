"""The calls themselves: their bounds, their retries, and servers that take less than others."""

import asyncio
import threading
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.fixtures.chat import ScriptedServer, completion, text_of
from tests.fixtures.waiting import eventually
from tolka.adapters.chat import server as module
from tolka.adapters.chat.server import ChatServer
from tolka.errors import TolkaError
from tolka.models.offered import offered_by
from tolka.pipeline.backend import ChatRequest
from tolka.settings import Settings

KEY = "sk-0123456789"


def call(text="One", background=False):
    parameters = {"temperature": 0, "top_k": 20}
    return ChatRequest("scripted", (("user", text),), 50, parameters, background)


def status(code, **headers):
    return lambda body: web.Response(status=code, text=f"{KEY} {body}", headers=headers)


def busy(retry_after):
    return status(429, **{"Retry-After": retry_after})


def texts(chat_server):
    return list(map(text_of, chat_server.calls))


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Pauses are noted and take no time, and time passes only when a test says so."""
    clock = SimpleNamespace(pauses=[], now=0.0, date=1_800_000_000)

    async def sleep(seconds):
        clock.pauses.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(module, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    times = SimpleNamespace(monotonic=lambda: clock.now, time=lambda: clock.date)
    monkeypatch.setattr(module, "time", times)
    return clock


@pytest.fixture
async def connect(chat_server):
    opened = []

    def connect_(**given):
        settings = Settings(model=[chat_server.entry()], **given)
        opened.append(ChatServer(offered_by(settings).chat[0], settings))
        return opened[-1]

    yield connect_
    for server in opened:
        await server.close()


@pytest.fixture
def held(chat_server):
    """The server answers a call for each `release`."""
    turns = threading.Semaphore(0)

    async def answer(body):
        await eventually(lambda: turns.acquire(blocking=False))
        return text_of(body)

    chat_server.default = answer
    return turns


async def failure(server, request=None):
    with pytest.raises(TolkaError) as caught:
        await server.complete(request or call())
    return caught.value


async def test_calls_are_bounded_in_number(connect, chat_server, held):
    server = connect(chat_concurrency=3)
    calls = asyncio.gather(*(server.complete(call(str(n))) for n in range(20)))
    await eventually(lambda: chat_server.running == 3)
    held.release(20)
    assert [each.text for each in await calls] == list(map(str, range(20)))
    assert (chat_server.most_running, server.running) == (3, 0)


async def test_a_call_is_bounded_in_time_and_not_repeated(connect, held, clock):
    error = await failure(connect(chat_timeout=0.05))
    assert (error.status, clock.pauses) == (503, [])
    assert "no answer in 0.05 seconds" in error.message


async def test_a_reply_is_bounded_in_size(connect, chat_server):
    chat_server.default = "x" * (9 << 20)
    assert (await failure(connect())).code == "chat_failed"


@pytest.mark.parametrize("body", ["<html>", "[]", '{"choices": []}', '{"choices": [{}]}', ""])
async def test_a_reply_that_is_no_completion_is_a_502(connect, chat_server, body):
    chat_server.default = lambda _: web.Response(text=body)
    assert (await failure(connect())).status == 502


@pytest.mark.parametrize("code", [408, 429, 500, 502, 503, 504])
async def test_a_passing_fault_is_retried(connect, chat_server, code):
    chat_server.default = [status(code), status(code), "Eins"]
    assert (await connect().complete(call())).text == "Eins"
    assert texts(chat_server) == ["One"] * 3


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        (formatdate(1_800_000_012, usegmt=True), 12),
        (formatdate(5, usegmt=True), 0),
        *((nonsense, 0) for nonsense in ("soon", "-3", "nan")),
    ],
)
async def test_retry_after_is_waited_for(connect, chat_server, clock, header, seconds):
    chat_server.default = [busy(header), "Eins"]
    assert (await connect().complete(call())).text == "Eins"
    assert list(map(int, clock.pauses)) == [seconds]


async def test_a_long_retry_after_is_passed_on_and_kept_to(connect, chat_server, clock):
    chat_server.default = [busy("120"), "Eins"]
    server = connect()
    assert (await failure(server)).retry_after == 120
    clock.now = 100
    error = await failure(server)
    assert (error.status, error.retry_after, len(chat_server.calls)) == (503, 20, 1)
    clock.now = 121
    assert (await server.complete(call())).text == "Eins"


@pytest.mark.parametrize("code", [429, 500, 503])
async def test_a_lasting_fault_is_a_503_after_a_few_calls(connect, chat_server, code):
    chat_server.default = status(code)
    error = await failure(connect())
    assert (error.code, error.status) == ("chat_unavailable", 503)
    assert texts(chat_server).count("One") == 4
    assert len(chat_server.calls) <= 8


async def test_a_server_that_answers_others_is_busy_and_not_down(connect, chat_server):
    server, loop = connect(), asyncio.get_running_loop()

    async def refuse_after_another(body):
        await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(server.complete(call("Other")), loop)
        )
        return web.Response(status=429)

    chat_server.answers["One"] = [refuse_after_another] * 10 + ["Eins"]
    assert (await server.complete(call())).text == "Eins"
    chat_server.answers["Two"] = refuse_after_another
    assert (await failure(server, call("Two"))).status == 503


@pytest.mark.parametrize("code", [301, 302, 307, 308])
async def test_a_redirect_is_not_followed(connect, chat_server, code):
    other = ScriptedServer()
    chat_server.default = status(code, Location=f"{other.url}/chat/completions")
    try:
        error = await failure(connect())
    finally:
        other.stop()
    assert (error.status, other.calls) == (502, [])
    assert f"answers {code}" in error.message


@pytest.mark.parametrize("code", [400, 401, 404, 500])
async def test_neither_the_key_nor_the_text_is_told(connect, chat_server, caplog, code):
    caplog.set_level("DEBUG")
    chat_server.default = status(code)
    error = await failure(connect(chat_api_key=KEY), call("Confidential"))
    assert chat_server.headers["Authorization"] == f"Bearer {KEY}"
    assert chat_server.url in caplog.text
    assert chat_server.url not in error.message
    assert not any(secret in error.message + caplog.text for secret in (KEY, "Confidential"))


def test_a_key_that_no_header_can_hold_is_refused_at_the_start(open_translator):
    with pytest.raises(TolkaError, match="chat_api_key") as caught:
        open_translator(chat_api_key=f"{KEY}\nmore")
    assert KEY not in caught.value.message


@pytest.mark.parametrize("code", [400, 422, 500])
@pytest.mark.parametrize("disliked", [{"logprobs"}, {"top_k"}, {"logprobs", "top_k"}])
async def test_only_what_a_server_rejects_is_left_out(connect, chat_server, code, disliked):
    chat_server.default = lambda body: status(code)(body) if disliked & body.keys() else "Eins"
    server = connect()
    assert (await server.complete(call())).text == "Eins"
    chat_server.calls.clear()
    await server.complete(call())
    [body] = chat_server.calls
    wanted = {"logprobs", "top_k", "temperature"}
    assert wanted & body.keys() == wanted - disliked


@pytest.mark.parametrize("code", [400, 413, 500])
async def test_a_rejected_text_changes_nothing_for_others(connect, chat_server, code):
    chat_server.answers = {"One": status(code), "Two": completion("Zwei", logprob=-1)}
    server = connect()
    assert (await server.complete(call())).ending == "rejected"
    assert server.state == "up"
    assert (await server.complete(call("Two"))).tokens == (("Zwei", -1),)
    assert chat_server.calls[-1]["logprobs"]


async def test_a_server_that_recovers_has_not_rejected_the_text(connect, chat_server):
    chat_server.answers["One"] = [status(500)] * 4 + ["Eins"]
    assert (await connect().complete(call())).text == "Eins"
    assert chat_server.calls[-1]["logprobs"]


async def test_a_request_goes_before_the_calls_that_jobs_have_queued(connect, chat_server, held):
    server = connect(chat_concurrency=2)
    jobs = asyncio.gather(*(server.complete(call("Job", background=True)) for _ in range(30)))
    await eventually(lambda: chat_server.running == 2)
    request = asyncio.create_task(server.complete(call("Request")))
    await eventually(lambda: server.running == 31)
    held.release()
    await eventually(lambda: len(chat_server.calls) == 3)
    assert texts(chat_server) == ["Job", "Job", "Request"]
    held.release(30)
    await asyncio.gather(jobs, request)


async def test_a_profile_cannot_change_the_model_or_the_bounds(connect, chat_server):
    parameters = {"model": "other", "max_tokens": 10**6, "stream": True}
    await connect().complete(replace(call(), parameters=parameters))
    assert [chat_server.calls[0][name] for name in parameters] == ["scripted", 50, False]


async def test_an_idle_service_notices_that_its_server_is_back(connect, chat_server, clock):
    chat_server.stop()
    server = connect()
    watching = asyncio.create_task(server.watch())
    await eventually(lambda: server.state == "down")
    chat_server.start()
    clock.now += 10
    await eventually(lambda: server.state == "up")
    pauses = len(clock.pauses)
    await eventually(lambda: len(clock.pauses) > pauses + 3)
    watching.cancel()
    assert len(chat_server.calls) == 1
