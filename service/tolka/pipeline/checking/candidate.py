"""A translation that competes with others for the same sentence, and a fault that it may have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from tolka.pipeline.checking.answer import Answer
from tolka.pipeline.decoding.resuming import Resume
from tolka.results import TranslationWarning
from tolka.text.draft import Draft
from tolka.text.warnings import WarningKind

if TYPE_CHECKING:
    from tolka.pipeline.leg import LegTranslator

# Is given the source and the best candidate so far, and offers more candidates.
Repair = Callable[["LegTranslator", Draft, "Candidate"], Awaitable[list["Candidate"]]]
Confirm = Callable[["LegTranslator", Answer], Awaitable[bool]]


class Severity(IntEnum):
    """Of two candidates, the one whose faults add up to less is the better."""

    SUSPICIOUS = 1  # worth a repair, but often no fault at all
    UNSURE = 2
    WRONG = 4
    FATAL = 1000  # an answer with this fault is never shipped


@dataclass(frozen=True)
class Check:
    """A row of the table in `checks.py`."""

    finds: Callable[[Answer], object]  # true if the answer has this fault
    repairs: tuple[Repair, ...]  # each starts the sentence afresh; the most fluent comes first
    warning: WarningKind | None  # given if the fault remains
    severity: Severity = Severity.WRONG
    resume: Resume | None = None  # comes before the repairs, and keeps the answer's beginning
    confirm: Confirm | None = None  # asks the model whether what was found is a fault


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    confidence: float | None
    warnings: tuple[TranslationWarning, ...] = ()
    # Only for a candidate that is a single answer of the model:
    faults: tuple[Check, ...] = ()  # the gravest first
    answer: Answer | None = None

    @property
    def severity(self) -> int:
        return sum(fault.severity for fault in self.faults) or Severity.WRONG * len(self.warnings)

    @property
    def usable(self) -> bool:
        return self.severity < Severity.FATAL

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better. Candidates without a fault keep the order of the search."""
        return self.severity, -(self.confidence or 0) if self.severity else 0
