"""What jobs cost other requests, and how fast a job is alone, on `tolka serve`.

    python -m loadtest.bench.jobs SENTENCES.txt [--rounds 3] [--lines 500]

Each pair of runs is made in turns, and the median of the rounds' ratios is judged.
The exit status is 1 if a target is missed.
"""

import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import typer
from typer import Option

from loadtest.bench.server import our_server
from loadtest.corpus import read_corpus

MAX_SLOWDOWN = 3.0  # of a one-sentence request, while jobs fill the service
MIN_SPEED = 0.9  # of a job alone, against /translate/file
FIELDS = {"source_lang": "en", "target_lang": "de", "cache": "false"}
FILLING_JOBS = 3
REQUESTS = 30
POLL_SECONDS = 0.1
# Between requests, so that each one meets engines that have gone back to full batches of jobs.
PAUSE_SECONDS = 0.3, 0.7


def upload(client: httpx.Client, route: str, lines: Sequence[str]) -> httpx.Response:
    file = "lines.txt", "\n\n".join(lines).encode()
    return client.post(route, data=FIELDS, files={"file": file}).raise_for_status()


def sentences_done(client: httpx.Client, job_ids: Sequence[str]) -> int:
    return sum(client.get(f"/jobs/{job_id}").json()["done"] for job_id in job_ids)


def file_seconds(client: httpx.Client, lines: Sequence[str]) -> float:
    start = time.perf_counter()
    upload(client, "/translate/file", lines)
    return time.perf_counter() - start


def job_seconds(client: httpx.Client, lines: Sequence[str]) -> float:
    """From the upload to the end of the download."""
    start = time.perf_counter()
    job = f"/jobs/{upload(client, '/jobs', lines).json()['job_id']}"
    while client.get(job).json()["status"] in ("queued", "running"):
        time.sleep(POLL_SECONDS)
    client.get(f"{job}/result").raise_for_status()
    return time.perf_counter() - start


def request_seconds(client: httpx.Client, lines: Sequence[str]) -> float:
    """The median time of a request of one line."""
    times, pauses = [], random.Random(0)
    for line in lines[:: len(lines) // REQUESTS][:REQUESTS]:
        time.sleep(pauses.uniform(*PAUSE_SECONDS))
        start = time.perf_counter()
        client.post("/translate", json={**FIELDS, "cache": False, "text": line}).raise_for_status()
        times.append(time.perf_counter() - start)
    return median(times)


def request_seconds_beside_jobs(client: httpx.Client, lines: Sequence[str]) -> float:
    job_ids = [upload(client, "/jobs", [*lines] * 10).json()["job_id"] for _ in range(FILLING_JOBS)]
    while not (before := sentences_done(client, job_ids)):
        time.sleep(POLL_SECONDS)
    start, seconds = time.perf_counter(), request_seconds(client, lines)
    rate = (sentences_done(client, job_ids) - before) / (time.perf_counter() - start)
    print(f"  meanwhile the jobs did {rate:.1f} sentences a second")
    for job_id in job_ids:
        if client.get(f"/jobs/{job_id}").json()["status"] not in ("queued", "running"):
            raise RuntimeError("A job ended during the measurement. Give more lines.")
        client.delete(f"/jobs/{job_id}").raise_for_status()
    return seconds


def main(
    sentences: Path,
    model: str = "google-t5/t5-small",
    rounds: Annotated[int, Option(min=1)] = 3,
    lines: Annotated[int, Option(min=REQUESTS, help="In the file that is timed.")] = 500,
) -> None:
    text, slowdowns, speeds = read_corpus(sentences)[:lines], [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        our_server(model, {"TOLKA_DATA_DIR": folder}) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=600) as client,
    ):
        file_seconds(client, text[:100])  # to warm up
        for _ in range(rounds):
            file, job = file_seconds(client, text), job_seconds(client, text)
            print(f"as a file {file:.1f} s, as a job {job:.1f} s")
            idle, busy = request_seconds(client, text), request_seconds_beside_jobs(client, text)
            print(f"one line: idle {idle * 1e3:.0f} ms, beside jobs {busy * 1e3:.0f} ms")
            speeds.append(file / job)
            slowdowns.append(busy / idle)
    speed, slowdown = median(speeds), median(slowdowns)
    results = {
        f"a job alone: {speed:.0%} of the speed of /translate/file": speed >= MIN_SPEED,
        f"a request beside jobs: {slowdown:.2f} times as long": slowdown <= MAX_SLOWDOWN,
    }
    for figure, is_met in results.items():
        print(figure if is_met else f"{figure}, MISSED")
    raise typer.Exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    typer.run(main)
