"""What a large translation memory costs a real server, and whether it outlives that server.

    python -m loadtest.bench.memory CATALOGUE.mo... [--to de] [--entries 100000]

The entries are the catalogues' messages, and then pairs of them joined. Other messages of the same
catalogues are translated with and without the memory, in turns. Needs `redis-server`.
"""

import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import httpx
import psutil
import typer
from typer import Option

from loadtest.bench.catalogues import read_messages
from loadtest.bench.server import free_port, running_server
from tolka.memory.export import write_tmx
from tolka.memory.reading import read_parallel_file

REDIS_CONF = Path(__file__).parents[2] / "docker/redis.conf"
BATCH = 25  # sentences in a request


def make_data(paths: list[Path], size: int, unseen: int) -> tuple[dict[str, str], list[str]]:
    rng = random.Random(0)
    entries = dict(pair for path in paths for pair in read_messages(path))
    sentences = rng.sample([source for source in entries if len(source.split()) >= 4], unseen)
    for sentence in sentences:
        del entries[sentence]
    messages = list(entries.items())
    entries = dict(messages[:size])
    while len(entries) < size:
        first, second = rng.sample(messages, 2)
        entries[f"{first[0]} {second[0]}"] = f"{first[1]} {second[1]}"
    return entries, sentences


def servers() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def used() -> tuple[float, int]:
    """The CPU seconds and resident bytes of all the servers' processes, Redis included."""
    seconds, size = 0.0, 0
    for process in servers():
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:2])
            size += process.memory_info().rss
    return seconds, size


@contextmanager
def service(folder: str, store: str) -> Iterator[httpx.Client]:
    """`tolka serve` on this store. Leaving the block kills every process with SIGKILL."""
    flags = [
        "--device",
        "cpu",
        "--data-dir",
        folder,
        "--gateways=1",
        "--encoders=1",
        "--decoders=1",
    ]
    with ExitStack() as stack:
        if store == "Redis":
            port = str(free_port())
            command = ["redis-server", str(REDIS_CONF), "--bind", "127.0.0.1", "--port", port]
            redis = subprocess.Popen([*command, "--dir", folder], stdout=subprocess.DEVNULL)
            stack.enter_context(redis)
            stack.callback(redis.kill)
            flags += ["--redis-url", f"redis://127.0.0.1:{port}"]
        url = stack.enter_context(
            running_server("tolka", "serve", "--model=google-t5/t5-small", *flags)
        )
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
            yield http
        for process in servers():
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Bench:
    def __init__(self, http: httpx.Client, to: str) -> None:
        self._http = http
        self._pair = {"source_lang": "en", "target_lang": to}

    def upload(self, tmx: bytes) -> str:
        reply = self._http.post("/memories", data=self._pair, files={"file": ("bench.tmx", tmx)})
        return str(reply.raise_for_status().json()["memory_id"])

    def correct(self, id: str, source: str, target: str) -> None:
        body = {"entries": [{"source": source, "target": target}]}
        self._http.post(f"/memories/{id}/entries", json=body).raise_for_status()

    def export(self, id: str) -> bytes:
        return self._http.get(f"/memories/{id}/tmx").raise_for_status().content

    def translate(self, texts: list[str], **fields: Any) -> list[dict[str, Any]]:
        body = {"text": texts, "cache": False, **self._pair, **fields}
        reply = self._http.post("/translate", json=body).raise_for_status()
        return list(reply.json()["translations"])

    def not_in(self, id: str, texts: list[str]) -> list[str]:
        """A text of which the memory has a part would make the memory look cheap."""
        results = self.translate(texts, memory_id=id, sentences=True)
        return [
            text
            for text, result in zip(texts, results, strict=True)
            if all(each["origin"] == "model" for each in result["sentences"])
        ]

    def added_time(self, id: str, texts: list[str], size: int, **fields: Any) -> str:
        """For requests of `size` texts. The two sides take turns, and each begins half of them."""
        cpu, clock = {None: 0.0, id: 0.0}, {None: 0.0, id: 0.0}
        for number, start in enumerate(range(0, len(texts), size)):
            for memory in (None, id) if number % 2 else (id, None):
                cpu_before, began = used()[0], time.perf_counter()
                self.translate(texts[start : start + size], memory_id=memory, **fields)
                clock[memory] += time.perf_counter() - began
                cpu[memory] += used()[0] - cpu_before
        return f"{cpu[id] / cpu[None] - 1:+.1%} CPU, {clock[id] / clock[None] - 1:+.1%} clock"


@contextmanager
def timed(what: str) -> Iterator[None]:
    (cpu, size), began = used(), time.perf_counter()
    yield
    seconds, (cpu_now, size_now) = time.perf_counter() - began, used()
    print(f"{what}: {seconds:.1f} s, {cpu_now - cpu:.1f} CPU s, {(size_now - size) >> 20:+} MB")


def measure(store: str, entries: dict[str, str], sentences: list[str], to: str) -> None:
    tmx = write_tmx(entries.items(), "en", to)
    print(f"\n{store}: {len(entries):,} entries, {len(tmx) >> 20} MB of TMX")
    with tempfile.TemporaryDirectory() as folder:
        with service(folder, store) as http:
            bench = Bench(http, to)
            with timed("Import"):
                id = bench.upload(tmx)
            with timed("First search for a near match"):
                bench.translate(sentences[:1], memory_id=id, sentences=True)
            texts = bench.not_in(id, sentences)
            print(f"Added to {len(texts):,} sentences that are not in it")
            print("  One a request, for a quarter:", bench.added_time(id, texts[::4], 1))
            print(f"  {BATCH} a request:", bench.added_time(id, texts, BATCH))
            print("  With near matches:", bench.added_time(id, texts, BATCH, sentences=True))
            entries = entries | {sentences[0]: "The last write before the kill"}
            bench.correct(id, sentences[0], entries[sentences[0]])
        with service(folder, store) as http:
            bench = Bench(http, to)
            with timed("First use after kill -9"):
                [result] = bench.translate(sentences[:1], memory_id=id)
            print("The last write is used:", result["text"] == entries[sentences[0]])
            copy = bench.export(bench.upload(bench.export(id)))
            found = read_parallel_file(copy, "copy.tmx", "en", to, len(entries)).pairs
            print("Its export imports to the same entries:", found == list(entries.items()))


def main(
    catalogues: list[Path],
    to: str = "de",
    entries: Annotated[int, Option(min=1)] = 100_000,
    sentences: Annotated[int, Option(min=1, max=1000, help="That are not in the memory.")] = 400,
) -> None:
    data = make_data(catalogues, entries, sentences)
    for store in ("SQLite", "Redis"):
        measure(store, *data, to)


if __name__ == "__main__":
    typer.run(main)
