import json
from dataclasses import replace
from pathlib import PurePath

from bs4 import BeautifulSoup

from tolka import NearMatch, TranslatedSentence, TranslationWarning
from tolka.project.report import ReviewedFile, render_report

HOSTILE = '"><script>alert(1)</script> $rows &amp;'


def sentence(source, confidence=90.0, text="Text", warnings=(), where="line 1"):
    origin = "unchanged" if confidence is None else "model"
    return TranslatedSentence(source, text, confidence, origin, warnings, where)


def page(*files):
    return BeautifulSoup(render_report(files, PurePath("a.HTML")), "html.parser")


def test_the_sentences_of_all_files_come_least_sure_first():
    foreign = TranslationWarning("unsupported_language", "It is Russian.")
    first = [sentence("42", None), sentence("sure"), sentence("lost", 0.0)]
    second = [
        sentence("unsure", 30.0, where="menu.open"),
        sentence("дом", None, warnings=(foreign,)),
    ]
    files = ReviewedFile("a.md", "de", first, ()), ReviewedFile("\udcff.json", "fr", second, ())
    rows = json.loads(render_report(files, PurePath("a.json")))
    order = ["дом", "lost", "unsure", "sure", "42"]
    assert [row["source"] for row in rows] == order
    assert rows[2] == {
        **{"file": "?.json", "where": "menu.open", "source": "unsure", "text": "Text"},
        **{"confidence": 30.0, "origin": "model", "warnings": [], "target_lang": "fr"},
    }
    cells = [[cell.text.strip() for cell in row("td")] for row in page(*files).tbody("tr")]
    assert [row[2] for row in cells] == order
    assert cells[2] == ["30", "?.json (fr) menu.open", "unsure", "Text"]


def test_what_users_wrote_stays_text_and_nothing_is_loaded():
    warning, other = (TranslationWarning(HOSTILE, f"“{HOSTILE}” {n}", HOSTILE) for n in range(2))
    sentences = [sentence(HOSTILE, 10.0, f"שלום {HOSTILE}" + "ם" * 40, (warning,), HOSTILE)]
    soup = page(ReviewedFile(HOSTILE, HOSTILE, sentences, (warning, other)))
    assert soup.select("script, [src], [href]") == []
    assert soup.td.find_next("p").text == HOSTILE
    assert HOSTILE in soup.title.text
    assert [item.text[-1] for item in soup("li")] == ["1", "0"]  # each once


def test_a_memorys_sentences_are_marked_and_a_near_match_is_shown_as_text():
    remembered = replace(sentence("known", 100), origin="memory")
    near = replace(sentence("similar"), near_match=NearMatch(HOSTILE, HOSTILE, 82))
    soup = page(ReviewedFile("a.po", "de", [remembered, near], ()))
    assert [row.td.text.strip() for row in soup.tbody("tr")] == ["90", "memory"]
    assert "82%" in soup.aside.text and [p.text for p in soup.aside("p")] == [HOSTILE] * 2
    assert soup.select("script") == []


def test_a_sentence_runs_in_the_direction_of_its_language():
    texts = ["{fileName} נשמר", "הבית קטן מאוד והגינה גדולה מאוד", "Excalidraw+"]
    sentences = [sentence("שלום means hello", text=text) for text in texts]
    soup = page(ReviewedFile("a.json", "he", sentences, ()))
    assert [p["dir"] for p in soup.select("p[lang=he]")] == ["rtl", "rtl", "ltr"]
    assert soup.select_one("p[lang=he] bdi").text == "{fileName}"
    assert soup.select_one("td p")["dir"] == "ltr"
