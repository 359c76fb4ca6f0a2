from collections.abc import Callable
from typing import Protocol

from tolka.errors import TolkaError
from tolka_model.engine.messages import Failed, Request, Result, Tokens

OnTokens = Callable[[Tokens], None]


class Backend(Protocol):
    """An engine, near or far. It batches concurrent calls by itself."""

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        """Translate one segment, or raise `TolkaError`. Cancelling the call frees its work.

        `on_tokens` is given further tokens of the best hypothesis, never the same one twice.
        It may miss the last of them, or all. `cache` is the scope of any cache on the way: calls
        share answers only within a scope, and None bypasses the cache.
        """


class EngineBackend(Backend, Protocol):
    """The last `Backend` of a chain, which has the engines."""

    @property
    def precision(self) -> str:
        """The engines', never `auto`."""

    def loaded_models(self) -> set[str]:
        """The names of the models that at least one decoder has loaded."""


def failure_error(failed: Failed) -> TolkaError:
    if failed.cause == "invalid":
        return TolkaError(failed.message, "invalid_request")
    if failed.cause == "unavailable":
        return TolkaError(failed.message, "model_unavailable", 503)
    return TolkaError(failed.message, "engine_failed", 500)
