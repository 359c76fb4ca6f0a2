"""Tolka against CTranslate2, and against another checkout, in turns on the same cores."""

import argparse
from collections.abc import Callable
from pathlib import Path

from loadtest.bench.comparison import report, starting
from loadtest.bench.comparison.features import FEATURES
from loadtest.bench.comparison.firefox import SHAPES
from loadtest.bench.comparison.parts import BASE, SMALL, Measurement, Parts
from loadtest.bench.comparison.samples import Comparison, Samples
from loadtest.bench.comparison.worker import OPUS_SHAPE
from loadtest.bench.workload import read_ntrex

# In the order in which they run. The peer's server sets the rate at which the service is timed.
PARTS: dict[str, Callable[[Parts], list[Measurement]]] = {
    "http": lambda parts: [parts.peer_server(), parts.service()],
    "service": lambda parts: [parts.service()],
    "greedy": lambda parts: [parts.engines("1", SMALL, 1)],
    "beams": lambda parts: [parts.engines("4", SMALL, 4)],
    "opus": lambda parts: [parts.engines(f"opus {n}", OPUS_SHAPE, n) for n in (1, 4)],
    "pipeline": lambda parts: [parts.pipeline()],
    "features": lambda parts: [parts.features()],
    "single": lambda parts: [parts.single()],
    "command": lambda parts: [
        starting.command(parts, parts.checkouts, SMALL, parts.work.sources[0])
    ],
    "start": lambda parts: [starting.service(parts, parts.checkouts, SMALL)],
    "base": lambda parts: [parts.engines("base", BASE, 1)],
    "firefox": lambda parts: [parts.firefox(shape) for shape in SHAPES],
    "firefox-service": lambda parts: [parts.firefox_service(shape) for shape in SHAPES],
}
PEER_PARTS = ("greedy", "beams", "single", "http", "base")
BASELINE_PARTS = ("greedy", "beams", "opus", "base", "service")


def _against_baseline(
    work: str, series: str, target: float, unit: str = "sentences/s"
) -> Comparison:
    return Comparison(work, f"ours {series}", f"baseline {series}", target, unit)


AGAINST_PEER = (
    Comparison("Engine, greedy", "ours 1", "peer 1", 2.5),
    Comparison("Engine, 4 beams", "ours 4", "peer 4", 3.0),
    Comparison("One sentence at a time, median", "ours single", "peer single", 1.5, "ms"),
    Comparison("HTTP against the peer offline, greedy", "ours server 1", "peer 1", 2.2),
    Comparison("HTTP against the peer offline, 4 beams", "ours server 4", "peer 4", 2.6),
    Comparison("HTTP against the peer's server, greedy", "ours server 1", "peer server 1", 1.5),
    Comparison("HTTP against the peer's server, 4 beams", "ours server 4", "peer server 4", 1.5),
    Comparison("p99 at 70% of that server's capacity", "ours p99", "peer p99", 1.0, "ms"),
    Comparison("t5-base, engine, greedy", "ours base", "peer base", 1.4),
)
AGAINST_BASELINE = (  # the targets are for commit 1dc07b8
    _against_baseline("Engine, greedy", "1", 1.2),
    _against_baseline("Engine, 4 beams", "4", 1.2),
    _against_baseline("Engine, OPUS-MT's shape, greedy", "opus 1", 1.2),
    _against_baseline("Engine, OPUS-MT's shape, 4 beams", "opus 4", 1.2),
    _against_baseline("Engine, t5-base, greedy", "base", 1.2),
    _against_baseline("HTTP, greedy", "server 1", 1.25),
    _against_baseline("One sentence at a time over HTTP, median", "server single", 1.0, "ms"),
    _against_baseline("The gateway's CPU for a request", "gateway", 2.5, "ms"),
    _against_baseline("The pipeline's CPU for a line, over recorded answers", "pipeline", 3, "µs"),
    _against_baseline("The service, until it is ready", "ready", 2.0, "s"),
    _against_baseline("Memory, idle", "idle memory", 1 / 1.1, "MB"),
    _against_baseline("Memory, after load", "used memory", 1 / 1.1, "MB"),
)
AGAINST_ENGINE = (
    Comparison(
        "`Translator`'s engines, against one on each core", "ours translator", "ours 1", 0.95
    ),
    *(
        Comparison(f"`Translator`: {name}", f"ours {name}", f"bare {feature.beams}", 0.7)
        for name, feature in FEATURES.items()
    ),
)
AGAINST_FXTRANSLATE = tuple(
    Comparison(f"{work}, {shape}", f"{ours} {shape}", f"{other} {shape}", target, "µs a token")
    for work, ours, other, target in (
        ("Engine against its batch path", "ours", "peer", 4),
        ("The service with `raw` against its wheel", "ours served", "wheel", 12),
    )
    for shape in SHAPES
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m loadtest.bench", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NTREX-128 as en.txt and de.txt")
    parser.add_argument("--baseline", type=Path, help="another checkout of Tolka to compare with")
    parser.add_argument(
        "--fxtranslate",
        type=Path,
        help="a virtual environment with fxtranslate, and fxtranslate_batch.rs built into bin/",
    )
    defaults = f"default: {' '.join(PEER_PARTS)}; with a baseline: {' '.join(BASELINE_PARTS)}"
    parser.add_argument("--parts", nargs="+", choices=PARTS, help=defaults)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="every Nth of the 500 sentences")
    parser.add_argument("--chart", type=Path, help="draw the ratios to the peer into this PNG")
    arguments = parser.parse_args()
    if arguments.baseline and not (arguments.baseline / "model" / "tolka_model").is_dir():
        parser.error(f"{arguments.baseline} is not a checkout of Tolka.")
    if min(arguments.runs, arguments.every) < 1:
        parser.error("--runs and --every must be at least 1.")
    arguments.parts = set(arguments.parts or (BASELINE_PARTS if arguments.baseline else PEER_PARTS))
    if arguments.parts & {"opus", "pipeline"} and not arguments.baseline:
        parser.error("The parts opus and pipeline need --baseline.")
    if arguments.parts & {"firefox", "firefox-service"} and not arguments.fxtranslate:
        parser.error("The parts firefox and firefox-service need --fxtranslate.")
    if "http" in arguments.parts:  # which includes it
        arguments.parts.discard("service")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work, samples = read_ntrex(arguments.folder, "de").every(arguments.every), Samples()
    held_out = read_ntrex(arguments.folder, "de", held_out=True).every(arguments.every)
    with Parts(work, held_out, arguments.baseline, arguments.fxtranslate) as parts:
        chosen = [set_up for name, set_up in PARTS.items() if name in arguments.parts]
        measurements = [measure for set_up in chosen for measure in set_up(parts)]
        for _ in range(arguments.runs):
            for measure in measurements:
                measure(samples)

    for other, comparisons in (
        ("CTranslate2", AGAINST_PEER),
        ("Baseline", AGAINST_BASELINE),
        ("fxtranslate", AGAINST_FXTRANSLATE),
        ("Bare engine", AGAINST_ENGINE),
        ("Limit", starting.AGAINST_LIMITS),
    ):
        if rows := [row for comparison in comparisons if (row := samples.compare(comparison))]:
            print(report.table(rows, other), end="\n\n")
            if arguments.chart and comparisons is AGAINST_PEER:
                report.draw(rows, arguments.chart)
    for beams in (1, 4):
        if share := samples.compare(Comparison("", f"peer server {beams}", f"peer {beams}", 1)):
            print(
                f"With {beams} beams, the peer's server has {share.ratio:.0%} of its offline speed."
            )


if __name__ == "__main__":
    main()
