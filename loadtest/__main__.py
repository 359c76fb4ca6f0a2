"""`python -m loadtest URL`: latency against throughput, for a service that is running."""

import importlib.util
import json
import math
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer
import uvloop
from typer import Argument, Option

from loadtest.campaign import Campaign
from loadtest.corpus import BUILT_IN, read_corpus
from loadtest.sweep import highest_rate, sweep
from loadtest.traffic import Target

CAPACITY_CONCURRENCY = 64
MAX_REQUESTS = 5_000_000  # in one run, since every outcome is kept
CHART_FORMATS = (".png", ".svg", ".pdf")


def main(
    url: Annotated[str, Argument(help="The service, such as http://127.0.0.1:8000.")],
    rate: Annotated[
        list[float] | None, Option(help="Poisson arrivals a second. May be repeated.")
    ] = None,
    concurrency: Annotated[
        list[int] | None, Option(min=1, help="Requests kept open. May be repeated.")
    ] = None,
    p99: Annotated[float, Option(help="The latency target, in seconds.")] = 1.0,
    duration: Annotated[float, Option(help="Seconds of sending in each run.")] = 10.0,
    corpus: Annotated[
        Path, Option(help="UTF-8 text, one sentence a line.", show_default="built in")
    ] = BUILT_IN,
    source: Annotated[str, Option("--from", help="The corpus's language.")] = "en",
    to: Annotated[str, Option(help="The target language.")] = "de",
    beam_size: Annotated[int | None, Option(help="Beams.", show_default="the server's")] = None,
    cache: Annotated[bool, Option(help="Let the service use its cache.")] = False,
    api_key: Annotated[str | None, Option(envvar="TOLKA_API_KEY", help="A Bearer key.")] = None,
    timeout: Annotated[float, Option(help="Seconds after which a request is an error.")] = 30.0,
    seed: Annotated[int, Option(help="For arrival times and the order of sentences.")] = 0,
    report: Annotated[Path, Option("--json", help="The figures.")] = Path("loadtest.json"),
    chart: Annotated[Path, Option(help="The chart: PNG, SVG or PDF.")] = Path("loadtest.png"),
) -> None:
    """Send sentences to a Tolka service, and measure latency against throughput.

    Without --rate or --concurrency, it sweeps rates for the highest that meets --p99.
    """
    rates, concurrencies = rate or [], concurrency or []
    fields = {"source_lang": source, "target_lang": to, "cache": cache}
    if beam_size is not None:
        fields["beam_size"] = beam_size
    try:
        _check_numbers(rates, duration=duration, p99=p99, timeout=timeout)
        _check_url_and_paths(url, report, chart)
        sentences = read_corpus(corpus)
        campaign = Campaign(Target(url, fields, api_key, timeout), sentences, duration, seed)
        interrupted = _run(campaign, rates, concurrencies, p99)
    except ValueError as error:
        sys.exit(f"loadtest: {error}")

    if runs := campaign.summaries:
        best = highest_rate(runs, p99)
        figures = {
            "version": 1,
            "url": url,
            "fields": fields,
            "corpus": {"name": corpus.name, "sentences": len(sentences)},
            "duration": duration,
            "seed": seed,
            "p99_target": p99,
            "highest_rate": best,
            "interrupted": interrupted,
            "runs": [asdict(run) for run in runs],
        }
        report.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")

        from loadtest.chart import draw_chart  # matplotlib takes a second to import

        # The closed loop that opens a sweep only sets its scale, and is not on the same curve.
        curve = [run for run in runs if run.rate] or runs
        title = f"One sentence a request, {source} to {to}, cache {'on' if cache else 'off'}"
        draw_chart(curve, p99, title, chart)
        if curve[0].rate:
            found = f"{best:.1f} a second" if best else "none of those tried"
            print(f"Highest rate with no errors and p99 within {p99:g} s: {found}.")
        print(f"Wrote {report} and {chart}.")
    if interrupted:
        raise typer.Exit(130)


def _run(campaign: Campaign, rates: list[float], concurrencies: list[int], p99: float) -> bool:
    """True if it was interrupted. The runs that had ended are kept."""

    async def runs() -> None:
        await campaign.warm_up()
        for concurrency in concurrencies:
            await campaign.at_concurrency(concurrency)
        for rate in rates:
            await campaign.at_rate(rate)
        if not rates and not concurrencies:
            full = await campaign.at_concurrency(CAPACITY_CONCURRENCY)
            if not full.requests_per_second:
                raise ValueError(f"Under load, nothing was translated: {full.first_error}")
            await sweep(campaign.at_rate, full.requests_per_second, p99)

    try:
        uvloop.run(runs())
    except KeyboardInterrupt:
        return True
    return False


def _check_numbers(rates: list[float], **seconds: float) -> None:
    for flag, value in (*seconds.items(), *(("rate", rate) for rate in rates)):
        if not 0 < value < math.inf:
            raise ValueError(f"--{flag} must be a number above 0, not {value:g}.")
    if max(rates, default=0) * seconds["duration"] > MAX_REQUESTS:
        raise ValueError(f"A run sends at most {MAX_REQUESTS:,} requests: lower --rate.")


def _check_url_and_paths(url: str, report: Path, chart: Path) -> None:
    """Check the URL and the output paths before the runs, so that no result is lost."""
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError(f"{url!r} is no URL. Write it like http://127.0.0.1:8000.")
    if chart.suffix.lower() not in CHART_FORMATS:
        raise ValueError(f"--chart must end in one of {', '.join(CHART_FORMATS)}.")
    if report.resolve() == chart.resolve():
        raise ValueError("--json and --chart name the same file.")
    for path in (report, chart):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: name a file in a folder that you may write to.")
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError('The chart needs matplotlib: pip install ".[bench]"')


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app(prog_name="python -m loadtest")
