"""The page while the service is stopped or full, or its keys have changed."""

import time

import httpx
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS
from tests.service.gateway.playground.page import HOUSE, PHONE, settled


def test_a_stopped_service_is_reported_in_view_and_tried_again(visit, running_app, tmp_path):
    with running_app(api_keys=["old"]) as url:
        page = visit(url, **PHONE)
        page.keyboard.type("old\n")
        expect(page.locator("#key-form")).to_be_hidden()
    page.fill("#source", f"{HOUSE}\n" * 40)
    page.evaluate("scrollTo(0, 700)")
    expect(page.get_by_role("alert")).to_have_text("The service cannot be reached.")
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
    page.screenshot(path=tmp_path / "stopped.png")

    with running_app(api_keys=["new"], port=httpx.URL(url).port):
        expect(page.get_by_role("alert")).to_contain_text("That key is wrong")
        expect(page.locator("#key-error")).to_be_in_viewport(ratio=1)
        page.screenshot(path=tmp_path / "wrong-key.png")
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
    expect(page.get_by_role("alert")).to_contain_text("1 requests a minute")
    assert int(page.locator("#countdown").inner_text().split()[-2]) > 8  # the page's own longest
    page.fill("#source", "")
    page.wait_for_timeout(1200)  # past the countdown's next second
    expect(page.locator("#problem")).to_be_hidden(timeout=1000)


def test_a_service_that_is_down_while_the_page_loads(visit, app_url):
    page = visit(app_url, wait=False, **PHONE)
    page.route("**/languages", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.goto(app_url)
    expect(page.get_by_role("alert")).to_have_text("The service answered 502.")
    page.fill("#source", HOUSE)
    page.unroute("**/languages")
    settled(page, HAUS)
