"""A translation that competes with others for the same sentence, and a fault that it may have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Check:
    """A row of the table in `checks.py`."""

    finds: Callable[[Answer], object]  # true if the answer has this fault
    warning: WarningKind | None  # given if the fault remains
    repairs: tuple[Repair, ...]  # each starts the sentence afresh; the most fluent comes first
    resume: Resume | None = None  # comes before them, and keeps the answer's sound beginning
    fatal: bool = False  # an answer with this fault is never shipped


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    warnings: tuple[TranslationWarning, ...] = ()
    scores: tuple[float, ...] = ()  # of each hypothesis that it is made of
    # Only for a candidate that is a single answer of the model:
    faults: tuple[Check, ...] = ()  # the gravest first
    answer: Answer | None = None

    @property
    def usable(self) -> bool:
        return not any(fault.fatal for fault in self.faults)

    @property
    def codes(self) -> set[str]:
        return {warning.code for warning in self.warnings}

    @property
    def badness(self) -> tuple[bool, int]:
        return not self.usable, len(self.faults or self.warnings)
