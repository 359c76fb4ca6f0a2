from playwright.sync_api import expect

from tests.fixtures.chat import completion
from tests.service.gateway.playground.page import HOUSE, screenshots, settled


def test_context_and_formality_are_offered_only_with_a_chat_model(visit, app_url):
    expect(visit(app_url).locator("#wishes")).to_be_hidden()


def test_a_model_without_alignment_and_confidence(visit, start_chat_app, chat_server, tmp_path):
    garden = "The garden is large."
    chat_server.answers[HOUSE] = "Das Haus ist klein."
    chat_server.answers[garden] = completion("Der Garten ist groß.", finish_reason="length")
    page = visit(start_chat_app())
    page.fill("#context", "@bungalow")
    page.select_option("#formality", "prefer_less")
    page.fill("#source", f"{HOUSE} {garden}")
    settled(page, "Das Haus ist klein. Der Garten ist groß.")
    assert any("@bungalow" in each and "informal" in each for each in chat_server.prompts)
    expect(page.locator("#reading")).to_contain_text("no attention")
    screenshots(page, tmp_path / "chat")

    page.locator("#target .unsure").click()
    expect(page.locator("#reasons")).to_contain_text("cut off")
    expect(page.locator("#alternatives-note")).to_have_text("The model has no other translation.")

    chat_server.default = "Die Tür ist offen."
    file = {"name": "door.txt", "mimeType": "text/plain", "buffer": b"The door is open."}
    page.set_input_files("#file", file)
    expect(page.locator(".file .download")).to_be_visible()
    assert any("@bungalow" in each and "The door" in each for each in chat_server.prompts)
    expect(page.locator("#curl")).to_contain_text("--form-string 'context=@bungalow'")
