"""Correcting typed text and markup, a sentence at a time."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS
from tests.service.gateway.playground.page import (
    HOUSE,
    UNSURE,
    alternative,
    correct,
    screenshots,
    sentence,
    settled,
)

TINY = "Das Haus ist winzig."


def test_edits_and_alternatives_outlast_other_changes_and_a_reload(visit, app_url):
    page = visit(app_url)
    page.fill("#source", f"{HOUSE} The cat drinks milk.")
    settled(page, "Katze")
    sentence(page, HAUS).click()
    page.fill("#correction-text", TINY)
    page.keyboard.press("Escape")  # however it is closed
    sentence(page, "Katze").click()
    other = alternative(page).inner_text()
    alternative(page).click()

    page.fill("#source", f"The garden is large.\n\n{HOUSE}  The cat drinks milk. ")
    settled(page, "Garten")
    expect(page.locator(".corrected")).to_have_text([TINY, other])
    page.select_option("#target-lang", "fr")
    settled(page, "La maison est petite.")
    page.select_option("#target-lang", "de")
    page.reload()
    expect(page.locator(".corrected")).to_have_text([TINY, other])

    correct(page, TINY, " ")
    expect(page.locator("#target")).to_contain_text(HAUS)


def test_a_correction_of_one_place_stays_there_when_an_equal_sentence_is_added(visit, app_url):
    page, text = visit(app_url), f"{HOUSE} The cat drinks milk. {HOUSE}"
    page.fill("#source", text)
    settled(page, "Katze")
    page.locator(".sentence").last.click()
    page.uncheck("#everywhere")
    page.fill("#correction-text", TINY)
    page.fill("#source", f"{HOUSE} The garden is large. {text}")
    settled(page, "Garten")
    expect(page.locator(".sentence", has_text="Haus")).to_have_text([HAUS, HAUS, TINY])
    page.fill("#source", f"The cat drinks milk. {HOUSE}")
    expect(page.locator(".sentence", has_text="Haus")).to_have_text([TINY])


def test_warnings_are_explained_counted_and_ended_by_an_edit(visit, app_url, tmp_path):
    page = visit(app_url)
    russian = "Сегодня очень хорошая погода, и мы идём гулять в парк."
    page.select_option("#source-lang", "en")
    page.fill("#source", f"{HOUSE} {UNSURE} The cat drinks milk.\n\n{russian}")
    settled(page, "Katze")
    expect(page.locator(".count")).to_have_text("2 sentences need a look")
    reason = "node => getComputedStyle(node, '::after').content"
    assert "unsure" in page.locator(".unsure").first.evaluate(reason)
    expect(page.locator("#warnings")).to_be_empty()
    screenshots(page, tmp_path / "marks")

    page.click(".next")
    expect(page.locator("#correction-source")).to_have_text(UNSURE)
    expect(page.locator("#correction-standing")).to_contain_text("Confidence")
    expect(page.locator("#alternatives-note")).not_to_contain_text("Looking")
    screenshots(page, tmp_path / "editor")
    page.fill("#correction-text", "Gepunktete Linien rasten ein.")
    expect(page.locator("#reasons")).to_be_empty()
    expect(page.locator("#correction-standing")).to_have_text("Corrected")
    expect(page.locator(".count")).to_have_text("1 sentence needs a look · 1 corrected")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#correction-source")).to_have_text(russian)
    page.click("#done")

    sentence(page, "Gepunktete Linien").click()
    page.click("#undo")
    expect(page.locator(".count")).to_have_text("2 sentences need a look")


@pytest.mark.parametrize(
    ("format", "source", "wanted"),
    [
        (
            "html",
            "<p>The <b>house</b> is small. The garden is large.</p>",
            "<p>Mein <b>Haus</b> ist &lt;winzig&gt;. Der Garten ist groß.</p>",
        ),
        (
            "markdown",
            "- The **house** is small. The garden is large.",
            "- Mein **Haus** ist \\<winzig>. Der Garten ist groß.",
        ),
    ],
)
def test_markup_is_corrected_by_sentence(visit, app_url, tmp_path, format, source, wanted):
    page = visit(app_url, permissions=["clipboard-read", "clipboard-write"])
    page.select_option("#format", format)
    page.fill("#source", source)
    expect(page.locator(".original")).to_have_text([HOUSE, "The garden is large."])
    correct(page, HAUS, "Mein Haus ist <winzig>.")
    page.click("#copy-translation")
    wait_until(lambda: page.evaluate("navigator.clipboard.readText()") == wanted)
    screenshots(page, tmp_path / "markup", full_page=True)
    page.fill("#source", f"The cat drinks milk.\n\n{source}")
    settled(page, "Katze")
    assert page.locator("#target").text_content().endswith(wanted)


def test_a_correction_that_drops_code_is_marked(visit, app_url):
    page = visit(app_url)
    page.select_option("#format", "markdown")
    page.fill("#source", "Run `make` first.")
    sentence(page, "`make`").click()
    page.fill("#correction-text", "Baue es zuerst.")
    expect(page.locator("#reasons")).to_contain_text("lacks some code")
    page.fill("#correction-text", "Starte zuerst `make`.")
    settled(page, "Starte zuerst `make`.")
    expect(page.locator(".unsure")).to_have_count(0)


def test_equal_sentences_are_corrected_together_or_alone(visit, app_url):
    page = visit(app_url)
    page.select_option("#format", "markdown")
    page.fill("#source", f"- {HOUSE}\n" * 3)
    correct(page, HAUS, TINY)
    page.locator(".sentence").nth(1).click()
    page.fill("#correction-text", "Das Haus ist eng.")
    page.get_by_label("Also in 2 other places").uncheck()
    settled(page, f"- {TINY}\n- Das Haus ist eng.\n- {TINY}")


def test_a_browser_that_stores_nothing_says_so(visit, app_url):
    page = visit(app_url)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('Full') } }")
    page.fill("#source", HOUSE)
    sentence(page, HAUS).click()
    page.fill("#correction-text", TINY)
    expect(page.locator("#reasons")).to_contain_text("a reload would lose corrections")
    page.fill("#source", f"{HOUSE} The garden is large.")
    settled(page, f"{TINY} Der Garten")
