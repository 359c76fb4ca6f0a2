"""The pages in a real browser. Screenshots are left in pytest's temporary folder."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fixtures.programs import require_program

PATIENCE = 120_000  # milliseconds
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
QUIET += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")  # no longer: while it runs, this thread can run no event loop
def browser():
    chromium = require_program("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """`visit(url)` opens the page. A script error or an outside request fails the test.

    With `wait=False` the tab stays blank, for the test to prepare.
    """
    faults, pages = [], []

    def open_page(url, width=1200, height=760, wait=True, **options):
        url = str(url).rstrip("/")
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        pages.append(page)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        if wait:
            page.goto(url)
            expect(page.locator("#curl")).to_contain_text("curl")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
