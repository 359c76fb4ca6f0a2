import asyncio
import json
import signal
import sys
from pathlib import Path

import pytest

from loadtest.__main__ import main
from loadtest.corpus import read_corpus

ROOT = Path(__file__).parents[2]


def start(url, folder, *flags):
    outputs = ("--json", folder / "run.json", "--chart", folder / "run.png")
    return asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "loadtest", url, *outputs, *flags),
        cwd=ROOT,
        stdout=asyncio.subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


async def test_a_sweep_of_the_real_app_writes_figures_and_a_chart(app_url, tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("Good morning.\nThank you.\n")
    flags = ("--duration", "0.2", "--p99", "0.000001", "--corpus", corpus, "--timeout", "120")
    process = await start(app_url, tmp_path, *flags)
    output, _ = await process.communicate()

    assert process.returncode == 0
    assert b"none of those tried" in output
    figures = json.loads((tmp_path / "run.json").read_text())
    assert figures["fields"]["cache"] is False
    assert [bool(run["rate"]) for run in figures["runs"]] == [False, True, True, True]
    for run in figures["runs"]:
        assert run["errors"] == 0
        assert run["tokens_per_second"] > run["requests_per_second"] > 0
        assert 0 < run["p50"] <= run["p95"] <= run["p99"]
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


async def test_ctrl_c_keeps_the_runs_that_had_ended(echo, tmp_path):
    process = await start(echo.url, tmp_path, "--duration", "0.2", *("--rate", "10") * 500)
    async for line in process.stdout:
        if b"a second" in line:
            break
    process.send_signal(signal.SIGINT)
    await process.communicate()

    figures = json.loads((tmp_path / "run.json").read_text())
    assert (process.returncode, figures["interrupted"]) == (130, True)
    assert figures["runs"][0]["sent"] == 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"url": "localhost:8000"}, "is no URL"),
        ({"rate": [0.0]}, "--rate must be"),
        ({"rate": [1e9]}, "at most"),
        ({"duration": float("inf")}, "--duration must be"),
        ({"chart": Path("chart.doc")}, "--chart must end"),
        ({"report": Path("no/such/folder.json")}, "Cannot write"),
        ({"corpus": Path("missing.txt")}, "Cannot read the corpus"),
        ({"to": "xx"}, "did not translate: status 400"),
    ],
)
def test_a_mistake_is_one_line_before_any_run(app_url, tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=complaint):
        main(**{"url": app_url, **arguments})
    assert not list(tmp_path.iterdir())


def test_a_corpus_may_have_a_byte_order_mark_blank_lines_and_any_line_ends(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_bytes("\ufeffOne.\r\n\r\nTwo\u2028halves.\rThree.".encode())
    assert read_corpus(corpus) == ["One.", "Two\u2028halves.", "Three."]


@pytest.mark.parametrize("content", [b" \n", "Grüße".encode("latin-1"), "Hi".encode("utf-16-le")])
def test_an_empty_or_misencoded_corpus_is_refused(tmp_path, content):
    corpus = tmp_path / "corpus.txt"
    corpus.write_bytes(content)
    with pytest.raises(ValueError, match=r"no sentences|not UTF-8"):
        read_corpus(corpus)
