"""A reviewer's sentences in place of the model's, and sending a job twice."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import docx as python_docx
import pytest

from tests.fixtures.waiting import wait_until
from tests.service.formats.office.word import BOLD, docx, p, r
from tests.service.gateway.calls import HOUSE, bearer, events, refusal, translate, upload


def corrected(http, text, *corrections, **fields):
    listed = [
        dict(zip(("source", "text", "where", "occurrence"), c, strict=False)) for c in corrections
    ]
    fields = {"source_lang": "en", "sentences": True, "corrections": listed, **fields}
    return translate(http, text=text, **fields).raise_for_status().json()["translations"][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Der Garten ist riesig und ruhig.", "Der <i>Garten</i> ist <b>riesig</b> und ruhig."),
        ("Groß und still ist der Garten.", "<b>Groß</b> und still ist der <i>Garten</i>."),
        ("Der Park ist groß & <still>.", "Der <i>Park</i> ist <b>groß</b> &amp; &lt;still&gt;."),
    ],
)
def test_tags_follow_the_words_that_were_kept_moved_or_replaced(http, text, expected):
    html = "<p>The <i>garden</i> is <b>large</b> and quiet. The house is small.</p>"
    found = corrected(http, html, ("The garden is large and quiet.", text), format="html")
    assert found["text"] == f"<p>{expected} Das Haus ist klein.</p>"
    first, second = found["sentences"]
    assert (first["text"], first["origin"], first["confidence"]) == (text, "correction", None)
    assert (second["origin"], found["confidence"]) == ("model", second["confidence"])


def test_code_stays_code_and_what_is_dropped_comes_back_with_a_warning(http):
    source = "Run `a*b` before `test` at https://example.org today."
    text = "Vor `test` heute `a*b` auf https://example.org starten."
    found = corrected(http, source, (source, text), format="markdown")
    assert (found["text"], found["warnings"]) == (text, [])
    for lacking in text.replace(" `a*b`", ""), text.replace(" https://example.org", ""):
        found = corrected(http, source, (source, lacking), format="markdown")
        assert "`a*b`" in found["text"]
        assert [each["code"] for each in found["warnings"]] == ["correction_incomplete"]


def test_an_image_is_found_though_an_editor_changed_its_line_ends(http):
    image = '<img\r\n  src="a.png">'
    given = f"Press {image} now.", 'Jetzt <img\n  src="a.png"> tippen.'
    found = corrected(http, f"<p>{given[0]}</p>", given, format="html")
    assert (found["text"], found["warnings"]) == (f"<p>Jetzt {image} tippen.</p>", [])


def test_the_narrowest_correction_wins_and_an_unused_one_is_reported(http):
    given = [("Yes.", "A."), ("Yes.", "B.", "line 3"), ("Yes.", "C.", "line 3", 2)]
    given += [("Yes.", "D.", "line 9"), ("No.", "E.")]
    found = corrected(http, "Yes.\n\nYes. Yes.\n\nYes.\n", *given, format="markdown")
    assert found["text"] == "A.\n\nB. C.\n\nA.\n"
    unused = [(each["code"], each.get("where")) for each in found["warnings"]]
    assert unused == [("correction_unused", "line 9"), ("correction_unused", None)]


def test_a_stream_sends_the_corrected_text(http):
    corrections = [{"source": HOUSE["text"], "text": "Klein ist es."}]
    *deltas, _ = events(translate(http, stream=True, corrections=corrections))
    assert "".join(data["text"] for _, data in deltas) == "Klein ist es."


@pytest.mark.parametrize(
    "corrections", ["no", [{"source": "a"}], [{"source": "a", "text": "b\x01"}], [["a", "b"]]]
)
def test_bad_corrections_are_refused(http, corrections):
    for response in (
        translate(http, corrections=corrections),
        upload(http, corrections=json.dumps(corrections)),
    ):
        assert refusal(response) == (400, "invalid_request")
        assert "correction" in response.json()["error"]


@pytest.mark.parametrize("route", ["/translate/file", "/jobs"])
def test_a_word_file_is_sent_again_with_its_corrections(http, route):
    heading = '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Results</w:t></w:r></w:p>'
    garden = p("The garden is ", r("large", BOLD), ".")
    cell = f"<w:tbl><w:tblGrid/><w:tr><w:tc>{garden}</w:tc></w:tr></w:tbl>"
    file = {"file": ("a.docx", docx(p("Hello.") + heading + p("Good morning.") + cell))}

    def send(**fields):
        fields |= {"source_lang": "en", "target_lang": "de", "sentences": "true"}
        reply = http.post(route, data=fields, files=file).raise_for_status()
        if route == "/jobs":
            result = f"{reply.headers['location']}/result"
            reply = wait_until(lambda: (found := http.get(result)).is_success and found)
        return reply.json()

    sentences = send()["sentences"]
    assert [each["where"] for each in sentences] == [
        "paragraph 1",
        "paragraph 2 (heading “Results”)",
        "paragraph 3 (text under “Results”)",
        "paragraph 4 (table cell under “Results”)",
    ]
    reply = send(corrections=json.dumps([sentences[3] | {"text": "Der Hof ist weit."}]))
    [table] = python_docx.Document(BytesIO(base64.b64decode(reply["content"]))).tables
    runs = table.cell(0, 0).paragraphs[0].runs
    assert "".join(run.text for run in runs) == "Der Hof ist weit."
    assert [run.text for run in runs if run.bold] == ["weit"]


def test_a_job_that_is_sent_again_with_its_key_is_the_same_job(gateway, store):
    two = [gateway(api_keys="ann,bob", max_jobs_per_key=4, **store) for _ in range(2)]

    def send(n=0, key="ann", content=b"Hello.", token="once", target="de"):
        headers = bearer(key) | {"Idempotency-Key": token}
        body = {"data": {"target_lang": target}, "files": {"file": ("a.txt", content)}}
        return two[n % 2].post("/jobs", headers=headers, **body).raise_for_status().json()["job_id"]

    with ThreadPoolExecutor(4) as pool:
        [id] = set(pool.map(send, range(4)))
    others = {send(key="bob"), send(content=b"Bye."), send(token="twice"), send(target="fr")}
    assert len(others - {id}) == 4
    assert send() == id  # though the key has no room for another
    two[0].delete(f"/jobs/{id}", headers=bearer("ann"))
    result = f"/jobs/{send()}/result"
    wait_until(lambda: two[0].get(result, headers=bearer("ann")).is_success)
