"""Choosing and uploading a glossary and a memory, and saving a correction to the memory."""

import pytest
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS
from tests.service.gateway.playground.page import (
    HOUSE,
    choose,
    correct,
    download,
    screenshots,
    sentence,
    settled,
    upload,
)

TINY = "Das Haus ist winzig."


@pytest.mark.parametrize(
    "table",
    [
        "Notes;German;English\r\nfür uns;Palast;house\r\n;#N/A;small\r\n".encode("cp1252"),
        "en\tde\r\nhouse\tPalast\r\n".encode("utf-16"),
    ],
    ids=["Excel's CSV", "Unicode text"],
)
def test_a_glossary_is_uploaded_as_a_spreadsheet_saves_it(visit, gateway, tmp_path, table):
    http = gateway()
    page = visit(http.base_url)
    page.fill("#source", HOUSE)
    settled(page, HAUS)
    page.click("#open-resources")
    page.set_input_files("#glossary-file", upload("terms.csv", "one column"))
    expect(page.locator("#resource-note")).to_contain_text("No row has two columns")
    page.set_input_files("#glossary-file", upload("terms.csv", "house,Heim\nhouse,Palast"))
    expect(page.locator("#resource-note")).to_contain_text("Lines 1 and 2 translate 'house' diff")
    page.set_input_files("#glossary-file", upload("terms.csv", table))
    expect(page.locator("#resource-note")).to_contain_text("terms.csv has 1 term.")
    settled(page, "Palast")
    screenshots(page, tmp_path / "glossary")
    page.click("#close-resources")
    expect(page.locator("#open-resources")).to_have_text("Using terms.csv")
    choose(page, {"a.txt": HOUSE})
    page.click(".review")
    page.select_option("#target-lang", "fr")  # it has no terms for French
    settled(page, "La maison est petite.")
    page.select_option("#target-lang", "de")

    page.click("#open-resources")
    page.click("#delete-glossary")
    page.click("#agree")
    settled(page, HAUS)
    assert http.get("/v3/glossaries").json()["glossaries"] == []
    page.click("#close-resources")
    correct(page, "Palast", "Der Palast ist eng.")
    assert download(page, "a.txt")[1] == "Der Palast ist eng."


def test_a_stored_memory_is_chosen_and_takes_a_correction(visit, gateway, tmp_path):
    http = gateway()
    pair = {"source_lang": "en", "target_lang": "de"}
    file = ("team.csv", f"en,de\n{HOUSE},{TINY}\n")
    id = http.post("/memories", data=pair, files={"file": file}).json()["memory_id"]
    page = visit(http.base_url)
    page.fill("#source", f"{HOUSE} The house is smart.")
    page.click("#open-resources")
    page.select_option("#memory", label="team.csv (1 sentence)")
    page.click("#close-resources")
    settled(page, TINY)
    page.locator(".sentence").last.click()
    expect(page.locator("#alternatives small")).to_contain_text(f"In the memory for “{HOUSE}”")
    page.fill("#correction-text", "Das Haus ist schick.")
    page.click("#remember")
    expect(page.locator("#memory-note")).to_have_text("Saved to the memory “team.csv”.")
    screenshots(page, tmp_path / "saved")
    assert "Das Haus ist schick." in http.get(f"/memories/{id}/tmx").text

    http.delete(f"/memories/{id}")
    page.fill("#source", HOUSE)
    expect(page.locator("#error")).to_contain_text("The chosen memory is gone")


def test_where_nothing_is_listed_the_page_finds_what_it_made(visit, gateway):
    http = gateway(allowed_hosts="tolka.example")
    assert http.get("/memories").status_code == 403
    page = visit(http.base_url)
    choose(page, {"a.txt": HOUSE})
    page.click(".review")
    sentence(page, HAUS).click()
    page.fill("#correction-text", TINY)
    page.click("#remember")
    expect(page.locator("#memory-note")).to_have_text("Saved to the memory “My corrections”.")
    page.fill("#source", HOUSE)
    settled(page, TINY)

    page.click("#open-resources")
    page.set_input_files("#memory-file", upload("old.tsv", f"{HOUSE}\tEin Häuschen.\n"))
    settled(page, "Ein Häuschen.")
    page.reload()
    settled(page, "Ein Häuschen.")
    page.click("#open-resources")
    page.select_option("#memory", label="My corrections (1 sentence)")
    settled(page, TINY)
