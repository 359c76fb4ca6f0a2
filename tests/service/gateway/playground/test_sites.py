"""Other sites and an extension, in a real browser. Every name here leads to this machine."""

import json

import pytest
from playwright.sync_api import sync_playwright
from starlette.responses import HTMLResponse

from tests.fixtures.app import serving
from tests.fixtures.programs import require_program
from tests.service.gateway.calls import HAUS
from tests.service.gateway.playground.conftest import PATIENCE, QUIET
from tests.service.gateway.playground.page import HOUSE
from tests.service.gateway.test_sites import TERMS

POST = """async ([url, fields]) => {
    const body = new URLSearchParams(fields);
    const response = await fetch(url, { method: "POST", body });
    return [response.status, await response.text()];
}"""
MANIFEST = {
    **{"manifest_version": 3, "name": "Translator", "version": "1"},
    **{"background": {"service_worker": "worker.js"}, "host_permissions": ["http://127.0.0.1/*"]},
}


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    extension = tmp_path_factory.mktemp("extension")
    (extension / "manifest.json").write_text(json.dumps(MANIFEST))
    (extension / "worker.js").touch()
    (extension / "popup.html").write_text("<p>Translator")
    flags = [flag.replace("MAP *", "MAP *.example 127.0.0.1, MAP *") for flag in QUIET]
    flags += [f"--load-extension={extension}", "--no-proxy-server"]
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"),
            executable_path=require_program("chromium"),
            args=flags,
            ignore_default_args=["--disable-extensions"],
        )
        context.set_default_timeout(PATIENCE)
        yield context
        context.close()


def glossaries(http):
    return http.get("/v2/glossaries").json()["glossaries"]


def test_a_name_that_was_pointed_at_the_service_reads_nothing(profile, gateway):
    port = gateway().base_url.port
    assert profile.new_page().goto(f"http://other.example:{port}/v2/glossaries").status == 403


@pytest.mark.parametrize("name", ["other.example", "127.0.0.1"])
@pytest.mark.parametrize("policy", ["origin", "no-referrer"])  # the second sends `Origin: null`
def test_another_pages_form_and_image_do_nothing(profile, gateway, gate, name, policy):
    http = gateway()
    inputs = "".join(f'<input name={field} value="{value}">' for field, value in TERMS.items())
    html = f"""<meta name=referrer content={policy}>
        <img src="{http.base_url.join("/v2/translate?text=Hello&target_lang=DE")}">
        <form method=post action="{http.base_url.join("/v2/glossaries")}">{inputs}<button>Go"""

    async def site(scope, receive, send):
        if scope["type"] == "http":
            await HTMLResponse(html)(scope, receive, send)

    with serving(site) as url, profile.new_page() as page:
        page.goto(url.replace("127.0.0.1", name))
        with page.expect_response("**/v2/glossaries") as sent:
            page.click("button")
        assert sent.value.status == 403
        page.wait_for_url("**/v2/glossaries")  # closing a page while it navigates can hang
    assert (glossaries(http), list(gate.requests)) == ([], [])


def test_the_playground_works_under_an_allowed_name(profile, gateway):
    port = gateway(allowed_hosts="tolka.example").base_url.port
    with profile.new_page() as page:
        page.goto(f"http://tolka.example:{port}/")
        page.fill("#source", HOUSE)
        page.locator("#target", has_text=HAUS).wait_for()
        assert page.evaluate(POST, ["v2/glossaries", TERMS])[0] == 201


def test_an_extension_translates_and_stores_nothing(profile, gateway):
    http = gateway()
    [worker] = profile.service_workers or [profile.wait_for_event("serviceworker")]
    with profile.new_page() as popup:
        popup.goto(worker.url.replace("worker.js", "popup.html"))
        fields = {"q": HOUSE, "source": "en", "target": "de"}
        assert HAUS in popup.evaluate(POST, [str(http.base_url.join("/translate")), fields])[1]
        assert popup.evaluate(POST, [str(http.base_url.join("/v2/glossaries")), TERMS])[0] == 403
    assert glossaries(http) == []
