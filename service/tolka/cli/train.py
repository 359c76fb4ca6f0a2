"""`tolka train`: a model of one's own, from one's own translations."""

import math
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from tolka.cli import flags
from tolka.cli.tables import print_table
from tolka.cli.terminal import print_lines, printable, say
from tolka.errors import TolkaError

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

    from tolka_model.training.state import Progress


def train(
    data: flags.Data,
    source: Annotated[str, Option("--from", help="The source language, such as en.")],
    to: Annotated[str, Option(help="The target language, such as de.")],
    output: Annotated[Path, Option("--output", "-o", help="The new model's folder.")],
    model: Annotated[str | None, Option(help="Fine-tune this hub name or folder.")] = None,
    size: Annotated[
        Literal["tiny", "base"] | None,
        Option(help="Without --model, the size of a new one: tiny, or the paper's base."),
    ] = None,
    minutes: Annotated[float, Option(help="The time to plan the whole command for.")] = 15,
    device: flags.Device = None,
) -> None:
    """Fine-tune a model on your translations, or train one from nothing."""
    began = time.monotonic()
    if model and size:
        raise TolkaError("A base model has its size: give --model or --size.", "bad_flags")
    if not 0 < minutes < math.inf:
        raise TolkaError("--minutes must be more than 0.", "bad_flags")

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    from tolka.cli.evaluate import read_messages

    messages, pair = read_messages(data, source, to)

    from tolka.evaluation.comparison import SIGNIFICANT
    from tolka.evaluation.report import score_table, verdict
    from tolka.training.run import TrainingRun, train_model
    from tolka.training.starts import FromBase, FromNothing

    start = FromBase(model, pair) if model else FromNothing(size or "tiny", pair)
    output = output.expanduser()
    output = output.resolve() if output.is_symlink() or output.name in ("", "..") else output
    run = TrainingRun(start, *pair, output, 60 * minutes, began, device)
    console = Console(stderr=True)
    columns = BarColumn(20), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with bar:
            comparison = train_model(run, messages, _Display(bar))
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from here.")
        raise Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)

    before, after = comparison.systems
    print_lines("", f"On the {comparison.texts:,} translations that were set aside:", "")
    print_table(score_table(comparison))
    print_lines("", verdict(before, after))
    if after.chrf <= before.chrf or (after.chrf_p_value or 1) >= SIGNIFICANT:
        print_lines("The model got no better, beyond what may be chance.")
        print_lines("More translations may help, and more --minutes if the time was up.")
    else:
        print_lines(f"To use it: tolka serve --model {output}")


class _Display:
    """A line for each validation, and on a terminal a bar that moves with each step."""

    def __init__(self, bar: "Bar") -> None:
        self._bar = bar
        self._task = bar.add_task("Preparing", total=None)

    def say(self, line: str) -> None:
        self._bar.console.print(
            printable(line), markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def step(self, progress: "Progress", loss: float, seconds: float) -> None:
        minutes, rest = divmod(round(max(seconds - progress.seconds, 0)), 60)
        place, left = f"Step {progress.step:,}, epoch {progress.epoch + 1}", f"{minutes}:{rest:02}"
        status = f"{place}, loss {loss:.2f}, {left} left"
        self._bar.update(self._task, completed=progress.seconds, total=seconds, description=status)
        if (validation := progress.validation_losses.get(progress.step)) is not None:
            self.say(f"{place}: validation loss {validation:.3f}, {left} left")
