"""Which language pairs some models can translate, alone or two in a row."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import without_region

PIVOT = "en"

# Models that learned from Chinese of either script call it all `zh`. They read Traditional well
# enough, but nothing says that they write it: so this holds for sources only.
READ_AS = {"zh-Hant": "zh"}


Offer = tuple[str, Iterable[Pair]]  # a model's name, and the pairs that it serves


class Leg(NamedTuple):
    source_lang: str
    target_lang: str
    model: str  # the first in rank. Another may serve if that cannot be had.


class Pairs:
    """Languages are standard tags. Where several models have a pair, the first ranks highest."""

    def __init__(self, offers: Iterable[Offer]) -> None:
        self._direct: dict[str, dict[str, str]] = {}
        for model, pairs in offers:
            for source, target in pairs:
                self._direct.setdefault(source, {}).setdefault(target, model)
        self.sources = frozenset(self._direct)
        self.targets = frozenset(target for row in self._direct.values() for target in row)

    def source(self, tag: str) -> str | None:
        """The served language that reads text in this one."""
        other_script = READ_AS.get(without_region(tag), tag)
        return _nearest(tag, self.sources) or _nearest(other_script, self.sources)

    def target(self, tag: str) -> str | None:
        """The served language that answers a wish for this one. It has the same script."""
        return _nearest(tag, self.targets)

    def path(self, source: str, target: str) -> tuple[Leg, ...]:
        """One leg, two through English, or none if the pair is not served."""
        direct = self.leg(source, target)
        if direct and without_region(target) == target:
            return (direct,)
        first, second = self.leg(source, PIVOT), self.leg(PIVOT, target)
        # A second model is worth its cost where only it writes the variant that was asked for.
        if first and second and (not direct or direct.target_lang != target == second.target_lang):
            return first, second
        return (direct,) if direct else ()

    def targets_of(self, source: str) -> list[str]:
        direct = self._row(source)
        onward = self._row(PIVOT) if _nearest(PIVOT, direct) else {}
        own = without_region(source)
        return sorted(target for target in {*direct, *onward} if without_region(target) != own)

    def _row(self, source: str) -> dict[str, str]:
        return self._direct.get(self.source(source) or "", {})

    def leg(self, source: str, target: str) -> Leg | None:
        row = self._row(source)
        read, written = self.source(source), _nearest(target, row)
        if not read or not written:
            return None
        return Leg(read, written, row[written])


def _nearest(tag: str, served: Collection[str]) -> str | None:
    """The tag itself, or else the same language and script, at best with no region."""
    general = without_region(tag)
    for candidate in (tag, general):
        if candidate in served:
            return candidate
    narrower = (other for other in served if other.startswith(general + "-"))
    if len(general) == 3:  # of a small language, nobody knows the usual script: `acm` is `acm-Arab`
        return min(narrower, default=None)
    return min((other for other in narrower if without_region(other) == general), default=None)
