"""From settings to the checkpoints that are served."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from tolka.languages.catalogue import CATALOGUE, LANGUAGES, PIVOT
from tolka.languages.pairs import Pairs
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import standard_tag, without_region
from tolka_model.errors import ModelError

DEFAULT_MODEL = "google-t5/t5-small"

logger = logging.getLogger(__name__)


def open_models(settings: ModelSettings) -> list[Checkpoint]:
    """The named models, then whatever `languages` still needs from the catalogue."""
    languages = [without_region(_tag(code)) for code in settings.languages]
    named = parse_models(settings.model or ([] if languages else [DEFAULT_MODEL]))
    checkpoints = [_open_named(name, pairs) for name, pairs in named.items()]

    for name, pairs in pick_from_catalogue(languages, Pairs(checkpoints)).items():
        try:
            checkpoint = open_checkpoint(name, pairs)
        except ModelError as error:
            wanted = ", ".join(f"{source} to {target}" for source, target in pairs)
            raise ModelError(f"No model for {wanted}. {error}") from error
        checkpoints.append(checkpoint)
    checkpoints = _merged(checkpoints)
    if not checkpoints:
        raise ModelError("--languages needs a language other than English, as in en,de.")

    for checkpoint in checkpoints:
        if checkpoint.non_commercial:
            notice = "%s is licensed under %s: for non-commercial use only."
            logger.warning(notice, checkpoint.name, checkpoint.licence)
    return checkpoints


def parse_models(entries: Iterable[str]) -> dict[str, list[Pair]]:
    """Names, with the pairs stated for each: `NAME=en:de`, or `NAME=en+fr:de+it` for four."""
    models: dict[str, list[Pair]] = {}
    for entry in entries:
        name, stated = _split_entry(entry)
        if stated is None:
            models.setdefault(name, [])
            continue
        sides = stated.split(":")
        sources, targets = (side.split("+") for side in sides) if len(sides) == 2 else ([], [])
        pairs = [(_tag(s), _tag(t)) for s in sources for t in targets if _tag(s) != _tag(t)]
        if not pairs:
            raise ModelError(f"Cannot read {entry}. State a model's languages as {name}=en:de.")
        models.setdefault(name, []).extend(pairs)
    return models


def with_absolute_folders(entries: Iterable[str]) -> list[str]:
    """The same models, for a process that has another working directory."""
    absolute = []
    for entry in entries:
        name, _ = _split_entry(entry)
        folder = Path(name).expanduser()
        absolute.append(str(folder.resolve()) + entry[len(name) :] if folder.is_dir() else entry)
    return absolute


def pick_from_catalogue(languages: Sequence[str], served: Pairs) -> dict[str, list[Pair]]:
    """The models, each with its pairs, that complete every pair among the languages."""
    picked: dict[str, list[Pair]] = {}
    wanted = list(dict.fromkeys(languages))
    for source, target in permutations(wanted if len(wanted) > 1 else [*wanted, PIVOT], 2):
        if source == target or served.path(source, target):
            continue
        for pair in ((source, PIVOT), (PIVOT, target)):
            if pair == (PIVOT, PIVOT) or served.path(*pair):
                continue
            if pair not in CATALOGUE:
                raise ModelError(
                    f"The catalogue has no model for {pair[0]} to {pair[1]}. Add one with --model, "
                    f"such as facebook/m2m100_418M. It has {', '.join(LANGUAGES)}."
                )
            if pair not in picked.setdefault(CATALOGUE[pair], []):
                picked[CATALOGUE[pair]].append(pair)
    return picked


def _split_entry(entry: str) -> tuple[str, str | None]:
    if "=" not in entry or Path(entry).expanduser().is_dir():
        return entry, None
    name, _, stated = entry.rpartition("=")
    return name, stated


def _open_named(name: str, pairs: Sequence[Pair]) -> Checkpoint:
    checkpoint = open_checkpoint(name, pairs)
    if not checkpoint.prompts:
        raise ModelError(f"{name} does not name its languages. State them: --model {name}=en:de")
    return checkpoint


def _merged(checkpoints: Iterable[Checkpoint]) -> list[Checkpoint]:
    """A named model may be the catalogue's choice for a further pair. It is loaded once."""
    by_name: dict[str, Checkpoint] = {}
    for checkpoint in checkpoints:
        if earlier := by_name.get(checkpoint.name):
            checkpoint = replace(earlier, prompts={**checkpoint.prompts, **earlier.prompts})
        by_name[checkpoint.name] = checkpoint
    return list(by_name.values())


def _tag(code: str) -> str:
    if tag := standard_tag(code):
        return tag
    raise ModelError(f"{code!r} is no language code. Use codes such as en, de or zh-Hant.")
