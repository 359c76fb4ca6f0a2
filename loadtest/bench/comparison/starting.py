"""How long the command and the service take to start, and what memory they need."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from loadtest.bench.comparison.online import megabytes
from loadtest.bench.comparison.samples import Comparison, Sample, Samples
from loadtest.bench.server import our_server

AGAINST_LIMITS = (
    Comparison("One line, against 1.5 times `import torch`", "ours command", "torch", 1, "ms"),
    Comparison("One line, peak memory", "ours command memory", "command memory", 1, "MB"),
    Comparison("The service's memory, idle", "ours rest memory", "rest memory", 1, "MB"),
)

_PEAK_KB = (  # a child's peak begins at its parent's size, so a small process starts it
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(
    stack: ExitStack, checkouts: Mapping[str, Path], model: str, line: str
) -> Callable[[Samples], None]:
    sides = {side: _installed(stack, checkout) for side, checkout in checkouts.items()}
    arguments = ["-m", "tolka", "translate", "--to", "de", "--model", model, "--device", "cpu"]
    for variables in sides.values():
        _run(arguments, variables, line)  # fills the cache folder

    def measure(samples: Samples) -> None:
        samples.add("torch", Sample(1.5 * _run(["-c", "import torch"], {}, "")[0]))
        samples.add("command memory", Sample(500))
        for side, variables in sides.items():
            milliseconds, peak = _run(arguments, variables, line)
            samples.add(f"{side} command", Sample(milliseconds))
            samples.add(f"{side} command memory", Sample(peak))

    return measure


def service(
    stack: ExitStack, checkouts: Mapping[str, Path], model: str
) -> Callable[[Samples], None]:
    sides = {side: _installed(stack, checkout) for side, checkout in checkouts.items()}
    for variables in sides.values():
        _run(["-m", "tolka", "translate", "--to", "de", "--model", model], variables, "Good day.")

    def measure(samples: Samples) -> None:
        samples.add("rest memory", Sample(1400))
        for side, variables in sides.items():
            others, start = set(psutil.Process().children()), time.perf_counter()
            with our_server(model, variables):
                samples.add(f"{side} ready", Sample(time.perf_counter() - start))
                [launcher] = set(psutil.Process().children()) - others
                time.sleep(1)
                samples.add(f"{side} rest memory", megabytes(launcher))

    return measure


def _installed(stack: ExitStack, checkout: Path) -> dict[str, str]:
    """The variables that run a copy of the checkout. It has bytecode, as pip's copy would."""
    folder = Path(stack.enter_context(TemporaryDirectory()))
    for package in (checkout / "service" / "tolka", checkout / "model" / "tolka_model"):
        shutil.copytree(package, folder / package.name)
    compileall.compile_dir(folder, quiet=1)
    return {"PYTHONPATH": str(folder)}


def _run(arguments: list[str], variables: Mapping[str, str], text: str) -> tuple[float, float]:
    """The milliseconds by the clock, and the peak megabytes."""
    line, start = [sys.executable, "-c", _PEAK_KB, sys.executable, *arguments], time.perf_counter()
    peak = subprocess.check_output(line, input=text.encode(), env={**os.environ, **variables})
    return 1000 * (time.perf_counter() - start), int(peak) * 1024 / 1e6
