"""The comparison as a Markdown table, and as a chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from loadtest.bench.comparison.samples import Row


def table(rows: Sequence[Row], other: str) -> str:
    lines = [
        f"| Work | Tolka | {other} | Ratio (range) | Target | BLEU of each |",
        "|" + " --- |" * 6,
    ]
    for row in rows:
        comparison = row.comparison
        cells = [
            comparison.work,
            f"{row.ours.value:.1f} {comparison.unit}",
            f"{row.other.value:.1f}",
            f"**{row.ratio:.2f}** ({min(row.ratios):.2f} to {max(row.ratios):.2f})",
            f"{comparison.target:.2g}" + ("" if row.ratio >= comparison.target else ", missed"),
            f"{row.ours.bleu:.2f} / {row.other.bleu:.2f}" if row.ours.bleu is not None else "",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(rows: Sequence[Row], path: Path) -> None:
    figure = Figure(figsize=(9, 1.2 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    axes.barh(places, [row.ratio for row in rows], height=0.6, color="#7fb2e5")
    for place, row in enumerate(rows):
        axes.text(0.03, place, f"{row.ratio:.2f}×", verticalalignment="center")
    targets = [row.comparison.target for row in rows]
    axes.scatter(targets, places, marker="|", s=250, color="#b3261e", label="target", zorder=3)
    axes.axvline(1, color="black", linewidth=1, label="CTranslate2")
    axes.set_yticks(places, [row.comparison.work for row in rows])
    axes.invert_yaxis()
    axes.set_xlabel("Tolka's speed over the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, dpi=100)
