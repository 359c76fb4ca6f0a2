"""`tolka evaluate`: models or a server, side by side on one's own translations."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tolka.cli import flags
from tolka.cli.progress import progress_bar
from tolka.cli.tables import print_table
from tolka.cli.terminal import print_lines, say
from tolka.errors import TolkaError

if TYPE_CHECKING:
    from tolka.evaluation.messages import Message


def evaluate(
    data: flags.Data,
    source: Annotated[str, Option("--from", help="The source language, such as en.")],
    to: Annotated[str, Option(help="The target language, such as de.")],
    model: flags.Model = None,
    escalate_to: flags.EscalateTo = None,
    url: Annotated[str | None, Option(help="Score this server too, or alone.")] = None,
    api_key: Annotated[
        str | None, Option(envvar="TOLKA_API_KEY", help="The server's key, if it asks for one.")
    ] = None,
    show: Annotated[int, Option(min=0, help="How many of the largest differences to show.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Write JSON, for a program to read.")] = False,
    device: flags.Device = None,
    precision: flags.Precision = None,
    beam_size: flags.BeamSize = None,
) -> None:
    """Score models against your translations. Each is compared with the first."""
    messages, pair = read_messages(data, source, to)

    from tolka.client import Client
    from tolka.evaluation import report
    from tolka.evaluation.comparison import compare
    from tolka.evaluation.escalation import THRESHOLDS, Point, Sweep
    from tolka.evaluation.systems import Output, run_system
    from tolka.interface import Interface
    from tolka.models.offered import offered_by
    from tolka.pipeline.options import Options
    from tolka.settings import load_settings
    from tolka.translator import Translator

    def run(name: str, translator: Interface, model: str | None = None) -> Output:
        sources = [message.source for message in messages]
        with progress_bar(name) as on_progress:
            return run_system(name, translator, sources, *pair, on_progress, beam_size, model)

    if escalate_to and url and not model:
        raise TolkaError("--escalate-to is for a --model. A server has its own.", "bad_flags")
    # With neither flag, what `tolka serve` would serve.
    choices: list[dict[str, Any]] = [{"model": [each], "languages": []} for each in model or ()]
    choices = choices or ([] if url else [{}])
    names, larger = [], None
    for index, choice in enumerate(choices):  # a wrong name shows before a model has taken its time
        choice |= {"device": device, "precision": precision}
        choice["escalate_to"] = "" if index else escalate_to  # only the first model escalates
        offered = offered_by(load_settings(**choice))
        names.append(" + ".join(leg.model for leg in offered.router.route("", *pair).legs))
        if offered.larger:
            larger = offered.larger
            offered.router.route("", *pair, larger)

    served: list[Output] = []
    local: list[Output] = []
    curve: list[Point] = []
    if url:
        with Client(url, api_key) as client:
            served.append(run(url, client))
    for name, choice in zip(names, choices, strict=True):
        if local or not larger:
            with Translator(**choice) as translator:
                local.append(run(name, translator))
            continue
        with Sweep(**choice) as sweep:
            local += run(name, sweep), run(larger, sweep, model=larger)
            options = Options(pair[1], pair[0], beam_size=beam_size)
            thresholds = sorted({*THRESHOLDS, load_settings().escalate_below})
            with progress_bar("Thresholds") as on_progress:
                curve = sweep.curve(messages, options, thresholds, on_progress)
    comparison = compare(messages, local + served, pair[1], show)

    if as_json:
        fields = asdict(comparison) | ({"escalation": list(map(asdict, curve))} if curve else {})
        print_lines(*json.dumps(fields, ensure_ascii=False, indent=2).split("\n"))
        return
    print_table(report.score_table(comparison))
    first, *others = comparison.systems
    for other in others:
        print_lines("", report.verdict(first, other))
    if curve:
        print_lines("", f"{first.name} escalating to {larger}, for each --escalate-below:", "")
        print_table(report.escalation_table(curve, first, others[0]))
    if comparison.differences:
        print_lines(
            "", f"The largest differences{'' if others else ' from the reference'}, with chrF:"
        )
    for table in report.difference_tables(comparison):
        print_lines("")
        print_table(table)
    print_lines(
        "", f"chrF: {comparison.signatures['chrf']}", f"BLEU: {comparison.signatures['bleu']}"
    )


def read_messages(
    data: list[str], source: str, target: str
) -> tuple[list["Message"], tuple[str, str]]:
    """With the standard tags of their languages. Says what it used on standard error."""
    from tolka.evaluation.messages import distinct_messages
    from tolka.languages.router import is_auto
    from tolka.memory.reading import read_parallel_text
    from tolka_model.checkpoints.tags import without_region

    if is_auto(source):
        raise TolkaError("Give --from a language, such as en.", "bad_flags")
    text = read_parallel_text(data, source, target)
    if without_region(text.source_lang) == without_region(text.target_lang):
        raise TolkaError("--from and --to name the same language.", "bad_flags")
    messages = distinct_messages(text.pairs)
    alike = len(text.pairs) - len(messages)
    note = f" {alike:,} differ from another only in spaces or a menu shortcut." if alike else ""
    say(text.summary() + note)
    return messages, (text.source_lang, text.target_lang)
