"""From settings to the models that are offered, and their rank for each pair."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING

from tolka.languages.pairs import PIVOT, Leg, Offer, Pairs
from tolka.languages.router import Router
from tolka.models import catalogue, downloads
from tolka.models.entry import Entry
from tolka.models.named import announce_licence, checkpoint_entries, language_tag, open_models
from tolka.models.progress import DownloadProgress
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import without_region
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka.adapters.chat.model import ChatModel

_FIRST_PAIR = "en", "de"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Model:
    """A named model is open from the start. A catalogue's is only an entry until it is needed."""

    source: "Checkpoint | ChatModel | Entry"
    pairs: Collection[Pair]  # those that it is offered for

    @property
    def name(self) -> str:
        return self.source.name

    @cached_property
    def _lookup(self) -> Pairs:
        return Pairs([(self.name, self.pairs)])

    def pair_for(self, leg: Leg) -> Pair | None:
        """Its own tags for the leg's languages, which may be less exact."""
        own = self._lookup.leg(leg.source_lang, leg.target_lang)
        return own and (own.source_lang, own.target_lang)


class Offered:
    """The named models, and then the catalogues' for the pairs that those lack.

    With `languages`, the catalogues give only the pairs among them. The model that sentences are
    escalated to has no rank: a request gets it alone only by its name.
    """

    def __init__(
        self,
        named: Sequence["Checkpoint | ChatModel"],
        entries: Sequence[Entry] = (),
        languages: Sequence[str] = (),
        larger: "Checkpoint | ChatModel | None" = None,
    ) -> None:
        self.models = list(map(_named_model, named))
        self.is_named = bool(named)
        usual, served = _offers(self.models), Pairs(_offers(self.models))
        self.promised = _missing_pairs(languages, served, entries)
        for entry in entries:
            pairs = [
                pair
                for pair in entry.pairs
                if (_general(pair) in self.promised if languages else not served.path(*pair))
            ]
            self.models += [Model(entry, pairs)] if pairs else []
        if not self.models:
            raise ModelError("--languages needs a language other than English, as in en,de.")
        usual = usual or [(catalogue.T5_SMALL.name, catalogue.T5_SMALL.pairs)]
        self._ranking = list(self.models)
        self.larger = larger.name if larger else None
        extra = [larger] if larger and all(each.name != larger.name for each in named) else []
        self.models += map(_named_model, extra)
        self.router = Router(
            _offers(self._ranking),
            usual if entries and not languages else None,
            _offers(self.models[len(self._ranking) :]),
        )
        self.named = tuple(each for each in (*named, *extra) if isinstance(each, Checkpoint))
        self.chat = tuple(each for each in (*named, *extra) if not isinstance(each, Checkpoint))
        if len({each.name for each in (*named, *extra)}) < len(named) + len(extra) and self.chat:
            raise ModelError("Two models have the same name. Give each its own on its server.")

    @property
    def needs_engines(self) -> bool:
        return len(self.models) > len(self.chat)

    def ranked(self, leg: Leg, name: str | None = None) -> list[tuple[Model, Pair]]:
        """The models that can serve a leg, best first. With `name`, only that one."""
        models = self._ranking if name is None else [m for m in self.models if m.name == name]
        found = ((model, model.pair_for(leg)) for model in models)
        exact_first = sorted(found, key=lambda each: each[0].name != leg.model)
        return [(model, pair) for model, pair in exact_first if pair]

    def first_pair(self) -> Pair:
        """What is made ready at the start: English to German, or the nearest that there is."""
        named = [model for model in self._ranking if not isinstance(model.source, Entry)]
        pairs = (pair for model in named or self._ranking for pair in model.pairs)
        return min(pairs, key=lambda pair: (pair != _FIRST_PAIR, pair[0] != PIVOT))


def offered_by(settings: ModelSettings) -> Offered:
    languages = [without_region(language_tag(code)) for code in settings.languages]
    catalogues = settings.catalogue or (["opus"] if uses_catalogues(settings) else [])
    named = open_models(settings.model, settings)
    larger = next((each for each in named if each.name == settings.escalate_to), None)
    if settings.escalate_to and not larger:
        [larger] = open_models([settings.escalate_to], settings)
    return Offered(named, catalogue.entries(catalogues, settings), languages, larger)


def uses_catalogues(settings: ModelSettings) -> bool:
    return bool(settings.languages or settings.catalogue or not settings.model)


def needs_engines(settings: ModelSettings) -> bool:
    """`Offered.needs_engines`, without opening a checkpoint."""
    if checkpoint_entries(settings) or not settings.model:
        return True
    return uses_catalogues(settings) and offered_by(settings).needs_engines


def download_ahead(offered: Offered, settings: ModelSettings) -> list[Checkpoint]:
    """The named models, and one for each pair of `languages`. With neither, the first pair's."""
    found = {checkpoint.name: checkpoint for checkpoint in offered.named}
    for source, target in offered.promised or ([] if offered.is_named else [offered.first_pair()]):
        causes: list[str] = []
        for model, _ in offered.ranked(Leg(source, target, "")):
            assert isinstance(model.source, Entry)
            try:
                checkpoint = downloads.fetch(model.source, settings, DownloadProgress(model.name))
            except ModelError as error:
                causes.append(str(error))
                continue
            if causes:
                logger.warning("%s", " ".join(causes))
                report_fallback(model.name, (source, target))
            announce_licence(found.setdefault(model.name, checkpoint))
            break
        else:
            raise ModelError(no_model((source, target), causes))
    return list(found.values())


def no_model(pair: Pair, causes: Sequence[str]) -> str:
    return " ".join([f"No model for {pair[0]} to {pair[1]}.", *causes])


def report_fallback(name: str, pair: Pair) -> None:
    logger.warning("%s serves %s to %s, as the next in rank.", name, *pair)


def _named_model(source: "Checkpoint | ChatModel") -> Model:
    return Model(source, source.prompts if isinstance(source, Checkpoint) else source.pairs)


def _offers(models: Sequence[Model]) -> list[Offer]:
    return [(model.name, model.pairs) for model in models]


def _general(pair: Pair) -> Pair:
    return without_region(pair[0]), without_region(pair[1])


def _missing_pairs(languages: Sequence[str], served: Pairs, entries: Sequence[Entry]) -> list[Pair]:
    """The pairs to and from English that complete every pair among the languages."""
    wanted = list(dict.fromkeys(languages))
    missing = dict.fromkeys(
        pair
        for source, target in permutations(wanted if len(wanted) > 1 else [*wanted, PIVOT], 2)
        if not served.path(source, target)
        for pair in ((source, PIVOT), (PIVOT, target))
        if pair != (PIVOT, PIVOT) and not served.path(*pair)
    )
    known = {_general(pair) for entry in entries for pair in entry.pairs}
    for source, target in missing:
        if (source, target) not in known:
            raise ModelError(
                f"The catalogue has no model for {source} to {target}. Add one with --model, such "
                "as facebook/m2m100_418M. `tolka models` lists what it has."
            )
    return list(missing)
