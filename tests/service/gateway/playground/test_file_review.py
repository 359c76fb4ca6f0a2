"""Reviewing a file side by side, and downloading it with its corrections."""

import io
import json
from itertools import count

import docx
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS, bearer
from tests.service.gateway.playground.page import (
    HOUSE,
    UNSURE,
    choose,
    correct,
    delete,
    download,
    row,
    screenshots,
    sentence,
    sign_in,
    upload,
)

TINY = "Das Haus ist winzig."


def test_a_word_file_is_reviewed_and_downloaded_with_corrections(visit, gateway, tmp_path):
    document, content = docx.Document(), io.BytesIO()
    document.add_heading("Results")
    paragraph = document.add_paragraph("The ")
    paragraph.add_run("house").bold = True
    paragraph.add_run(" is small.")
    document.add_table(1, 1).cell(0, 0).text = UNSURE
    document.save(content)
    http = gateway(api_keys=["ann"])
    page = visit(http.base_url)
    sign_in(page, "ann")
    choose(page, {"report.docx": content.getvalue()})
    page.click(".review")
    expect(page.locator(".original").first).to_have_text(UNSURE)
    expect(page.locator(".place").first).to_contain_text("table cell under “Results”")
    page.select_option(".order", "document")
    expect(page.locator(".original")).to_have_text(["Results", HOUSE, UNSURE])
    correct(page, HAUS, TINY)
    page.click(".next")
    page.fill("#correction-text", "Linien rasten ein.")
    screenshots(page, tmp_path / "file-editor")
    with page.expect_download() as started:
        page.click(".download")

    written = docx.Document(io.BytesIO(started.value.path().read_bytes()))
    assert written.paragraphs[1].text == TINY
    assert [run.text for run in written.paragraphs[1].runs if run.bold] == ["Haus"]
    assert written.tables[0].cell(0, 0).text == "Linien rasten ein."
    assert len(http.get("/jobs", headers=bearer("ann")).json()["jobs"]) == 1


def test_after_a_reload_the_original_is_asked_for_and_checked(visit, app_url, tmp_path):
    page, text = visit(app_url), f"{HOUSE}\n\nThe garden is large.\n"
    choose(page, {"notes.md": text})
    page.click(".review")
    correct(page, HAUS, TINY)
    page.reload()
    expect(row(page, "notes.md")).to_contain_text("1 corrected")
    expect(page.locator(".missing")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.click(".download")
    chooser.value.set_files(upload("notes.md", HOUSE))
    expect(page.get_by_role("alert")).to_contain_text("not the original")
    screenshots(page, tmp_path / "original", full_page=True)
    with page.expect_download() as started:
        page.click(".uncorrected")
    assert started.value.path().read_text().startswith(HAUS)

    with page.expect_download() as started:
        page.set_input_files(".missing input", upload("notes (1).md", text))
    assert started.value.path().read_text() == f"{TINY}\n\nDer Garten ist groß.\n"
    expect(page.locator(".missing")).to_be_hidden()

    page.click(".remove")
    expect(page.get_by_role("alertdialog")).to_contain_text("with your 1 correction")
    page.click("#agree")
    expect(page.locator(".file")).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0


def test_only_a_file_of_the_same_name_is_offered_the_corrections(visit, app_url, tmp_path):
    page = visit(app_url)
    choose(page, {"a.txt": HOUSE})
    page.click(".review")
    correct(page, HAUS, TINY)
    choose(page, {"b.txt": HOUSE, "a.txt": f"The garden is large. {HOUSE}"})
    assert download(page, "b.txt")[1] == HAUS
    expect(row(page, "b.txt").locator(".offer")).to_be_hidden()
    delete(page, "b.txt")
    later = page.locator(".file").last
    expect(later.locator(".offer")).to_contain_text("You corrected 1 sentence of this file")
    screenshots(page, tmp_path / "offer", full_page=True)
    with page.expect_download() as started:
        later.locator(".download").click()
    assert started.value.path().read_text() == f"Der Garten ist groß. {HAUS}"

    later.get_by_text("Use those corrections").click()
    page.locator(".remove").first.click()
    page.click("#agree")
    expect(page.locator(".file")).to_have_count(1)
    assert download(page, "a.txt")[1] == f"Der Garten ist groß. {TINY}"


def test_a_correction_without_its_placeholder_is_shown_before_it_is_downloaded(
    visit, app_url, tmp_path
):
    page, downloads = visit(app_url), []
    page.on("download", lambda each: downloads.append(each))
    choose(page, {"en.json": '{"hello": "The house of {name} is small."}'})
    page.click(".review")
    correct(page, "{name}", TINY)
    page.click(".download")
    expect(page.get_by_role("alert")).to_contain_text("Not downloaded yet")
    expect(sentence(page, TINY)).to_have_attribute("data-reason", "code missing")
    screenshots(page, tmp_path / "incomplete")
    correct(page, TINY, "{name} hat ein Häuschen.")
    assert json.loads(download(page, "en.json")[1]) == {"hello": "{name} hat ein Häuschen."}
    assert len(downloads) == 1


def test_what_was_reviewed_is_downloaded_though_the_model_changes_its_mind(
    visit, start_chat_app, chat_server
):
    sizes = ["klein", "winzig", "eng", "niedrig", "schmal", "alt", "neu"]
    calls = count()
    chat_server.default = lambda _: f"Das Haus ist {sizes[next(calls) % len(sizes)]}."
    page = visit(start_chat_app(cache_mb=0))
    choose(page, {"a.txt": f"{HOUSE}\nThe hut is small.\nThe shed is small."})
    page.click(".review")
    page.select_option(".order", "document")
    correct(page, "Das Haus", "Mein Haus ist fein.")
    reviewed = page.locator(".sentence").all_text_contents()
    asked = len(chat_server.calls)
    assert download(page, "a.txt")[1].splitlines() == reviewed
    assert len(chat_server.calls) > asked


def test_thousands_of_sentences_are_paged_searched_and_stepped_through(visit, app_url):
    lines = [HOUSE] * 3000
    lines[2500] = UNSURE
    page = visit(app_url)
    choose(page, {"long.txt": "\n\n".join(lines)})
    page.click(".review")
    expect(page.locator(".range")).to_have_text("1–20 of 3,000")
    expect(page.locator(".original").first).to_have_text(UNSURE)
    page.select_option(".order", "document")
    page.click(".later")
    expect(page.locator(".range")).to_have_text("21–40 of 3,000")
    page.click(".next")
    expect(page.locator(".range")).to_have_text("2,501–2,520 of 3,000")
    page.fill("#correction-text", "Linien rasten ein.")
    page.fill(".find", "rasten")
    expect(page.locator(".original")).to_have_text([UNSURE])
    assert download(page, "long.txt")[1].split("\n\n")[2499:2501] == [HAUS, "Linien rasten ein."]


def test_an_edit_made_while_the_file_is_written_is_in_the_download(visit, gateway, gate, tmp_path):
    page = visit(gateway(cache_mb=0).base_url)
    choose(page, {"a.txt": HOUSE})
    page.click(".review")
    correct(page, HAUS, TINY)
    gate.open = False
    with page.expect_download() as started:
        with page.expect_response("**/jobs"):
            page.click(".download")
        expect(page.locator(".state")).to_have_text("Writing your corrections")
        screenshots(page, tmp_path / "writing")
        correct(page, TINY, "Das Haus ist eng.")
        gate.open = True
    assert started.value.path().read_text() == "Das Haus ist eng."
