from collections.abc import Sequence

from tolka.cli.terminal import print_lines, printable


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Never wrapped or cut, so that names can be copied and searched for."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print_lines("  ".join(map(str.ljust, row, widths)).rstrip())
