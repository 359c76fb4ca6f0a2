"""The models that the user names: `--model NAME`, `NAME@REVISION`, `NAME@URL` or `NAME=en:de`."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tolka.models.progress import DownloadProgress
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import standard_tag
from tolka_model.checkpoints.transfer import Watch
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka.adapters.chat.model import ChatModel

_BEFORE_URL = re.compile("@(?=https?://)", re.IGNORECASE)

logger = logging.getLogger(__name__)


def open_models(entries: Iterable[str], settings: ModelSettings) -> "list[Checkpoint | ChatModel]":
    """In rank. One that is not cached is downloaded."""
    models: list[Checkpoint | ChatModel] = []
    for name, pairs in parse_models(entries).items():
        if is_chat_model(name):
            from tolka.adapters.chat.model import open_chat_model

            models.append(open_chat_model(name, pairs, settings.chat_profile))
        else:
            models.append(_open(name, pairs))
    return models


def open_named(settings: ModelSettings) -> list[Checkpoint]:
    """Those that our engines run, with the one that sentences are escalated to."""
    named = parse_models(checkpoint_entries(settings))
    return [_open(name, pairs) for name, pairs in named.items()]


def checkpoint_entries(settings: ModelSettings) -> list[str]:
    """`escalate_to` may be just the name of a chat model that `model` has."""
    entries = filter(None, [*settings.model, settings.escalate_to])
    chat_names = {_BEFORE_URL.split(entry)[0] for entry in settings.model if is_chat_model(entry)}
    return [entry for entry in entries if not is_chat_model(entry) and entry not in chat_names]


def is_chat_model(entry: str) -> bool:
    return bool(_BEFORE_URL.search(entry))


def announce_licence(checkpoint: Checkpoint) -> None:
    if checkpoint.non_commercial:
        notice = "%s is licensed under %s: for non-commercial use only."
        logger.warning(notice, checkpoint.name, checkpoint.licence)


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
        pairs = [
            (language_tag(s), language_tag(t))
            for s in sources
            for t in targets
            if language_tag(s) != language_tag(t)
        ]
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


def _split_entry(entry: str) -> tuple[str, str | None]:
    if re.search("@https?://.*[@?]", entry, re.IGNORECASE):  # refused later, without quoting it
        return entry, None
    if "=" not in entry or Path(entry).expanduser().is_dir():
        return entry, None
    name, _, stated = entry.rpartition("=")
    return name, stated


def _open(name: str, pairs: Sequence[Pair]) -> Checkpoint:
    checkpoint = open_checkpoint(name, pairs, Watch(DownloadProgress(name)))
    if not checkpoint.prompts:
        raise ModelError(f"{name} does not name its languages. State them: --model {name}=en:de")
    announce_licence(checkpoint)
    return checkpoint


def language_tag(code: str) -> str:
    if tag := standard_tag(code):
        return tag
    raise ModelError(f"{code!r} is no language code. Use codes such as en, de or zh-Hant.")
