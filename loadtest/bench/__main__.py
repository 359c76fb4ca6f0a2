"""Tolka against CTranslate2, in turns on the same cores: `python -m loadtest.bench FOLDER`."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from loadtest.bench.comparison import online, report
from loadtest.bench.comparison.offline import EnginePair
from loadtest.bench.comparison.samples import Comparison, Samples
from loadtest.bench.server import our_server
from loadtest.bench.workload import Workload, read_ntrex

SMALL, BASE = "google-t5/t5-small", "google-t5/t5-base"
PARTS = ("greedy", "beams", "single", "http", "base")
COMPARISONS = (
    Comparison("Engine, greedy", "ours 1", "peer 1", 1.6),
    Comparison("The same as one engine on all cores", "one engine", "peer 1", 1.0),
    Comparison("Engine, 4 beams", "ours 4", "peer 4", 1.8),
    Comparison("One sentence at a time, median", "ours single", "peer single", 1.5, "ms"),
    Comparison("HTTP against the peer offline, greedy", "our server 1", "peer 1", 1.2),
    Comparison("HTTP against the peer offline, 4 beams", "our server 4", "peer 4", 1.5),
    Comparison("HTTP against the peer's server, greedy", "our server 1", "peer server 1", 1.5),
    Comparison("HTTP against the peer's server, 4 beams", "our server 4", "peer server 4", 1.5),
    Comparison("p99 at 70% of that server's capacity", "our p99", "peer p99", 1.0, "ms"),
    Comparison("t5-base, engine, greedy", "ours base", "peer base", 1.4),
)

Measurement = Callable[[Samples], None]  # takes one sample of each side


def compare_engines(name: str, model: str, work: Workload, beams: int, cores: int) -> Measurement:
    pair = EnginePair(model, work, beams, cores)
    peer = pair.best_peer((16, 32, 64) if beams == 1 else (8, 16, 32))
    print(f"peer {name}: {peer.setting}", file=sys.stderr)

    def measure(samples: Samples) -> None:
        samples.add(f"ours {name}", pair.throughput(pair.side_by_side))
        samples.add(f"peer {name}", pair.throughput(peer.generate))
        if name == "1":
            samples.add("one engine", pair.throughput(pair.one_engine))

    return measure


def compare_latency(work: Workload, cores: int) -> Measurement:
    pair = EnginePair(SMALL, work, 1, cores)

    def measure(samples: Samples) -> None:
        for name, sample in zip(("ours single", "peer single"), pair.latencies(), strict=True):
            samples.add(name, sample)

    return measure


def compare_servers(work: Workload, cores: int) -> Measurement:
    settings = {n: online.tune_peer_server(SMALL, cores, n, work.every(2 + n // 2)) for n in (1, 4)}
    print(f"peer servers' batch and wait, by beams: {settings}", file=sys.stderr)

    def measure(samples: Samples) -> None:
        # One server runs at a time, since even an idle one uses the cores.
        with online.peer_server(SMALL, cores, 4, *settings[4]) as url:
            samples.add("peer server 4", online.throughput(url, work, 4))
        with online.peer_server(SMALL, cores, 1, *settings[1]) as url:
            samples.add("peer server 1", capacity := online.throughput(url, work, 1))
            samples.add("peer p99", online.p99_ms(url, work, 0.7 * capacity.value))
        with our_server(SMALL) as url:
            for beams in (1, 4):
                samples.add(f"our server {beams}", online.throughput(url, work, beams))
            samples.add("our p99", online.p99_ms(url, work, 0.7 * capacity.value))

    return measure


def main() -> None:
    parser = argparse.ArgumentParser("python -m loadtest.bench", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NTREX-128 as en.txt and de.txt")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="every Nth of the 500 sentences")
    parser.add_argument("--chart", type=Path, help="draw the ratios into this PNG")
    arguments = parser.parse_args()

    work = read_ntrex(arguments.folder, "de").every(arguments.every)
    cores = len(os.sched_getaffinity(0))
    prepare: dict[str, Callable[[], Measurement]] = {
        "http": lambda: compare_servers(work, cores),
        "greedy": lambda: compare_engines("1", SMALL, work, 1, cores),
        "beams": lambda: compare_engines("4", SMALL, work, 4, cores),
        "single": lambda: compare_latency(work, cores),
        "base": lambda: compare_engines("base", BASE, work, 1, cores),
    }
    measurements = [make() for part, make in prepare.items() if part in arguments.parts]
    samples = Samples()
    for _ in range(arguments.runs):
        for measure in measurements:
            measure(samples)

    rows = [row for comparison in COMPARISONS if (row := samples.compare(comparison))]
    print(report.table(rows))
    for beams in (1, 4):
        if share := samples.compare(Comparison("", f"peer server {beams}", f"peer {beams}", 1)):
            print(
                f"With {beams} beams, the peer's server has {share.ratio:.0%} of its offline speed."
            )
    if arguments.chart:
        report.draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
