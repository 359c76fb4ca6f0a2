"""The parts of the comparison. Each sets itself up, and gives a function that takes one sample of
each side. A series of samples is named by its side (ours, peer or baseline) and its work."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest.bench.comparison import offline, online, recorded
from loadtest.bench.comparison.features import FEATURES
from loadtest.bench.comparison.firefox import FirefoxTask
from loadtest.bench.comparison.offline import CORES, ON_ALL_CORES, ON_EACH_CORE, Side, Task
from loadtest.bench.comparison.samples import Sample, Samples
from loadtest.bench.comparison.worker import OPUS_SHAPE, Setting
from loadtest.bench.server import our_server
from loadtest.bench.workload import Workload
from tolka import Translator

SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
ROOT = Path(__file__).parents[3]

Measurement = Callable[[Samples], None]


class Parts(ExitStack):
    """It holds the engines' processes, which parts share."""

    def __init__(
        self, work: Workload, held_out: Workload, baseline: Path | None, fxtranslate: Path
    ) -> None:
        super().__init__()
        self.fxtranslate = fxtranslate
        self.work, self.held_out = work, held_out
        self.checkouts = {"ours": ROOT} | ({"baseline": baseline.resolve()} if baseline else {})
        self._sides: dict[tuple[str, str], Side] = {}

    def engines(self, name: str, model: str, beams: int) -> Measurement:
        task = Task(model, self.work, beams)
        sides = {  # warmed up with full batches, which touch the KV cache's pages
            f"{side} {name}": self._side(side, model).with_setting(
                ON_EACH_CORE, task.requests[: 64 * CORES // beams]
            )
            for side in self.checkouts
        }
        if model != OPUS_SHAPE:
            peer = sides[f"peer {name}"] = offline.best_peer(
                self._side("peer", model), task.requests
            )
            print(f"peer {name}: {peer.setting}", file=sys.stderr)
        if (model, beams) == (SMALL, 1):
            ours = self._side("ours", model)
            sides["ours translator"] = ours.with_setting(ON_ALL_CORES, task.requests[:256])

        def measure(samples: Samples) -> None:
            for series, side in sides.items():
                samples.add(series, task.throughput(side))

        return measure

    def single(self) -> Measurement:
        task = Task(SMALL, self.work, 1)
        trial = task.requests[:20]
        ours = self._side("ours", SMALL).with_setting(ON_ALL_CORES, trial[:2])
        peers = [
            self._side("peer", SMALL).with_setting(Setting(1, n), trial[:2]) for n in {1, CORES}
        ]
        peer = min(peers, key=lambda side: side.run(trial).seconds)

        def measure(samples: Samples) -> None:
            for side, sample in zip(("ours", "peer"), task.latencies([ours, peer]), strict=True):
                samples.add(f"{side} single", sample)

        return measure

    def service(self) -> Measurement:
        def measure(samples: Samples) -> None:
            # One server runs at a time, since even an idle one uses the cores.
            for side, checkout in self.checkouts.items():
                with our_server(SMALL, _code_of(checkout)) as url:
                    for name, sample in online.measure_service(url, self.work, self.held_out):
                        samples.add(f"{side} {name}", sample)
                    if side == "ours":
                        samples.add("ours server 4", online.throughput(url, self.work, 4))
                        for capacity in samples.series["peer server 1"][-1:]:
                            rate = 0.7 * capacity.value
                            samples.add("ours p99", online.p99_ms(url, self.work, rate))

        return measure

    def peer_server(self) -> Measurement:
        work, variables = self.work, self._peer_variables
        settings = {
            beams: online.tune_peer_server(SMALL, variables, beams, work.every(2 + beams // 2))
            for beams in (1, 4)
        }
        print(f"peer servers' batch and wait, by beams: {settings}", file=sys.stderr)

        def measure(samples: Samples) -> None:
            with online.peer_server(SMALL, variables, 4, *settings[4]) as url:
                samples.add("peer server 4", online.throughput(url, work, 4))
            with online.peer_server(SMALL, variables, 1, *settings[1]) as url:
                samples.add("peer server 1", capacity := online.throughput(url, work, 1))
                samples.add("peer p99", online.p99_ms(url, work, 0.7 * capacity.value))

        return measure

    def pipeline(self) -> Measurement:
        folder = Path(self.enter_context(TemporaryDirectory()))

        def measure(samples: Samples) -> None:
            for side, checkout in self.checkouts.items():
                taken = recorded.microseconds(
                    SMALL, self.held_out.sources, folder / side, _code_of(checkout)
                )
                samples.add(f"{side} pipeline", Sample(taken))

        return measure

    def features(self) -> Measurement:
        lines = self.work.sources
        translator = self.enter_context(Translator(model=[SMALL]))
        tasks = {each.beams: Task(SMALL, self.work, each.beams) for each in FEATURES.values()}
        engine = self._side("ours", SMALL).with_setting(ON_EACH_CORE, tasks[1].requests[:128])
        translator.translate(lines[:128], "de")
        for feature in FEATURES.values():
            feature.prepare(lines[:2])(translator)

        def measure(samples: Samples) -> None:
            for beams, task in tasks.items():
                samples.add(f"bare {beams}", task.throughput(engine))
            for name, feature in FEATURES.items():
                call, before = feature.prepare(lines), time.perf_counter()
                call(translator)
                samples.add(f"ours {name}", Sample(len(lines) / (time.perf_counter() - before)))

        return measure

    def firefox(self, shape: str) -> Measurement:
        task = self._firefox_task(shape)
        ours = self._side("ours", task.model).with_setting(Setting(1, 1), task.requests[-64:])
        peer = self.enter_context(task.batch_path(self.fxtranslate / "bin" / "fxtranslate_batch"))
        size = task.best_batch(peer)

        def measure(samples: Samples) -> None:
            samples.add(f"ours {shape}", task.time_engine(ours))
            samples.add(f"peer {shape}", task.time_batches(peer, size))

        return measure

    def firefox_service(self, shape: str) -> Measurement:
        task = self._firefox_task(shape)
        peer = self.enter_context(task.wheel(self.fxtranslate / "bin" / "python"))
        peer.ask(task.texts[:1])

        def measure(samples: Samples) -> None:
            with our_server(task.model, _code_of(ROOT)) as url:
                samples.add(f"ours served {shape}", task.time_service(url))
            samples.add(f"wheel {shape}", task.time_wheel(peer))

        return measure

    def _firefox_task(self, shape: str) -> FirefoxTask:
        return FirefoxTask(Path(self.enter_context(TemporaryDirectory())), shape, self.work)

    def _side(self, side: str, model: str) -> Side:
        if (side, model) not in self._sides:
            variables = self._peer_variables if side == "peer" else _code_of(self.checkouts[side])
            self._sides[side, model] = self.enter_context(
                offline.start_side(side, model, variables)
            )
        return self._sides[side, model]

    @cached_property
    def _peer_variables(self) -> dict[str, str]:
        variables = offline.best_peer_variables(SMALL, Task(SMALL, self.work, 1).requests)
        print(f"peer: {variables}", file=sys.stderr)
        return variables


def _code_of(checkout: Path) -> dict[str, str]:
    """Its model and its service, driven by this checkout's benchmark."""
    return {"PYTHONPATH": f"{checkout / 'model'}:{checkout / 'service'}:{ROOT}"}
