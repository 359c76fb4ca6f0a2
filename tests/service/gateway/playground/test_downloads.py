"""The page while a model is downloaded, and when a pair has none."""

import re

from playwright.sync_api import expect

from tests.service.gateway.playground.page import screenshots, settled
from tests.service.models.test_on_demand import OPUS, hub, serve, toys  # noqa: F401


def test_a_download_is_shown_and_so_is_a_pair_without_a_model(
    visit,
    serve,  # noqa: F811
    hub,  # noqa: F811
    monkeypatch,
    tmp_path,
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT", 120)
    page = visit(serve("en-de", "en-fr").base_url)
    hub.faults["model.safetensors"] = "stall"
    page.select_option("#source-lang", "en")
    page.select_option("#target-lang", "fr")
    page.fill("#source", "three one")
    downloads = page.locator("#downloads")
    expect(downloads).to_contain_text(re.compile(rf"Downloading {OPUS}en-fr: \d+ of \d+ MB"))
    expect(downloads.get_by_role("progressbar")).to_be_in_viewport()
    screenshots(page, tmp_path / "downloading")
    hub.resume.set()
    settled(page, "trois un")
    expect(downloads).to_be_empty()

    page.select_option("#target-lang", "es")
    expect(page.locator("#error")).to_contain_text("No model for en to es.")
    expect(page.locator("#countdown")).to_be_empty()
    page.screenshot(path=tmp_path / "no-model.png")
    page.select_option("#target-lang", "de")
    settled(page, "drei eins")
    expect(page.locator("#problem")).to_be_hidden()
