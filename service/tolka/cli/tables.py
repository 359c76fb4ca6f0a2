from collections.abc import Sequence

from typer import echo


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Never wrapped or cut, so that names can be copied and searched for."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  ".join(map(str.ljust, row, widths)).rstrip())
