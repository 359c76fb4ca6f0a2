"""A translation that competes with others for the same sentence."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from tolka.languages.detector import shared_detector
from tolka.pipeline.checking.confidence import Scale
from tolka.results import Span, TranslationWarning
from tolka.text.day_periods import Time, changed_times
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.names import without_names
from tolka.text.numbers import changed_numbers


class Fault(Enum):
    INVENTED = auto()
    REFUSED = auto()
    LOST_SPAN = auto()  # or no words at all
    NO_TRANSLATION = auto()  # but an answer to the text, or an order carried out
    MISSING_TERM = auto()
    MOVED_SPAN = auto()
    MOVED_VALUE = auto()
    LOST_TAGS = auto()
    REMARK = auto()  # which was removed
    COPY = auto()
    SAME_WORDS = auto()
    WRONG_LANGUAGE = auto()
    TRUNCATED = auto()
    CHANGED_TIME = auto()
    CHANGED_NUMBER = auto()
    DROPPED_WORD = auto()  # one with a letter that the model could not write
    DROPPED_LOOP = auto()
    IMPLAUSIBLE_LENGTH = auto()
    LOST_NAME = auto()
    LOW_CONFIDENCE = auto()


class Severity(IntEnum):
    """Of two candidates, the one whose faults add up to less is the better."""

    SUSPICIOUS = 1  # worth a repair, but often no fault at all
    UNSURE = 2
    WRONG = 4
    FATAL = 1000  # a candidate with this fault is never shipped


@dataclass(slots=True)
class Candidate:
    languages: tuple[str, str]
    source: Draft  # `Hi {name}!`
    draft: Draft  # `Hallo {name}!`
    confidence: float | None
    warnings: tuple[TranslationWarning, ...] = ()
    severity: int = 0
    # Only for a candidate that is a single answer of the model:
    faults: tuple[Fault, ...] = ()  # once it is checked, the gravest first
    asked: str = ""  # `Hi X1!`
    written: str = ""  # `Hallo X1!`
    missing_terms: tuple[ProtectedSpan, ...] = ()  # of the source, which were shown to the model
    marker: str = ""  # what was put before both texts, and is gone again
    usual_length_ratio: float = Scale.length_ratio
    # The source and the draft, with their marks blanked out:
    source_words: str = field(init=False)
    target_words: str = field(init=False)
    _is_wrong_language: bool | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        self.source_words, self.target_words = self.source.blanked(), self.draft.blanked()

    @property
    def usable(self) -> bool:
        return self.severity < Severity.FATAL

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better. Candidates without a fault keep the order of the search."""
        return self.severity, -(self.confidence or 0) if self.severity else 0

    def rival(
        self, draft: Draft, confidence: float | None, *warnings: TranslationWarning
    ) -> "Candidate":
        """Another translation of the source, which is made of parts or is the source itself."""
        severity = Severity.WRONG * len(warnings)
        return Candidate(self.languages, self.source, draft, confidence, warnings, severity)

    @property
    def is_wrong_language(self) -> bool:
        if self._is_wrong_language is None:
            prose = without_names(self.target_words, self.source_words)
            self._is_wrong_language = shared_detector().rules_out(prose, self.languages[1])
        return self._is_wrong_language

    def missing_numbers(self) -> list[Span]:
        return changed_numbers(self.source_words, self.target_words, self.languages[1])

    def changed_times(self) -> list[Time]:
        return changed_times(self.source_words, self.target_words, *self.languages)
