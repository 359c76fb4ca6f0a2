"""Files on the page at /. Each is a job, with a row."""

import httpx
from playwright.sync_api import expect

from tests.service.gateway.calls import HAUS
from tests.service.gateway.conftest import connect
from tests.service.gateway.playground.page import HOUSE, PHONE, UNSURE
from tolka.formats import EXTENSIONS

SUBTITLES = f"1\n00:00:01,000 --> 00:00:02,000\n{HOUSE}\n"


def choose(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Translate files").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files.items()]
    )


def drop(page, files):
    script = """(files) => {
        const transfer = new DataTransfer();
        for (const [name, text] of files) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event(
        "#source",
        "drop",
        {"dataTransfer": page.evaluate_handle(script, [*map(list, files.items())])},
    )


def row(page, name):
    return page.locator(".file", has=page.get_by_text(name, exact=True))


def download(page, name):
    with page.expect_download() as started:
        row(page, name).get_by_text("Download").click()
    return started.value.suggested_filename, started.value.path().read_text()


def names(page):
    return page.locator(".file:visible .name")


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
    expect(row(page, "big.txt").get_by_role("alert")).to_contain_text("the limit is 5,000")
    expect(row(page, "notes.md").locator(".warnings li")).to_contain_text("Russian")
    expect(page.get_by_text("Download").filter(visible=True)).to_have_count(3)
    expect(page.locator("#curl")).to_contain_text('file=@"notes.md"')
    assert page.locator("main img").count() == 0
    page.screenshot(path=tmp_path / "files.png", full_page=True)
    row(page, markup).get_by_role("button", name="Remove").click()
    expect(names(page)).to_have_count(5)


def test_files_are_found_again_by_their_own_browser_only(visit, gateway, gate, tmp_path):
    http = gateway()
    page = visit(http.base_url, **PHONE)
    accepted = []  # without keys, nobody can list them
    page.on("response", lambda reply: reply.status == 202 and accepted.append(reply))
    long_name = f"{'minutes-of-the-meeting-' * 3}.md"
    choose(page, {"unsure.md": f"{HOUSE}\n\n{UNSURE}\n", "gone.txt": HOUSE})
    expect(page.get_by_text("Download").filter(visible=True)).to_have_count(2)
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
    expect(row(page, "unsure.md").locator(".warnings li")).to_contain_text("line 3")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.screenshot(path=tmp_path / "phone-files.png", full_page=True)
    expect(visit(http.base_url).locator(".file")).to_have_count(0)

    row(page, "later.txt").get_by_role("button", name="Remove").tap()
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
    row(page, "removed.txt").get_by_role("button", name="Remove").tap()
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
    expect(row(page, "notes.md").locator(".warnings li")).to_contain_text(UNSURE)
    expect(row(page, "broken.json").get_by_role("alert")).to_contain_text("JSON")
    assert replies[-2:] == [("jobs", 400), ("file", 200)]
    row(page, "notes.md").get_by_role("button", name="Remove").click()
    expect(names(page)).to_have_text(["broken.json"])
