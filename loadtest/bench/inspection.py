"""What `POST /inspect` costs on `tolka serve`, and what it does to the latency of translations.

    python -m loadtest.bench.inspection FOLDER [--rounds 3]

FOLDER holds NTREX-128 as en.txt.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil
import typer

from loadtest.bench.server import our_server

PAIR = {"source_lang": "en", "target_lang": "de"}
ANIMAL = "The animal did not cross the street because it was tired"
SENTENCES = 100  # in a round, one after the other


def inspect(http: httpx.Client, text: str, beams: int, vectors: bool = True) -> httpx.Response:
    fields = {"text": text, "beam_size": beams, "vectors": vectors}
    return http.post("/inspect", json=PAIR | fields)


def describe(name: str, response: httpx.Response) -> None:
    report = response.raise_for_status().json()
    print(
        f"{name}: {len(report['source_tokens'])} + {len(report['target_tokens'])} tokens, "
        f"{response.elapsed.total_seconds():.2f} s, {len(response.content) / 1e6:.2f} MB, "
        f"{response.num_bytes_downloaded / 1e6:.2f} MB gzipped"
    )


def longest_that_fits(http: httpx.Client, lines: list[str]) -> str:
    words = max(lines, key=len).split()
    while inspect(http, " ".join(words), 1).status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
        words.pop()
    return " ".join(words)


def latencies(http: httpx.Client, lines: list[str]) -> list[float]:
    bodies = (PAIR | {"text": line, "cache": False} for line in lines[:SENTENCES])
    responses = (http.post("/translate", json=body).raise_for_status() for body in bodies)
    return [1000 * response.elapsed.total_seconds() for response in responses]


def latencies_while_inspecting(http: httpx.Client, lines: list[str]) -> list[float]:
    done = threading.Event()

    def keep_inspecting() -> None:
        while not done.is_set():
            inspect(http, ANIMAL, 4).raise_for_status()

    with ThreadPoolExecutor() as threads:
        clients = [threads.submit(keep_inspecting) for _ in range(2)]
        try:
            time.sleep(0.1)
            found = latencies(http, lines)
        finally:
            done.set()
    for client in clients:
        client.result()
    return found


def main(folder: Path, rounds: int = 3, model: str = "google-t5/t5-small") -> None:
    lines = (folder / "en.txt").read_text("utf-8").splitlines()
    with (
        our_server(model) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as http,
    ):
        describe("First, 4 beams", inspect(http, ANIMAL, 4))
        describe("Later, 4 beams", inspect(http, ANIMAL, 4))
        describe("Greedy, without vectors", inspect(http, ANIMAL, 1, vectors=False))
        describe("At the limit, 8 beams", inspect(http, longest_that_fits(http, lines), 8))
        for process in psutil.Process().children(recursive=True):
            if "--multiprocessing-fork" in process.cmdline():
                print(f"The worker: {process.memory_info().rss / 1e6:.0f} MB")

        latencies(http, lines)
        alone: list[float] = []
        beside: list[float] = []
        for _ in range(rounds):
            alone += latencies(http, lines)
            beside += latencies_while_inspecting(http, lines)
    for name, found in ("alone", alone), ("beside inspections", beside):
        p95 = quantiles(found, n=20)[-1]
        print(f"A translation {name}: median {median(found):.1f} ms, p95 {p95:.1f} ms")


if __name__ == "__main__":
    typer.run(main)
