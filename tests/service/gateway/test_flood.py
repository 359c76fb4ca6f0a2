import asyncio
from types import SimpleNamespace

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import admitted, refusal, send_raw, status_of, translate
from tolka.gateway import flood


@pytest.fixture
def clock(monkeypatch):
    """Stands still, and notes each nap with the CPU readings that were still to come."""
    clock = SimpleNamespace(now=0, cpu=[], naps=[])
    clock.monotonic = lambda: clock.now
    clock.thread_time = lambda: clock.cpu.pop(0) if clock.cpu else 0
    clock.sleep = lambda seconds: clock.naps.append(len(clock.cpu))
    monkeypatch.setattr(flood, "time", clock)
    return clock


async def test_many_refusals_share_one_nap_which_waits_until_the_work_is_done(clock):
    clock.cpu = [0, 1, 1, 2, 2, 2]  # before and after each glance: busy, busy, idle
    gateway = flood.Flood()
    for _ in range(3 * flood.REFUSALS_A_SECOND):
        gateway.note_refusal()
    while not clock.naps:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)
    assert clock.naps == [0]
    clock.now += 1
    assert not gateway.is_on


async def test_refusals_now_and_then_are_no_flood(clock):
    gateway = flood.Flood()
    for _ in range(3 * flood.REFUSALS_A_SECOND):
        clock.now += 2 / flood.REFUSALS_A_SECOND
        gateway.note_refusal()
        assert not gateway.is_on


def test_a_flood_is_refused_unread_but_only_while_there_is_no_room(clock, gateway, gate, log):
    http = gateway(max_queued_characters=1)
    gate.open = False
    held = [send_raw(http) for _ in range(2)]
    wait_until(lambda: admitted(http) == 2)
    for _ in range(flood.REFUSALS_A_SECOND):
        assert refusal(translate(http)) == (503, "overloaded")

    response = translate(http, target_lang="ja")
    assert (refusal(response), response.headers["retry-after"]) == ((503, "overloaded"), "1")
    assert "message" in http.post("/v2/translate", json={}).json()  # DeepL's form
    assert http.get("/languages").status_code == 200
    wait_until(lambda: '"route":"/v2/translate","status":503' in log.getvalue())

    gate.open = True
    assert [status_of(connection) for connection in held] == [200] * 2
    assert translate(http).status_code == 200
