"""Keeps the jobs of services apart, if they share a store and serve different models."""

import time
from collections.abc import Mapping, Sequence
from functools import lru_cache

from tolka.models.offered import Offered
from tolka.store.jobs.record import Head

_CATALOGUE = "a catalogue's"  # whichever of them can be had


class ModelFilter:
    """A job of other models is left to the service that has them.

    Once none of that service's jobs has changed for `patience` seconds, its models are taken to
    have been replaced by ours.
    """

    def __init__(self, offered: Offered, patience: float) -> None:
        self._offered = offered
        self._patience = patience
        self._last_change: dict[str, float] = {}  # by `Head.models`
        self._ours = lru_cache(maxsize=1024)(self._find_ours)

    def ours(self, heads: Sequence[Head], unchanged: Mapping[str, float]) -> list[Head]:
        """`unchanged` says for how long each head has stood still: 0 if it is new or has moved."""
        now = time.monotonic()
        self._last_change |= {head.models: now for head in heads if not unchanged[head.id]}
        gone = {models for models, last in self._last_change.items() if now - last > self._patience}
        return [head for head in heads if head.models in gone or self._has_models(head)]

    def models_on_claim(self, head: Head) -> str:
        if self._has_models(head):
            return head.models
        return job_models(self._offered, head.source_lang, head.target_lang)

    def _has_models(self, head: Head) -> bool:
        return set(head.models.split(",")) <= self._ours(head.source_lang, head.target_lang)

    def _find_ours(self, source: str, target: str) -> set[str]:
        chosen = {f"={name}" for name in self._offered.router.names}
        return {"", *chosen, *job_models(self._offered, source, target).split(",")}


def job_models(offered: Offered, source: str, target: str, chosen: str | None = None) -> str:
    """For `Head.models`. Only the job's pair counts, so a model for another one disturbs none."""
    if chosen:
        return f"={chosen}"
    named = {model.name for model in offered.named} | {model.name for model in offered.chat}
    needed = offered.router.first_in_rank(source, target)
    return ",".join(sorted({name if name in named else _CATALOGUE for name in needed}))
