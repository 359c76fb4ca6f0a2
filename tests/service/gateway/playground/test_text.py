"""Translating text on the page at /."""

import json
import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.fixtures.programs import require_program
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, admitted
from tests.service.gateway.playground.page import HOUSE, UNSURE, alternative, screenshots, settled
from tolka.errors import TolkaError


def word(page, pane, text):
    return page.locator(f"#{pane} .word", has_text=text).first


def brightest(page, pane):
    """The word of the pane that is lit most."""
    return page.locator(f"#{pane} .word").evaluate_all("""words => {
        const weight = (word) => Number(word.style.getPropertyValue("--weight"));
        const [best] = words.filter(weight).sort((a, b) => weight(b) - weight(a));
        return best?.textContent;
    }""")


def test_typed_text_streams_in(visit, gateway, gate):
    http = gateway()
    page = visit(http.base_url)
    assert page.locator("#target-lang option").all_inner_texts() == ["French", "German", "Romanian"]
    gate.open, gate.free_passes = False, 1
    page.keyboard.insert_text(f"{HOUSE} The garden is large.")
    expect(page.locator("#target[aria-busy=true]")).to_contain_text(HAUS)
    assert "Garten" not in page.locator("#target").inner_text()
    gate.open = True
    settled(page, "Garten")
    expect(page.locator("#source-lang option").first).to_have_text("English (auto)")

    gate.open = False
    page.keyboard.type(" It rains.")
    wait_until(lambda: gate.waiting)
    page.fill("#source", "")  # abandons the request
    expect(page.locator("#target")).to_be_empty()
    wait_until(lambda: admitted(http) == 0)

    gate.open, gate.error = True, TolkaError("No decoder is up.", "overloaded", 503)
    page.fill("#source", f"{HOUSE} It snows.")
    expect(page.get_by_role("alert")).to_have_text("No decoder is up.")
    expect(page.locator("#target")).to_be_empty()


def test_pointing_at_a_word_lights_up_its_links(visit, app_url, tmp_path):
    page = visit(app_url)
    page.get_by_role("button", name="Example").click()
    settled(page, "Katze")
    word(page, "target", "Katze").hover()
    assert brightest(page, "mirror") == "cat"
    expect(page.locator("#reading")).to_contain_text("“Katze” came from “cat”")
    expect(page.locator("#heat-map th.chosen")).to_have_text("Katze")
    page.screenshot(path=tmp_path / "wide.png", full_page=True, animations="disabled")
    page.emulate_media(color_scheme="dark")
    word(page, "mirror", "milk").hover(force=True)  # it lies behind the textarea
    assert brightest(page, "target") == "Milch"
    page.screenshot(path=tmp_path / "dark.png", full_page=True, animations="disabled")

    page.fill("#source", f"🙂🙂 The garden is large. {HOUSE}")  # spans count code points
    settled(page, HAUS)
    expect(page.locator("#page")).to_have_text("Sentence 1 of 2")
    word(page, "target", "Haus").hover()
    assert brightest(page, "mirror") == "house"
    expect(page.locator("#page")).to_have_text("Sentence 2 of 2")
    page.locator("#heat-map tbody th", has_text="klein").hover()
    assert brightest(page, "mirror").startswith("small")


def test_an_unsure_sentence_is_marked_and_an_alternative_is_copied(visit, app_url, tmp_path):
    page = visit(app_url, permissions=["clipboard-read", "clipboard-write"])
    page.fill("#source", f"🙂 {HOUSE} {UNSURE}\n\nThe cat drinks milk.")
    settled(page, "Katze")
    before = page.locator("#target").text_content()
    _, house, unsure, _ = page.locator("#target .sentence").all()
    assert page.locator("#target .unsure").all_inner_texts() == [unsure.inner_text()]
    assert "wavy" in unsure.evaluate("node => getComputedStyle(node).textDecorationStyle")

    unsure.click()
    expect(page.locator("#reasons")).to_contain_text("unsure")
    expect(page.locator("#alternatives-note")).not_to_contain_text("Looking")
    page.screenshot(path=tmp_path / "unsure.png", full_page=True, animations="disabled")
    word(page, "target", "Haus").click()
    other = alternative(page).inner_text()
    alternative(page).click()
    page.click("#copy-translation")
    expect(page.locator("#copy-translation")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == before.replace(HAUS, other) != before
    word(page, "target", "Milch").hover()  # the later sentences keep their links
    assert brightest(page, "mirror").startswith("milk")

    house.click()
    page.click("#undo")
    assert page.locator("#target").text_content() == before


def test_by_keyboard_with_a_key(visit, gateway):
    page = visit(gateway(api_keys=["clé-secrète"]).base_url)
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("That key is wrong")
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("clé-secrète\n")  # in place of the wrong one, which is selected
    expect(page.locator("#source")).to_be_focused()
    page.keyboard.insert_text(HOUSE)
    settled(page, HAUS)
    for key in ["Tab"] * 5 + ["ArrowRight"] * 2:
        page.keyboard.press(key)
    assert brightest(page, "mirror") == "house"
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    other = alternative(page).inner_text()
    for key in ["Tab"] * 3 + ["ArrowDown", "ArrowUp", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#target .sentence:focus")).to_have_text(other)
    page.keyboard.press("Enter")
    expect(page.locator("#correction-text")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#correction")).to_be_hidden()
    expect(page.locator("#target .sentence")).to_be_focused()

    page.fill("#source", "It's $HOME's \"house\".")
    settled(page, "$HOME")
    command = page.locator("#curl").inner_text()
    assert "secrète" not in command
    expect(page.get_by_text("export TOLKA_API_KEY=")).to_be_visible()
    require_program("curl")
    environment = {"PATH": os.environ["PATH"], "TOLKA_API_KEY": "clé-secrète"}
    reply = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True)
    [translation] = json.loads(reply.stdout)["translations"]
    assert translation["text"] == page.locator("#target").inner_text()


def test_copy_takes_only_a_finished_translation_and_admits_a_refusal(visit, gateway, gate):
    page = visit(gateway().base_url, permissions=["clipboard-read", "clipboard-write"])
    copy = page.locator("#copy-translation")
    expect(copy).to_be_disabled()
    expect(page.locator("#curl-key")).to_be_hidden()
    page.fill("#source", HOUSE)
    copy.click()
    expect(copy).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == HAUS

    gate.open = False
    page.fill("#source", "The garden is large.")
    expect(page.locator("#target")).to_have_text(HAUS)
    assert copy.is_disabled()
    gate.open, gate.error = True, TolkaError("The engine failed.", "engine_failed", 500)
    expect(page.get_by_role("alert")).to_have_text("The engine failed.")
    assert copy.is_disabled()
    gate.error = None
    page.click("#retry")
    settled(page, "Garten")

    page.evaluate("""() => {
        navigator.clipboard.writeText = () => Promise.reject(new DOMException("Denied"));
        document.execCommand = () => false;
    }""")
    copy.click()
    expect(copy).to_contain_text("Not copied")
    assert "Garten" in page.evaluate("getSelection().toString()")


def test_on_a_phone_and_markup_stays_text(visit, app_url, tmp_path):
    page = visit(app_url, 375, 740, has_touch=True, is_mobile=True)
    page.get_by_role("button", name="Example").tap()
    settled(page, "Katze")
    word(page, "target", "Milch").tap()
    assert brightest(page, "mirror") == "milk"
    other = alternative(page).inner_text()
    page.screenshot(path=tmp_path / "narrow.png", full_page=True, animations="disabled")
    alternative(page).tap()
    expect(page.locator("#target")).to_have_text(other)

    markup = f"<img src=x onerror=alert(1)> {HOUSE} <script>alert({'2' * 80})</script>"
    page.fill("#source", markup)
    settled(page, "<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.select_option("#format", "html")
    settled(page, HAUS)
    page.locator(".sentence").tap()
    page.fill("#correction-text", "<img src=y onerror=alert(1)>")
    settled(page, "&lt;img src=y")
    assert page.locator("body > :not(header) :is(img, script)").count() == 0

    page.fill("#source", "Сегодня очень хорошая погода, и мы идём гулять.")
    expect(page.locator("#warnings")).to_contain_text("Russian")
    page.screenshot(path=tmp_path / "warning.png", full_page=True, animations="disabled")


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        (
            "HTML",
            f"<p>{HOUSE}</p>\n<pre>the cat drinks milk</pre>",
            "<pre>the cat drinks milk</pre>",
        ),
        ("Markdown", f"{HOUSE}\n\n```\nthe cat drinks milk\n```\n", "the cat drinks milk"),
    ],
)
def test_pasted_markup_is_offered_its_format(visit, app_url, tmp_path, name, text, code):
    page = visit(app_url)
    page.fill("#source", f"{HOUSE} Is 2 < 3 * 4 > 1? Ask <ann@example.org> about #5 [sic] (today).")
    expect(page.locator("#format-offer")).to_be_hidden()
    page.fill("#source", text)
    settled(page, HAUS)
    screenshots(page, tmp_path / "offer")
    page.get_by_role("button", name=f"Translate as {name}").click()
    settled(page, code)
    expect(page.locator("#format")).to_have_value(name.lower())
    expect(page.locator("#format-offer")).to_be_hidden()


def test_the_languages_and_the_format_outlast_a_reload(visit, app_url):
    page = visit(app_url)
    chosen = {"#source-lang": "en", "#target-lang": "ro", "#format": "markdown"}
    for picker, value in chosen.items():
        page.select_option(picker, value)
    page.reload()
    for picker, value in chosen.items():
        expect(page.locator(picker)).to_have_value(value)


@pytest.mark.parametrize("width", [1200, 390])
def test_on_long_text_copy_and_the_keyboards_place_stay_in_view(visit, app_url, tmp_path, width):
    page = visit(app_url, width)
    page.keyboard.insert_text(f"{HOUSE}\n\n" * 60)
    page.keyboard.type("The cat drinks milk.")
    settled(page, "Milch")
    expect(page.locator("#copy-translation")).to_be_in_viewport()
    expect(word(page, "mirror", "milk")).to_be_in_viewport()  # where the caret is
    expect(word(page, "target", "Milch")).to_be_in_viewport()
    screenshots(page, tmp_path / "long")
    page.focus("#target")
    for key, text in ("ArrowLeft", "Milch"), ("ArrowRight", "Das"):
        page.keyboard.press(key)
        while text not in page.locator("#target .chosen").inner_text():  # past the full stop
            page.keyboard.press(key)
        expect(page.locator("#target .chosen")).to_be_in_viewport()
    expect(word(page, "mirror", "house")).to_be_in_viewport()


def test_only_the_pages_own_files_are_served(http):
    assert "default-src 'self'" in http.get("/").headers["Content-Security-Policy"]
    assert http.get("/playground/app.js").headers["Content-Type"].startswith("text/javascript")
    assert http.get("/playground/__init__.py").status_code == 404
