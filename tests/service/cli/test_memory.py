import json

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.fixtures.app import serving
from tests.service.cli.test_translate import run
from tolka.errors import TolkaError

CATALOGUE = """
msgid "The payment failed."
msgstr "Das Geld kam nicht an."

#, fuzzy
msgid "The house is small."
msgstr "Falsch."
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "po").mkdir()
    (tmp_path / "po" / "de.po").write_text(CATALOGUE)
    (tmp_path / "en.json").write_text('{"delete": "Delete 3 files?"}')
    (tmp_path / "de.json").write_text('{"delete": "3 Dateien entsorgen?"}')
    return tmp_path


def memories(folder):
    return "--memory", folder / "po", "--memory", f"{folder}/en.json={folder}/de.json"


@pytest.mark.parametrize("served", [False, True])
def test_earlier_translations_are_used_and_near_ones_reported(folder, start_app, served):
    url, report = served and start_app(), folder / "review.json"
    text = "The payment failed. Delete 7 files? The house is small.\nThe payment was made.\n"
    result = run(*memories(folder), "--report", report, *["--url", url] * served, input=text)
    assert result.stdout.startswith("Das Geld kam nicht an. 7 Dateien entsorgen? Das Haus ist kl")
    assert result.stderr == "Memory: Used 2 translations, and skipped 1 fuzzy.\n"
    rows = {row["source"]: row for row in json.loads(report.read_text())}
    assert rows["Delete 7 files?"]["origin"] == "memory"
    assert rows["The payment was made."]["near_match"]["text"] == "Das Geld kam nicht an."
    assert not served or httpx.get(f"{url}/memories").json() == {"memories": []}


@pytest.mark.parametrize(
    ("flag", "name"), [("-o", "po/de.po"), ("-o", "de.json"), ("--report", "en.json")]
)
def test_a_memorys_file_is_never_overwritten(folder, flag, name):
    with pytest.raises(TolkaError, match="is the input"):
        run(*memories(folder), flag, folder / name, input="Hello.")


def test_a_server_without_temporary_memories_still_gets_the_copy(folder):
    deleted = []

    async def store(request):
        if "temporary" in await request.form():  # as an older release answers
            return JSONResponse(
                {"error": "Unknown field `temporary`.", "code": "unknown_field"}, 400
            )
        return JSONResponse({"memory_id": "copy"})

    result = 'event: result\ndata: {"content": "SGk="}\n\n'
    routes = [
        Route("/memories", store, methods=["POST"]),
        Route("/memories/copy", lambda _: deleted.append(True) or Response(), methods=["DELETE"]),
        Route("/translate/file", Response(result, media_type="text/event-stream")),
    ]
    with serving(Starlette(routes=routes)) as url:
        assert run(*memories(folder), "--from", "en", "--url", url, input="Hello.").stdout == "Hi"
    assert deleted


def test_a_memory_that_cannot_be_used_is_refused(folder):
    with pytest.raises(TolkaError, match="no file or folder"):
        run("--memory", folder / "lost.tmx", input="Hello.")
    with pytest.raises(TolkaError, match="takes no --memory"):
        run(*memories(folder), "--raw", input="Hello.")
