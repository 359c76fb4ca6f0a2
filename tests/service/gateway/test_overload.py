"""Admission, the deadline, hang-ups and failures."""

import heapq
import random
from contextlib import ExitStack

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import admitted, events, refusal, send_raw, status_of, translate
from tolka.errors import TolkaError
from tolka.gateway.access.admission import Admission, estimate_work
from tolka.pipeline.options import Options
from tolka.settings import Settings

PLAIN = Options("de")
BUDGET = Settings().max_queued_characters
SENTENCE = estimate_work(130, 1, 1, PLAIN)
HUGE = estimate_work(Settings().max_characters, 1, 8, PLAIN)


def fill(admission, held, work):
    """Admit such requests until one is refused, and say how many got in."""
    for count in range(100_000):
        try:
            held.enter_context(admission.admit(work))
        except TolkaError:
            return count
    raise AssertionError("nothing was refused")


def test_the_defaults_admit_64_long_sentences_with_4_beams():
    with ExitStack() as held:
        assert fill(Admission(BUDGET), held, estimate_work(340, 1, 4, PLAIN)) >= 64


@pytest.mark.parametrize(("first", "second"), [(SENTENCE, HUGE), (HUGE, SENTENCE), (HUGE, 5000)])
def test_requests_of_one_size_do_not_shut_out_another(first, second):
    admission = Admission(BUDGET)
    with ExitStack() as held:
        fill(admission, held, first)
        assert fill(admission, held, second) >= 1
    assert (admission.work, admission.requests) == (0, 0)


def test_at_five_times_capacity_the_engine_stays_busy_and_waits_stay_short():
    """Against a simulated engine that does 6,000 characters a second, first come, first served."""
    speed, chance, admission = 6000, random.Random(0), Admission(BUDGET)
    now = free_at = done = longest_wait = 0
    running = []
    while (now := now + chance.expovariate(5 * speed / SENTENCE)) < 120:
        while running and running[0][0] <= now:
            _, work, held = heapq.heappop(running)
            held.close()
            done += work
        work, held = estimate_work(chance.randint(10, 250), 1, 1, PLAIN), ExitStack()
        try:
            held.enter_context(admission.admit(work))
        except TolkaError:
            continue
        free_at = max(free_at, now) + work / speed
        longest_wait = max(longest_wait, free_at - now)
        heapq.heappush(running, (free_at, work, held))
    assert done > 0.99 * speed * 120
    assert longest_wait < 1.1 * BUDGET / speed


def test_a_full_gateway_refuses_at_once_and_recovers(gateway, gate):
    http = gateway(max_queued_characters=100, requests_per_minute=4)
    gate.open = False
    held = [send_raw(http) for _ in range(3)]
    wait_until(lambda: admitted(http) == 3)
    for stream in (False, True):
        response = translate(http, stream=stream)
        assert refusal(response) == (503, "overloaded")
        assert int(response.headers["retry-after"]) >= 1
    assert translate(http, target_lang="ja").status_code == 400  # no use in retrying this one
    gate.open = True
    assert [status_of(connection) for connection in held] == [200] * 3
    assert translate(http).status_code == 200  # the refusals took nothing from the rate limit


def test_however_many_are_refused_bad_input_gets_its_own_error(gateway, gate):
    http = gateway(max_queued_characters=1)
    gate.open = False
    with send_raw(http), send_raw(http):
        wait_until(lambda: admitted(http) == 2)
        assert {refusal(translate(http)) for _ in range(100)} == {(503, "overloaded")}
        assert refusal(translate(http, target_lang="ja")) == (400, "unsupported_language")
        deepl = http.post("/v2/translate", json={"text": ["Hello."], "target_lang": "DE"})
        assert (deepl.status_code, deepl.json().keys()) == (503, {"message"})


@pytest.mark.parametrize("stream", [False, True])
def test_the_deadline_ends_a_request_and_frees_its_work(gateway, gate, stream):
    http = gateway(request_timeout=2)
    gate.open = False
    response = translate(http, stream=stream, source_lang="en")
    assert refusal(response) == (504, "deadline_exceeded")
    wait_until(lambda: not gate.waiting and not admitted(http))


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"cache": False}])
def test_a_hang_up_frees_its_work(gateway, gate, fields):
    http = gateway()
    gate.open = False
    with send_raw(http, text="One is here. Two are there.", **fields):
        wait_until(lambda: gate.waiting == 2)
    wait_until(lambda: not gate.waiting and not admitted(http))


def test_a_hang_up_in_the_middle_of_a_stream_frees_its_work(gateway, gate):
    http = gateway()
    gate.open, gate.free_passes = False, 1
    connection = send_raw(http, text="One is here. Two are there.", stream=True)
    wait_until(lambda: gate.waiting)
    assert status_of(connection) == 200
    wait_until(lambda: not gate.waiting and not admitted(http))


@pytest.mark.parametrize(
    ("error", "code"),
    [(TolkaError("Too late.", "deadline_exceeded", 504), None), (KeyError(), "internal_error")],
)
def test_a_stream_that_fails_midway_ends_with_an_error(gateway, gate, error, code):
    http = gateway()
    gate.open, gate.free_passes, gate.error = False, 1, error
    fields = {"text": "One is here. Two are there.", "target_lang": "de", "stream": True}
    with http.stream("POST", "/translate", json=fields) as response:
        gate.open = True
        response.read()
    *deltas, (name, data) = events(response)
    assert {name for name, _ in deltas} == {"delta"}
    assert (name, data["code"]) == ("error", code or error.code)
