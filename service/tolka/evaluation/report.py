"""A comparison, for a person to read."""

from collections.abc import Sequence

from tolka.evaluation.comparison import SIGNIFICANT, Comparison, Scores
from tolka.evaluation.escalation import Point


def score_table(comparison: Comparison) -> list[tuple[str, ...]]:
    def cell(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    return [
        ("Model", "chrF", "BLEU", "Warnings", "Texts/s"),
        *(
            (
                each.name,
                cell(each.chrf, ".1f"),
                cell(each.bleu, ".1f"),
                cell(each.warning_share, ".1%"),
                cell(each.texts_per_second, ".1f"),
            )
            for each in comparison.systems
        ),
    ]


def escalation_table(
    curve: Sequence[Point], first: Scores, larger: Scores
) -> list[tuple[str, ...]]:
    lead = larger.chrf - first.chrf
    return [
        ("Below", "Escalated", "chrF", "Of the lead", "Warnings"),
        *(
            (
                f"{each.below:g}",
                f"{each.escalated_share:.1%}",
                f"{each.chrf:.1f}",
                f"{(each.chrf - first.chrf) / lead:.0%}" if lead > 0 else "",
                f"{each.warning_share:.1%}",
            )
            for each in curve
        ),
    ]


def verdict(first: Scores, other: Scores) -> str:
    gain, p_value = other.chrf - first.chrf, other.chrf_p_value or 1.0
    if p_value >= SIGNIFICANT:
        return (
            f"{other.name} differs from {first.name} by {gain:+.1f} chrF, "
            f"which may be chance (p = {p_value:.2f})."
        )
    return (
        f"{other.name} is {'better' if gain > 0 else 'worse'} than {first.name} by "
        f"{abs(gain):.1f} chrF, which is more than chance (p = {p_value:.3f})."
    )


def difference_tables(comparison: Comparison) -> list[list[tuple[str, ...]]]:
    return [
        [
            ("Source", "", each.source),
            ("Reference", "", each.reference),
            *(
                (system.name, f"{score:3.0f}", text)
                for system, text, score in zip(
                    comparison.systems, each.translations, each.chrf, strict=True
                )
            ),
        ]
        for each in comparison.differences
    ]
