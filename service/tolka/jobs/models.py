"""Keeps the jobs of services apart, if they share a store and serve different models."""

import time
from collections.abc import Mapping, Sequence

from tolka.languages.router import Router
from tolka.store.jobs.record import Head


def model_names(router: Router) -> str:
    return ",".join(checkpoint.name for checkpoint in router.checkpoints)


class ModelFilter:
    """A job of other models is left to the service that has them.

    Once none of that service's jobs has changed for `patience` seconds, its models are taken to
    have been replaced by ours.
    """

    def __init__(self, router: Router, patience: float) -> None:
        self.models = model_names(router)
        self._patience = patience
        self._last_change: dict[str, float] = {}  # by `Head.models`

    def ours(self, heads: Sequence[Head], unchanged: Mapping[str, float]) -> list[Head]:
        """`unchanged` says for how long each head has stood still: 0 if it is new or has moved."""
        now = time.monotonic()
        self._last_change |= {head.models: now for head in heads if not unchanged[head.id]}
        gone = {models for models, last in self._last_change.items() if now - last > self._patience}
        return [head for head in heads if head.models == self.models or head.models in gone]
