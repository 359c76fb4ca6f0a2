"""How long a file of 2,000 sentences takes through a chat model, with default settings.

    python -m loadtest.bench.chat FOLDER [--rounds 3]

FOLDER holds NTREX-128 as en.txt and de.txt. The server is `chat_server.py`, and answers with the
German reference. The exit status is 1 if a median misses the target.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import psutil
import typer

from loadtest.bench.chat_server import AT_ONCE, SECONDS
from loadtest.bench.jobs import job_seconds
from loadtest.bench.server import our_server, running_server
from loadtest.corpus import read_corpus
from tolka import Translator
from tolka.text.draft import Draft
from tolka.text.sentences import split_sentences

SENTENCES = 2000
TARGET_SECONDS = 10


def read_translations(folder: Path) -> dict[str, str]:
    """NTREX has too few lines of one sentence, so some come again with another ending."""
    lines = zip(read_corpus(folder / "en.txt"), read_corpus(folder / "de.txt"), strict=True)
    pairs = {en: de for en, de in lines if len(split_sentences(Draft(en), "en", "sentences")) == 1}
    pairs |= {
        f"{en[:-1]} today.": f"{de[:-1]} heute."
        for en, de in pairs.items()
        if en[-1] == de[-1] == "." and en[-2].islower()
    }
    if len(pairs) < SENTENCES:
        raise typer.BadParameter(f"{folder} gives only {len(pairs)} sentences.")
    return dict(list(pairs.items())[:SENTENCES])


def measure(name: str, work: Callable[[], object], pid: int, server: str, rounds: int) -> float:
    """The median time. The CPU time is that of the process `pid`."""

    def cpu_seconds() -> float:
        return float(sum(psutil.Process(pid).cpu_times()[:2]))

    times = []
    for _ in range(rounds):
        httpx.get(f"{server}/counts", trust_env=False)
        start, cpu = time.perf_counter(), cpu_seconds()
        work()
        times.append(time.perf_counter() - start)
        cpu, counts = cpu_seconds() - cpu, httpx.get(f"{server}/counts", trust_env=False).json()
        print(
            f"{name}: {times[-1]:.1f} s, {cpu:.1f} s of CPU, load {os.getloadavg()[0]:.1f}. "
            f"{counts['calls']} calls need {counts['calls'] * SECONDS / AT_ONCE:.1f} s, "
            f"and {counts['unknown']} had no reference."
        )
    return median(times)


def main(folder: Path, rounds: Annotated[int, typer.Option(min=1)] = 3) -> None:
    translations = read_translations(folder)
    lines = list(translations)
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(temporary, "translations.json")
        file.write_text(json.dumps(translations), "utf-8")
        with running_server("loadtest.bench.chat_server", file) as server:
            model, content = f"Hy-MT2@{server}/v1", "\n\n".join(lines).encode()

            def by_translator() -> None:
                with Translator(model=[model]) as translator:
                    translator.translate_file(content, "lines.txt", "de", source_lang="en")

            medians = {
                "Translator": measure("Translator", by_translator, os.getpid(), server, rounds)
            }
            with (
                our_server(model, {"TOLKA_DATA_DIR": temporary}) as url,
                httpx.Client(base_url=url, trust_env=False, timeout=600) as client,
            ):
                [gateway] = client.get("/status").json()["replicas"]
                medians["A job"] = measure(
                    "A job", lambda: job_seconds(client, lines), gateway["pid"], server, rounds
                )
    for name, seconds in medians.items():
        print(f"{name}: a median of {seconds:.1f} s{', MISSED' * (seconds >= TARGET_SECONDS)}")
    raise typer.Exit(int(max(medians.values()) >= TARGET_SECONDS))


if __name__ == "__main__":
    typer.run(main)
