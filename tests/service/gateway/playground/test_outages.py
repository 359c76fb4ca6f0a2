"""The page while the service is stopped or full, or its keys have changed."""

import re
import time

import httpx
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS, make_key
from tests.service.gateway.playground.page import (
    HOUSE,
    PHONE,
    choose,
    correct,
    download,
    row,
    screenshots,
    settled,
    sign_in,
)


def test_a_stopped_service_is_reported_in_view_and_tried_again(visit, running_app, tmp_path):
    with running_app(api_keys=["old"]) as url:
        page = visit(url, **PHONE)
        page.keyboard.type("old\n")
        expect(page.locator("#key-form")).to_be_hidden()
    page.fill("#source", f"{HOUSE}\n" * 40)
    page.evaluate("scrollTo(0, 700)")
    expect(page.get_by_role("alert")).to_have_text("The service cannot be reached.")
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
    screenshots(page, tmp_path / "stopped")

    with running_app(api_keys=["new"], port=httpx.URL(url).port):
        expect(page.get_by_role("alert")).to_contain_text("That key is wrong")
        expect(page.locator("#key-error")).to_be_in_viewport(ratio=1)
        screenshots(page, tmp_path / "wrong-key")
        page.keyboard.type("new\n")
        settled(page, HAUS)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_retry_after_is_heeded_even_while_typing(visit, app_url, tmp_path):
    page, sent = visit(app_url, **PHONE), []

    def full_at_first(route):
        sent.append(time.monotonic())
        if len(sent) > 1:
            return route.continue_()
        error = {"error": "The service is full.", "code": "overloaded"}
        return route.fulfill(status=503, json=error, headers={"Retry-After": "3"})

    page.route("**/translate", full_at_first)
    page.fill("#source", "The garden")
    expect(page.get_by_role("alert")).to_have_text("The service is full.")
    page.screenshot(path=tmp_path / "full.png")
    page.fill("#source", HOUSE)
    settled(page, HAUS)
    assert sent[-1] - sent[0] >= 2.9
    expect(page.locator("#problem")).to_be_hidden()


def test_a_rate_limit_is_counted_down(visit, gateway):
    page = visit(gateway(requests_per_minute=1).base_url)
    page.fill("#source", HOUSE)
    settled(page, HAUS)
    page.fill("#source", "The garden is large.")
    expect(page.get_by_role("alert")).to_have_text("This key may send 1 requests a minute.")
    assert int(page.locator("#countdown").inner_text().split()[-2]) > 8  # the page's own longest
    page.fill("#source", "")
    page.wait_for_timeout(1200)  # past the countdown's next second
    expect(page.locator("#problem")).to_be_hidden(timeout=5000)  # before the countdown ends


def test_a_service_that_is_down_while_the_page_loads(visit, app_url):
    page = visit(app_url, wait=False, **PHONE)
    page.route("**/languages", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.goto(app_url)
    expect(page.get_by_role("alert")).to_have_text("The service answered 502.")
    page.fill("#source", HOUSE)
    page.unroute("**/languages")
    settled(page, HAUS)


def test_a_request_that_hangs_is_reported_and_can_be_sent_again(visit, app_url, tmp_path):
    page, held = visit(app_url, wait=False), []
    page.clock.install()
    page.goto(app_url)
    expect(page.locator("#curl")).to_contain_text("curl")
    page.route(re.compile("/(translate|jobs)$"), lambda route: held.append(route), times=2)
    with page.expect_request("**/translate"):
        page.fill("#source", HOUSE)
    with page.expect_request("**/jobs"):
        choose(page, {"a.txt": HOUSE})
    page.clock.fast_forward(15_000)
    for place in page.locator("#problem"), row(page, "a.txt"):
        expect(place).to_contain_text("has not answered for 15 seconds")
    screenshots(page, tmp_path / "hanging")
    page.click("#retry")
    settled(page, HAUS)
    row(page, "a.txt").get_by_text("Try now").click()
    assert download(page, "a.txt")[1] == HAUS
    expect(page.get_by_text("has not answered").filter(visible=True)).to_have_count(0)


def test_a_used_up_quota_is_not_tried_again(visit, gateway):
    http = gateway(admin_key="admin")
    page, sent = visit(http.base_url, wait=False), []
    page.clock.install()
    page.goto(str(http.base_url))
    sign_in(page, make_key(http, characters_per_month=5)["key"])
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.fill("#source", HOUSE)
    choose(page, {"a.txt": HOUSE})
    for alert in page.locator("#error"), row(page, "a.txt").get_by_role("alert"):
        expect(alert).to_contain_text("quota is 5 characters a month")
    page.clock.fast_forward(60_000)
    expect(page.get_by_text("Trying again")).to_have_count(0)
    assert len(sent) == 2


def test_keys_are_turned_on_while_the_page_is_open_and_the_user_signs_out(
    visit, running_app, tmp_path
):
    with running_app() as url:
        page = visit(url)
        expect(page.locator("#sign-out")).to_be_hidden()
    with running_app(api_keys=["ann"], port=httpx.URL(url).port):
        page.fill("#source", HOUSE)
        expect(page.locator("#key")).to_be_focused()
        screenshots(page, tmp_path / "key")
        page.keyboard.type("ann\n")
        settled(page, HAUS)
        expect(page.locator("#curl")).to_contain_text("Bearer $TOLKA_API_KEY")
        expect(page.locator("#curl-key")).to_be_visible()
        correct(page, HAUS, "Das Haus ist winzig.")
        choose(page, {"a.txt": HOUSE})
        page.click(".review")
        correct(page, HAUS, "Das Haus ist eng.")

        page.click("#sign-out")
        expect(page.get_by_role("alertdialog")).to_contain_text("your text and 2 corrections")
        screenshots(page, tmp_path / "sign-out")
        with page.expect_navigation():
            page.click("#agree")
        expect(page.locator("#key")).to_be_focused()
        expect(page.locator("#source")).to_have_value("")
        kept = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert not re.search("ann|house|Haus", kept)
        page.keyboard.type("ann\n")
        assert download(page, "a.txt")[1] == HAUS


def test_messages_name_no_flag_field_or_setting(visit, gateway):
    page = visit(gateway(max_characters=70, max_elements=50).base_url)
    page.fill("#source", "Сегодня очень хорошая погода, и мы идём гулять.")
    expect(page.locator("#warnings")).to_contain_text("choose its language above")
    stale = f'#, fuzzy\n#| msgid "Old"\nmsgid "{HOUSE}"\nmsgstr "Alt"\n'
    choose(page, {"de.po": stale, "lines.txt": "a\n" * 51})
    expect(row(page, "de.po")).to_contain_text("made for another message. Correct it in the file.")
    expect(row(page, "lines.txt")).to_contain_text("the limit is 50. Split it into parts.")
    assert not re.search("--update|source_lang|TOLKA_", page.locator("main").inner_text())
    page.fill("#source", HOUSE * 4)
    expect(page.locator("#error")).to_have_text(
        "There are 76 characters, and the limit is 70. Split it into parts."
    )
