"""From a text and a pair of language codes to the models that translate it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from tolka.errors import TolkaError
from tolka.languages.detector import EXPECTED_ODDS, shared_detector
from tolka.languages.pairs import PIVOT, READ_AS, Leg, Offer, Pairs
from tolka.results import Detection, Language, TranslationWarning
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region

__all__ = ["Leg", "Route", "Router", "is_auto"]

# How much likelier a text is to be in a language that we read, or in one that we only write.
SOURCE_ODDS = 40.0
TARGET_ODDS = 10.0
SHORTEST_UNSERVED = 40  # characters
FEWEST_WORDS = 3  # from which a paragraph can be detected by itself
MOST_DETECTIONS = 5
# What it takes to be sure of a language that is not expected, and so to download its model.
SURE = 0.95
FEWEST_SURE_BYTES = 12  # of letters, in UTF-8: a word of another script says more than a Latin one
MOST_LISTED = 24  # languages in an error message


@dataclass(frozen=True)
class Route:
    source_lang: str
    target_lang: str
    legs: tuple[Leg, ...] = ()  # none: the text comes back as it is
    warnings: tuple[TranslationWarning, ...] = ()
    is_doubtful: bool = False  # its source language is a guess that is worth no download

    def unserved(self, why: str) -> "Route":
        """For a detected language: the text comes back as it is."""
        source = self.source_lang
        warning = TranslationWarning(
            "unsupported_language",
            f"The text seems to be {english_name(source)} ({source}), {why}, so it is unchanged. "
            "If that is wrong, give source_lang.",
        )
        return Route(source, self.target_lang, warnings=(warning,))


class Router:
    """Needs only the models' names and pairs, so none of them has to be downloaded.

    Detection leans to the languages of the `usual` offers, which are all by default. Leaning to
    every language of a catalogue would be leaning to none, and short texts would go astray.
    """

    def __init__(
        self,
        offers: Sequence[Offer],
        usual: Sequence[Offer] | None = None,
        by_name_only: Sequence[Offer] = (),
    ) -> None:
        every = [*offers, *by_name_only]
        self.names = list(dict.fromkeys(name for name, _ in every))
        self._pairs: dict[str | None, Pairs] = {
            name: Pairs(offer for offer in every if offer[0] == name) for name in self.names
        }
        self._pairs[None] = self._pairs[self.names[0]] if len(self.names) == 1 else Pairs(offers)
        self._usual = self._pairs[None] if usual is None else Pairs(usual)
        self._languages: list[Language] = []
        self._odds = _odds(self._usual.sources, self._usual.targets)
        self._odds_for: dict[tuple[Pairs, str], Mapping[str, float]] = {}
        self._route = lru_cache(maxsize=1024)(self._find_route)  # a request asks three times

    def pairs_of(self, model: str | None) -> Pairs:
        if model not in self._pairs:
            served = _some(self.names, "/models")
            raise TolkaError(f"Unknown model {model!r:.100}. Served: {served}.", "unknown_model")
        return self._pairs[model]

    def languages(self) -> list[Language]:
        pairs = self._pairs[None]
        self._languages = self._languages or [
            Language(code, english_name(code), tuple(pairs.targets_of(code)))
            for code in sorted(pairs.sources | pairs.targets)
        ]
        return list(self._languages)

    def detect(self, text: str) -> list[Detection]:
        """The likeliest languages, served or not. Confidence is 0 for text without letters."""
        best, *others = shared_detector().rank(text, self._odds)
        if not any(map(str.isalpha, text)):
            return [Detection(best[0], 0.0)]
        ranking = [best, *(other for other in others[: MOST_DETECTIONS - 1] if other[1] >= 0.01)]
        return [Detection(tag, round(100 * probability, 1)) for tag, probability in ranking]

    def check(self, source: str, target: str, model: str | None = None) -> None:
        """Raise `TolkaError` if no text could be translated like this."""
        if is_auto(source):
            self._expected(self._tag(target, "target_lang", model), model)
        else:
            self.route("", source, target, model)

    def route(self, text: str, source: str, target: str, model: str | None = None) -> Route:
        target = self._tag(target, "target_lang", model)
        if is_auto(source):
            return self._detected_route(text, target, model)
        source = self._tag(source, "source_lang", model)
        if route := self._route(source, target, model):
            return route
        raise self._unserved(f"Cannot translate {source} to {target}", model)

    def first_in_rank(self, source: str, target: str) -> set[str]:
        """The models that a text could need. Codes are as the user wrote them."""
        pairs, wanted = self._pairs[None], standard_tag(target) or ""
        sources = pairs.sources if is_auto(source) else [standard_tag(source) or ""]
        return {leg.model for each in sources for leg in pairs.path(each, wanted)}

    def legs_of(self, model: str, route: Route) -> tuple[Leg, ...]:
        """How this model would take the route. Empty if it would not."""
        own = route.legs and self._route(route.source_lang, route.target_lang, model)
        return own.legs if own else ()

    def route_part(self, paragraph: str, whole: Route, model: str | None = None) -> Route:
        """The route of the whole text, unless this paragraph is plainly in another language.

        If the rest is in the target language, a likely one is enough: otherwise the paragraph
        would stay untranslated, with no warning.
        """
        detector, target = shared_detector(), whole.target_lang
        if not detector.rules_out(paragraph, whole.source_lang):
            if whole.legs or whole.warnings or len(paragraph.split()) < FEWEST_WORDS:
                return whole
            odds = dict.fromkeys((*self._expected(target, model), whole.source_lang), EXPECTED_ODDS)
            return self._route(detector.rank(paragraph, odds)[0][0], target, model) or whole
        route = self._detected_route(paragraph, target, model)
        # Code and lists of names look like rare languages, so one that is not expected needs more.
        is_expected = without_region(route.source_lang) in self._expected(target, model)
        return route if is_expected or len(paragraph) >= SHORTEST_UNSERVED else whole

    def _find_route(self, source: str, target: str, model: str | None) -> Route | None:
        pairs = self.pairs_of(model)
        language = without_region(source)
        if language == without_region(target):
            served = pairs.target(target) or pairs.source(source)
            return Route(language, language) if served else None
        if legs := pairs.path(source, target):
            read_as = legs[0].source_lang
            return Route(language if language in READ_AS else read_as, legs[-1].target_lang, legs)
        return None

    def _detected_route(self, text: str, target: str, model: str | None) -> Route:
        pairs, odds = self.pairs_of(model), self._expected(target, model)
        detector = shared_detector()
        source, probability = detector.rank(text, odds)[0]
        if source not in odds:
            sources = odds.keys() - {without_region(target)}
            if len(sources) == 1 and sources.isdisjoint(detector.languages):
                (source,) = sources  # the only one, and it could never be detected
        if not (route := self._route(source, target, model)):
            unserved = Route(source, pairs.target(target) or target)
            return unserved.unserved(f"which is not served for {target}")
        if source == PIVOT or not route.legs:  # the request names the only model's other language
            return route
        letters = "".join(filter(str.isalpha, text[:100])).encode(errors="ignore")
        return replace(route, is_doubtful=probability < SURE or len(letters) < FEWEST_SURE_BYTES)

    def _expected(self, target: str, model: str | None) -> Mapping[str, float]:
        """The odds of the languages that a text for this target may come in."""
        pairs = self.pairs_of(model)
        served = pairs.target(target)
        if served is None:
            raise self._unserved(f"Cannot translate to {target}", model)
        if (pairs, served) not in self._odds_for:
            # Nothing is usual for English, so a text for it may be in any language.
            usual = self._usual if model is None and served != PIVOT else pairs
            own = usual.source(served)
            sources = (s for s in usual.sources if s == own or pairs.path(s, served))
            self._odds_for[pairs, served] = _odds(sources, [served])
        return self._odds_for[pairs, served]

    def _tag(self, code: str, field: str, model: str | None) -> str:
        if tag := standard_tag(code):
            return tag
        raise self._unserved(f"{field} {code!r:.40} is no language code", model)

    def _unserved(self, fault: str, model: str | None) -> TolkaError:
        pairs = self.pairs_of(model)
        if len(pairs.sources) <= MOST_LISTED // 4:
            served = "; ".join(
                f"{source} to {_some(pairs.targets_of(source))}" for source in sorted(pairs.sources)
            )
        else:
            served = (
                f"{len(pairs.sources)} languages into {len(pairs.targets)}, which /languages and "
                "`tolka models` list. --catalogue and --model add others"
            )
        by_whom = f"{model} serves" if model else "Served:"
        return TolkaError(f"{fault}. {by_whom} {served}.", "unsupported_language")


def is_auto(source: str) -> bool:
    return source.strip().lower() == "auto"


def _odds(sources: Iterable[str], targets: Iterable[str]) -> dict[str, float]:
    odds = {without_region(tag): TARGET_ODDS for tag in targets}
    odds |= {without_region(tag): SOURCE_ODDS for tag in sources}
    return {other: odds[usual] for other, usual in READ_AS.items() if usual in odds} | odds


def _some(items: Iterable[str], route: str = "/languages") -> str:
    listed = items if isinstance(items, list) else sorted(items)
    more = len(listed) - MOST_LISTED
    rest = f" and {more} more (see {route})" if more > 0 else ""
    return ", ".join(listed[:MOST_LISTED]) + rest
