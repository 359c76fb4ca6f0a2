"""Files on the page at /. Each is a job, with a row."""

import json
from datetime import datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS, bearer
from tests.service.gateway.conftest import connect
from tests.service.gateway.playground.page import (
    HOUSE,
    PHONE,
    UNSURE,
    choose,
    correct,
    delete,
    download,
    drop,
    names,
    row,
    screenshots,
    sign_in,
)
from tolka.formats import EXTENSIONS

SUBTITLES = f"1\n00:00:01,000 --> 00:00:02,000\n{HOUSE}\n"


def test_each_file_has_its_row_and_a_bad_one_stops_no_other(visit, gateway, tmp_path):
    page = visit(gateway(max_document_bytes=5000, max_file_bytes=5000).base_url)
    assert page.get_attribute("#file", "accept").split(",") == list(EXTENSIONS)
    markup = "<img src=x onerror=alert(1)>.png"
    chosen = {markup: "x", "film.srt": SUBTITLES, "broken.json": '{"a": ', "big.txt": "a" * 5001}
    choose(page, chosen)
    page.select_option("#target-lang", "fr")
    dropped = {"notes.md": f"{HOUSE}\n\nСегодня очень хорошая погода, и мы идём гулять в парк.\n"}
    dropped["hello.txt"] = HOUSE
    drop(page, dropped)
    expect(names(page)).to_have_text([*chosen, *dropped])

    assert download(page, "film.srt") == ("film.de.srt", SUBTITLES.replace(HOUSE, HAUS))
    assert download(page, "hello.txt") == ("hello.fr.txt", "La maison est petite.")
    expect(row(page, markup).get_by_role("alert")).to_contain_text("must end in")
    expect(row(page, "broken.json").get_by_role("alert")).to_contain_text("JSON")
    expect(row(page, "big.txt").get_by_role("alert")).to_contain_text("may have 5,000 bytes")
    expect(row(page, "notes.md").locator(".warnings li")).to_contain_text("Russian")
    expect(page.locator(".download:visible")).to_have_count(3)
    expect(page.locator("#curl")).to_contain_text('file=@"notes.md"')
    assert page.locator("main img").count() == 0
    screenshots(page, tmp_path / "files", full_page=True)
    row(page, markup).get_by_role("button", name="Delete").click()  # it has nothing to lose
    expect(names(page)).to_have_count(5)


def test_files_are_found_again_by_their_own_browser_only(visit, gateway, gate, tmp_path):
    http = gateway()
    page = visit(http.base_url, **PHONE)
    accepted = []  # without keys, nobody can list them
    page.on("response", lambda reply: reply.status == 202 and accepted.append(reply))
    long_name = f"{'minutes-of-the-meeting-' * 3}.md"
    choose(page, {"unsure.md": f"{HOUSE}\n\n{UNSURE}\n", "gone.txt": HOUSE})
    expect(page.locator(".download:visible")).to_have_count(2)
    gate.open, gate.free_passes = False, 1
    choose(page, {long_name: "The cat sleeps. The dog barks."})
    expect(row(page, long_name)).to_be_in_viewport()
    expect(row(page, long_name)).to_contain_text("1 of 2 sentences")
    choose(page, {"later.txt": "It rains."})  # any sooner, and it could take the free pass
    expect(row(page, "later.txt")).not_to_contain_text("Sending")
    jobs = [f"/jobs/{reply.json()['job_id']}" for reply in accepted]
    http.delete(jobs[1])

    page.reload()
    expect(names(page)).to_have_text(["unsure.md", long_name, "later.txt"])
    expect(row(page, long_name).locator("progress")).to_have_js_property("value", 0.5)
    expect(row(page, "unsure.md")).to_contain_text("1 sentence needs a look")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    screenshots(page, tmp_path / "under-way", full_page=True)
    expect(visit(http.base_url).locator(".file")).to_have_count(0)

    delete(page, "later.txt")
    expect(row(page, "later.txt")).to_have_count(0)
    assert [http.get(job).status_code for job in jobs] == [200, 404, 200, 404]
    gate.open = True
    assert "Katze" in download(page, long_name)[1]


def test_files_wait_for_a_key_and_outlast_a_restart(visit, running_app, gate, tmp_path):
    settings = {"api_keys": ["ann"], "data_dir": tmp_path}
    with running_app(wrap=gate.wrap, **settings) as url:
        page = visit(url, **PHONE)
        gate.open = False
        with page.expect_response("**/jobs"):  # refused, after the page has scrolled to the row
            drop(page, {"before.txt": HOUSE})
        expect(page.locator("#key")).to_be_in_viewport(ratio=1)
        page.keyboard.type("ann\n")
        expect(row(page, "before.txt")).to_contain_text("0 of 1 sentences")
    choose(page, {"during.txt": HOUSE, "removed.txt": HOUSE})
    for name in ("before.txt", "during.txt"):
        expect(row(page, name)).to_contain_text("cannot be reached. Trying again")
    page.screenshot(path=tmp_path / "phone-stopped.png")
    delete(page, "removed.txt")
    expect(row(page, "removed.txt")).to_have_count(0)
    expect(row(page, "during.txt").locator(".pause")).to_be_in_viewport()

    with running_app(port=httpx.URL(url).port, **settings), connect(url) as http:
        assert download(page, "before.txt")[1] == download(page, "during.txt")[1] == HAUS
        expect(names(page)).to_have_text(["before.txt", "during.txt"])
        expect(page.locator(".pause:visible")).to_have_count(0)
        assert len(http.get("/jobs", headers={"Authorization": "Bearer ann"}).json()["jobs"]) == 2


def test_a_file_is_translated_when_the_store_is_unsafe_for_jobs(visit, gateway, redis_server):
    redis_server.client.config_set("appendonly", "no")
    page = visit(gateway(redis_url=redis_server.url, redis_timeout=60).base_url)
    replies = []
    page.on("response", lambda reply: replies.append((reply.url.split("/")[-1], reply.status)))
    choose(page, {"broken.json": '{"a": ', "notes.md": f"{HOUSE} 🙂\n\n{UNSURE}\n"})
    name, text = download(page, "notes.md")
    assert (name, text.splitlines()[0]) == ("notes.de.md", f"{HAUS} 🙂")
    expect(row(page, "notes.md")).to_contain_text("1 sentence needs a look")
    expect(row(page, "notes.md")).to_contain_text("kept until you leave this page")
    expect(row(page, "broken.json").get_by_role("alert")).to_contain_text("JSON")
    assert replies[-2:] == [("jobs", 400), ("file", 200)]
    row(page, "notes.md").locator(".review").click()
    correct(page, HAUS, "Das Haus ist winzig.")
    assert download(page, "notes.md")[1].startswith("Das Haus ist winzig.")
    delete(page, "notes.md")
    expect(names(page)).to_have_text(["broken.json"])


def test_a_double_click_deletes_nothing_and_deleting_is_confirmed(visit, gateway, tmp_path):
    http = gateway(api_keys=["ann"])
    page = visit(http.base_url)
    sign_in(page, "ann")
    choose(page, {"bad.png": "x", "worse.png": "x", "one.txt": HOUSE, "two.txt": HOUSE})
    expect(page.locator(".download:visible")).to_have_count(2)
    row(page, "bad.png").locator(".remove").dblclick(delay=200)
    expect(names(page)).to_have_text(["worse.png", "one.txt", "two.txt"])

    row(page, "one.txt").locator(".remove").dblclick()
    expect(page.get_by_role("alertdialog")).to_contain_text("Delete one.txt?")
    screenshots(page, tmp_path / "confirm")
    page.locator("#agree").dispatch_event("click", {"detail": 2})  # as if it lay under the pointer
    page.click("#cancel")
    delete(page, "two.txt")
    expect(names(page)).to_have_text(["worse.png", "one.txt"])
    assert stored(http) == ["one.txt"]


def stored(http):
    return [job["filename"] for job in http.get("/jobs", headers=bearer("ann")).json()["jobs"]]


@pytest.mark.parametrize("is_deleted_meanwhile", [False, True])
def test_an_upload_whose_reply_is_lost_leaves_no_copy(visit, gateway, is_deleted_meanwhile):
    http = gateway(api_keys=["ann"])
    page = visit(http.base_url)
    sign_in(page, "ann")
    page.evaluate("""() => {
        const send = fetch;
        window.isLosing = true;
        window.fetch = async (path, init) => {
            const reply = await send(path, init);
            if (path === "jobs" && isLosing) throw new TypeError("Failed to fetch");
            return reply;
        };
    }""")
    choose(page, {"once.txt": HOUSE})
    expect(row(page, "once.txt")).to_contain_text("cannot be reached")
    assert stored(http) == ["once.txt"]
    if is_deleted_meanwhile:
        delete(page, "once.txt")
    page.evaluate("isLosing = false")
    if not is_deleted_meanwhile:
        assert download(page, "once.txt")[1] == HAUS
        assert stored(http) == ["once.txt"]
        delete(page, "once.txt")
    expect(names(page)).to_have_count(0)
    assert stored(http) == []


def test_a_failed_download_can_be_tried_again(visit, app_url):
    page = visit(app_url)
    error = {"error": "The service failed.", "code": "internal_error"}
    page.route("**/result", lambda route: route.fulfill(status=500, json=error))
    choose(page, {"a.txt": HOUSE})
    expect(row(page, "a.txt").get_by_role("alert")).to_have_text("The service failed.")
    with page.expect_response("**/result"):
        row(page, "a.txt").locator(".download").click()
    expect(row(page, "a.txt").get_by_role("alert")).to_have_text("The service failed.")
    page.unroute("**/result")
    assert download(page, "a.txt")[1] == HAUS
    expect(page.get_by_role("alert")).to_have_count(0)


def test_each_kind_of_file_is_told_its_own_limit(visit, app_url, tmp_path):
    page = visit(app_url)
    for name in "big.txt", "big.docx":
        with (tmp_path / name).open("wb") as file:
            file.truncate(34 << 20)
        page.set_input_files("#file", tmp_path / name)
    expect(row(page, "big.txt")).to_contain_text("has 34 MB, and a text file may have 1 MB")
    expect(row(page, "big.docx")).to_contain_text("has 34 MB, and a document may have 30 MB")


def test_a_row_says_when_its_file_expires(visit, http):
    page = visit(http.base_url, timezone_id="Asia/Tokyo")
    with page.expect_response("**/jobs") as accepted:
        choose(page, {"a.txt": HOUSE})
    download(page, "a.txt")
    expires = http.get(f"/jobs/{accepted.value.json()['job_id']}").json()["expires"]
    time = datetime.fromisoformat(expires) + timedelta(hours=9)
    expect(row(page, "a.txt")).to_contain_text(
        f"kept until {time:%b} {time.day}, {time.hour % 12 or 12}:{time:%M}"
    )


def test_a_job_without_sentences_is_still_downloaded(visit, http):
    job = http.post("/jobs", data={"target_lang": "de"}, files={"file": ("a.json", f'["{HOUSE}"]')})
    page, id = visit(http.base_url), job.json()["job_id"]
    item = json.dumps({"id": id, "created": 0, "until": 1e15})
    page.evaluate("([name, item]) => localStorage.setItem(name, item)", [f"tolka-job-1:{id}", item])
    page.reload()
    assert download(page, "a.json") == ("a.de.json", f'["{HAUS}"]')
    expect(page.locator(".review")).to_be_hidden()
