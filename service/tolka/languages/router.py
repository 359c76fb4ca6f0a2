"""From a text and a pair of language codes to the models that translate it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tolka.errors import TolkaError
from tolka.results import Detection, Language, TranslationWarning
from tolka_model.checkpoints.checkpoint import Checkpoint, Prompt
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region


@dataclass(frozen=True)
class Leg:
    checkpoint: Checkpoint
    prompt: Prompt
    source_lang: str
    target_lang: str


@dataclass(frozen=True)
class Route:
    source_lang: str
    target_lang: str
    legs: tuple[Leg, ...] = ()  # none: the text comes back as it is
    warnings: tuple[TranslationWarning, ...] = ()


class Router:
    def __init__(self, checkpoints: Sequence[Checkpoint]) -> None:
        self.checkpoints = tuple(checkpoints)
        self._pairs = {pair: c for c in checkpoints for pair in c.prompts}

    def languages(self) -> list[Language]:
        codes = sorted({code for pair in self._pairs for code in pair})
        return [
            Language(c, english_name(c), tuple(t for s, t in self._pairs if s == c)) for c in codes
        ]

    def detect(self, text: str) -> list[Detection]:
        return [Detection(next(iter(self._pairs))[0], 100.0)]

    def check(self, source: str, target: str, model: str | None = None) -> None:
        self.route("", source, target, model)

    def route(self, text: str, source: str, target: str, model: str | None = None) -> Route:
        source = self.detect(text)[0].language if source == "auto" else source
        source, target = (without_region(standard_tag(code) or code) for code in (source, target))
        if source == target:
            return Route(source, target)
        checkpoint = self._pairs.get((source, target))
        if checkpoint is None:
            raise TolkaError(f"{source} to {target} is not served.", "unsupported_language")
        leg = Leg(checkpoint, checkpoint.prompts[source, target], source, target)
        return Route(source, target, (leg,))
