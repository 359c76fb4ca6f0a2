"""What it costs one `tolka serve` to translate through more models than it can hold.

    python -m loadtest.bench.on_demand [--models 40] [--held 8]

The models are seeded, in the shapes of Firefox's and of OPUS-MT, and come from a registry and a hub
on loopback. One client uses them in turn, while another measures English to German. Needs Linux.
"""

import asyncio
import os
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import httpx
import psutil
import typer
from typer import Option

from loadtest.summary import percentile
from loadtest.traffic import Target, closed_loop
from tests.fixtures import firefox, service
from tests.fixtures.hub import Hub, own_cache
from tests.fixtures.published import SIZES, write_marian
from tests.fixtures.registry import Registry
from tolka.models import self_test
from tolka.pipeline.checking.confidence import Scale
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.budget import MB, overhead_bytes
from tolka_model.engine.loading import half_bytes
from tolka_model.engine.options import EngineOptions

LANGUAGES = (
    "de af ar bg ca cs da es et fi eu fr hi is it mt nl ru sk hu "
    "sq sv uk el he ro gl pl bs id hr lt lv pt tr be sl ja ko vi"
)
OPUS_LANGUAGES = "fi", "hu", "id", "vi"  # every tenth; the others take Firefox's shapes in turn
OPUS_SHAPE = SIZES | {
    "d_model": 512,
    "max_position_embeddings": 512,
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 6),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 8),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 2048),
}
SENTENCE = "bade kilo mura seto vani hoku lima pera dofu gisa tuno webi"  # a token for each word
KV_CACHE_MB = 32
ROLES = "gateway", "encoder", "decoder"


def write_model(folder: Path, language: str, number: int) -> None:
    if language in OPUS_LANGUAGES:
        pieces = [f"▁word{n}" for n in range(58_000)]
        write_marian(folder, "en", language, shape=OPUS_SHAPE, more=pieces)
    else:
        shape = firefox.TINY if number % 2 else firefox.BASE_MEMORY
        firefox.write_firefox_model(folder, shape, ("en", language), seed=number, words_only=True)


def budget_mb(folders: Sequence[Path], held: int) -> int:
    """Room for so many decoders of the mean size, and the KV cache."""
    options = EngineOptions(precision="int8")
    sizes = [
        half_bytes(model, options, "decoder") + overhead_bytes(model.spec, options, "decoder")
        for model in map(open_checkpoint, map(str, folders))
    ]
    return round(held * statistics.mean(sizes) / MB) + KV_CACHE_MB


class Bench:
    def __init__(self, http: httpx.Client, url: str) -> None:
        self._http, self._url = http, url
        self._processes = {
            replica["deployment"]: psutil.Process(replica["pid"])
            for replica in service.replicas(url)
        }
        self.peak: Counter[str] = Counter()

    def seconds(self, language: str) -> float:
        body = {"text": SENTENCE, "source_lang": "en", "target_lang": language}
        began = time.perf_counter()
        reply = self._http.post("/translate", json=body | {"raw": True, "cache": False})
        if not reply.is_success:
            raise RuntimeError(f"English to {language} failed: {reply.text}")
        return time.perf_counter() - began

    def resident(self) -> dict[str, int]:
        """In MB, with mapped pages."""
        return {role: self._processes[role].memory_info().rss // MB for role in ROLES}

    def without_models(self) -> dict[str, int]:
        def mapped(role: str) -> int:
            maps = self._processes[role].memory_maps()
            return sum(each.rss for each in maps if each.path.endswith(".packed")) // MB

        return {role: size - mapped(role) for role, size in self.resident().items()}

    def loaded(self) -> dict[str, list[str]]:
        replicas = service.replicas(self._url)
        return {each["deployment"]: each.get("models", []) for each in replicas}

    def beside(self, what: str, work: Callable[[], object]) -> None:
        """English to German, one request after another, for as long as `work` takes."""
        stop, target = asyncio.Event(), Target(self._url, {"source_lang": "en", "raw": True})
        traffic = closed_loop(target, [SENTENCE], 1, seconds=3600, stop=stop)
        with ThreadPoolExecutor(2) as pool:
            running, working = pool.submit(asyncio.run, traffic), pool.submit(work)
            while not working.done():
                self._watch_memory()
                time.sleep(0.2)
            stop.set()
        working.result()
        run = running.result()
        times = [1000 * outcome.latency for outcome in run.outcomes]
        print(
            f"{what}: p50 {percentile(times, 50):.0f} ms, p99 {percentile(times, 99):.0f} ms, "
            f"{sum(not outcome.ok for outcome in run.outcomes)} of {len(times)} failed, "
            f"in {run.seconds:.0f} s"
        )

    def _watch_memory(self) -> None:
        self.peak |= Counter(self.resident())
        with suppress(psutil.NoSuchProcess):
            packers = [each for role in ROLES[1:] for each in self._processes[role].children()]
            self.peak |= Counter(packing=sum(each.memory_info().rss for each in packers) // MB)

    def first_answers(self, what: str, languages: Sequence[str]) -> None:
        pairs = [(self.seconds(language), self.seconds(language)) for language in languages]
        first, second = zip(*pairs, strict=True)
        print(
            f"{what}: median {statistics.median(first):.2f} s, slowest {max(first):.2f} s of "
            f"{len(first)}; the next request {statistics.median(second):.2f} s"
        )


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[Bench]:
    flags = "--device=cpu", "--precision=int8", "--gateways=1", "--encoders=1", "--decoders=1"
    with (
        service.serving(folder, *flags, env=os.environ | variables) as running,
        httpx.Client(base_url=running.url, timeout=300, trust_env=False) as http,
    ):
        yield Bench(http, running.url)


def take_turns(bench: Bench, others: Sequence[str], budget: int) -> None:
    def use_all(rounds: int) -> None:
        for language in [*others] * rounds:
            bench.seconds(language)

    before = bench.without_models()
    bench.beside("Alone", lambda: time.sleep(15))
    bench.beside("While the others download, pack and load", lambda: use_all(1))
    bench.beside("While they load again", lambda: use_all(5))
    bench.beside("While another is used and none loads", lambda: use_one(bench, others[-2]))
    bench.beside("Alone again", lambda: time.sleep(15))
    print(f"The budget is {budget} MB. Packing processes took up to {bench.peak['packing']} MB.")
    for role, loaded in bench.loaded().items():
        size, peak = before[role], bench.peak[role]
        print(f"  {role}: {size} MB with no model, at most {peak - size:+} MB, {len(loaded)} held")


def use_one(bench: Bench, language: str) -> None:
    end = time.monotonic() + 10
    while time.monotonic() < end:
        bench.seconds(language)


def keep_a_pass(folder: Path, language: str) -> None:
    """Seeded models fail the self-test, so this stands for a real model's earlier run."""
    path = self_test._verdict_path(open_checkpoint(str(folder)), ("en", language), "int8")
    self_test._keep(self_test.Verdict(Scale()), path)


def measure(scratch: Path, folders: dict[str, Path], held: int, registry: Registry) -> None:
    others = list(folders)[1:]
    base_memory = list(folders)[2::2]
    budget = budget_mb(list(folders.values()), held)
    os.environ.update(TOLKA_MODEL_MEMORY_MB=str(budget), TOLKA_KV_CACHE_MB=str(KV_CACHE_MB))
    with serving(scratch) as bench:
        take_turns(bench, others, budget)
        loaded = {name for names in bench.loaded().values() for name in names}
        dropped = [code for code in base_memory if f"firefox/en-{code}" not in loaded]
        bench.first_answers("First answer of a dropped base-memory model", dropped)
    with serving(scratch) as bench:
        with_all = sum(bench.resident().values())
        bench.first_answers("After a restart", base_memory)
    for language in ["de", *base_memory]:
        keep_a_pass(folders[language], language)
    with serving(scratch, TOLKA_SELF_TEST="true") as bench:
        bench.first_answers("After a restart, with a kept self-test", base_memory)

    registry.listing["models"] = {"en-de": registry.listing["models"]["en-de"]}
    for path in (scratch / "cache/tolka/firefox").iterdir():
        if path.name != "en-de":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with serving(scratch, TOLKA_CATALOGUE="firefox") as bench:
        with_one = sum(bench.resident().values())
    print(f"The replicas start in {with_all} MB with all downloaded, and {with_one} MB with one.")


def main(
    models: Annotated[int, Option(min=10, max=40)] = 40,
    held: Annotated[int, Option(min=3, max=8, help="How many the budget holds.")] = 8,
    keep: Annotated[Path | None, Option(help="A folder that keeps the seeded models.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as name, Hub() as hub, Registry() as registry:
        scratch = Path(name)
        folders = {code: (keep or scratch) / code for code in LANGUAGES.split()[:models]}
        for number, (language, folder) in enumerate(folders.items()):
            if not folder.exists():
                write_model(folder, language, number)
            if language in OPUS_LANGUAGES:
                hub.publish(f"Helsinki-NLP/opus-mt-en-{language}", folder)
            else:
                registry.publish(folder, ("en", language), "tiny" if number % 2 else "base-memory")
        os.environ.update(
            hub.variables(scratch / "hub") | registry.variables() | own_cache(scratch / "cache"),
            TOLKA_CATALOGUE="firefox,opus",
            TOLKA_SELF_TEST="false",
            TOLKA_DATA_DIR=str(scratch / "data"),
        )
        measure(scratch, folders, held, registry)


if __name__ == "__main__":
    typer.run(main)
