"""DeepLX, kiss-translator and Immersive Translate, with the bodies that those tools send."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import admitted, translate
from tests.service.gateway.dialects.clients import HAUS, HOUSE
from tolka.errors import TolkaError
from tolka.gateway.access.admission import Admission
from tolka.settings import Settings

BUDGET = Settings().max_queued_characters
EXTENSION = {"Origin": "chrome-extension://abcdefgh", "Authorization": "Bearer"}
BODIES = {
    "/deeplx": {"text": HOUSE, "source_lang": "", "target_lang": "DE"},
    "/kiss": {"text": HOUSE, "from": "auto", "to": "de"},
    "/imme": {"text_list": [HOUSE], "source_lang": "auto", "target_lang": "de"},
}
CHINESE = "这所房子很小，但是花园很大。"


def test_each_protocol_answers_an_extension_in_its_own_form(http):
    deeplx, kiss, imme = (
        http.post(path, json=body, headers=EXTENSION).json() for path, body in BODIES.items()
    )
    assert isinstance(deeplx.pop("id"), int)
    assert deeplx == {
        **{"code": 200, "data": HAUS, "alternatives": [], "method": "Free"},
        **{"source_lang": "EN", "target_lang": "DE"},
    }
    assert kiss == {"text": HAUS, "src": "en"}
    assert imme == {"translations": [{"text": HAUS, "detected_source_lang": "en"}]}


@pytest.mark.parametrize("path", BODIES)
def test_a_web_page_may_not_call_and_bad_input_gets_a_400(http, path):
    page = {"Origin": "https://example.org"}
    assert http.post(path, json=BODIES[path], headers=page).json()["code"] == 403
    for body in {"to": "de"}, BODIES[path] | {"to": "ja", "target_lang": "JA"}:
        response = http.post(path, json=body)
        assert (response.status_code, response.json().keys()) == (400, {"code", "message"})


def test_the_key_is_in_the_header_or_the_query_and_is_never_logged(gateway, log):
    http = gateway(api_keys=["s3cret"])
    for path, body in BODIES.items():
        assert http.post(path, json={}, headers=EXTENSION).status_code == 401
        assert http.post(f"{path}?token=wrong", json=body).status_code == 401
        assert http.post(f"{path}?token=s3cret", json=body, headers=EXTENSION).is_success
        assert http.post(path, json=body, headers={"Authorization": "Bearer s3cret"}).is_success
    wait_until(lambda: "/imme" in log.getvalue())
    assert "s3cret" not in log.getvalue()


def test_a_text_that_cannot_be_translated_does_not_fail_its_neighbours(http):
    others = [CHINESE, "", "42", "→", "Das ist schon ein deutscher Satz."]
    response = http.post("/kiss", json={"texts": [*others, HOUSE], "from": "auto", "to": "de"})
    translations = response.json()["translations"]
    assert [each["text"] for each in translations] == [*others, HAUS]
    assert (translations[0]["src"], translations[4]["src"]) == ("zh-CN", "de")
    assert "unsupported_language" in response.headers["x-tolka-warnings"]


@pytest.mark.parametrize("chinese", ["zh-CN", "ZH", "ZH-HANS"])
def test_the_tools_codes_for_chinese(polyglot, chinese):
    for source, target in ("EN", chinese), (chinese, "EN"):
        body = {"text": "one two", "source_lang": source, "target_lang": target}
        assert polyglot.post("/deeplx", json=body).json()["source_lang"] == source[:2].upper()


@pytest.mark.parametrize(
    "text",
    [
        "Read <i1>the <i2>new</i2> guide</i1> before you start.",
        "Press <b0></b0> to open the <b1></b1> menu.",
        "Click {0} to save {{1}} files.",
        "See <a id=0>the house</a> and <a i=1>the garden</a>.",
        "Click [1] and then [[2]] to go on.",
        "Tom &amp; Mary live <i1>in the house</i1>{1}near the river.",
    ],
)
def test_tags_and_placeholders_come_back_whole(http, text):
    markup = re.compile(r"<[^>]*>|\{+\d\}+|\[+\d\]+|&\w+;")
    translated = http.post("/kiss", json={"text": text, "from": "en", "to": "de"}).json()["text"]
    assert translated != text
    assert sorted(markup.findall(translated)) == sorted(markup.findall(text))


def test_a_page_waits_for_room_and_leaves_some_to_others(gateway, gate):
    http = gateway(max_queued_characters=600)  # room for 11 of these at once
    gate.open = False
    with ThreadPoolExecutor(40) as pool:
        page = [pool.submit(http.post, "/kiss", json=BODIES["/kiss"]) for _ in range(40)]
        wait_until(lambda: admitted(http) == 3)
        other = translate(http, text="42")  # needs room, but no model
        gate.open = True
    assert other.status_code == 200
    assert [each.result().json()["text"] for each in page] == [HAUS] * 40


async def take_turn(admission, until, line="page", model_is_loading=False, seconds=600):
    async with admission.turn(line, 440, 500, seconds):
        with admission.admit(440), ExitStack() as stack:
            if model_is_loading:
                stack.enter_context(admission.set_aside(440))
            await until.wait()


@pytest.mark.parametrize("model_is_loading", [False, True])
async def test_600_long_texts_at_once_all_get_in_and_hold_up_no_other_line(model_is_loading):
    admission, done, at_once = Admission(BUDGET), asyncio.Event(), asyncio.Event()
    at_once.set()
    page = asyncio.gather(*(take_turn(admission, done, "a", model_is_loading) for _ in range(600)))
    await asyncio.create_task(take_turn(admission, at_once, "b"))
    assert admission.work < BUDGET / 2
    done.set()
    await page
    assert (admission.work, admission.requests) == (0, 0)


async def test_the_lines_are_bounded_and_a_hang_up_frees_its_place():
    admission, done = Admission(BUDGET), asyncio.Event()
    tasks = [asyncio.create_task(take_turn(admission, done, n % 50)) for n in range(3000)]
    await asyncio.wait([tasks[-1]])
    assert tasks[-1].exception().code == "overloaded"
    assert admission.work < 1.1 * BUDGET
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    done.set()
    await take_turn(admission, done, 0)


async def test_a_line_that_takes_all_the_room_for_waiting_shuts_no_other_out():
    admission, done, at_once = Admission(BUDGET), asyncio.Event(), asyncio.Event()
    at_once.set()
    tasks = [asyncio.create_task(take_turn(admission, done, "a")) for _ in range(3000)]
    await asyncio.wait([tasks[-1]])
    assert tasks[-1].exception().code == "overloaded"
    await take_turn(admission, at_once, "b")
    done.set()
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_a_wait_in_line_ends_at_its_deadline():
    admission = Admission(400)
    with admission.admit(400), pytest.raises(TolkaError, match="full"):
        await take_turn(admission, asyncio.Event(), seconds=0)
