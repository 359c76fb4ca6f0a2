"""Latency against throughput, with tokens a second and errors below it."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from loadtest.summary import Summary

_COLOURS = {"p50": "#0072b2", "p95": "#e69f00", "p99": "#d55e00"}


def draw_chart(summaries: Sequence[Summary], p99_target: float, title: str, path: Path) -> None:
    points = sorted(summaries, key=lambda summary: summary.rate or summary.concurrency or 0)
    throughput = [point.requests_per_second for point in points]
    figure = Figure(figsize=(8, 7), dpi=110, layout="constrained")
    latency, tokens, errors = figure.subplots(3, sharex=True, height_ratios=(3, 1.2, 1))

    for name, colour in _COLOURS.items():
        milliseconds = [1000 * (getattr(point, name) or float("nan")) for point in points]
        latency.plot(throughput, milliseconds, "o-", color=colour, label=name)
    latency.axhline(1000 * p99_target, color="grey", linestyle="--", label="p99 target")
    latency.set(title=title, ylabel="Latency (ms)", yscale="log")
    latency.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    latency.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    latency.yaxis.set_minor_formatter(NullFormatter())
    latency.legend()

    tokens.plot(throughput, [point.tokens_per_second for point in points], "o-", color="#009e73")
    tokens.set(ylabel="Target tokens/s", ylim=(0, None))

    percent = [100 * point.errors / max(1, point.sent) for point in points]
    errors.plot(throughput, percent, "o-", color="black", clip_on=False)
    errors.set(ylabel="Errors (%)", ylim=(0, max(1, 1.1 * max(percent))))
    errors.set(xlabel="Throughput (translated requests/s)", xlim=(0, None))

    for axes in (latency, tokens, errors):
        axes.grid(alpha=0.3)
    figure.savefig(path)
