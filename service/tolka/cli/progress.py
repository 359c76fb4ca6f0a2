"""A progress bar for the commands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tolka.cli.terminal import printable

OnProgress = Callable[[int, int], None]


@contextmanager
def progress_bar(title: str) -> Iterator[OnProgress]:
    """Drawn on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(printable(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
