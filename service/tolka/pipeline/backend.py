from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from tolka.errors import TolkaError
from tolka_model.engine.messages import Failed, Request, Result, Tokens

OnTokens = Callable[[Tokens], None]
Ending = Literal["complete", "cut_off", "refused", "rejected"]  # the last by the server


@dataclass(frozen=True)
class ChatRequest:
    model: str
    messages: tuple[tuple[str, str], ...]  # roles and contents
    max_tokens: int
    parameters: Mapping[str, object]
    background: bool = False


@dataclass(frozen=True)
class Completion:
    text: str
    ending: Ending
    tokens: tuple[tuple[str, float], ...] = ()  # with their log-probabilities, if those are given
    usage: tuple[int, int] = (0, 0)  # tokens read and written


Call = Request | ChatRequest
Answer = Result | Completion


class Backend(Protocol):
    """Engines and chat servers, and any cache before them. Each batches calls by itself."""

    async def generate(
        self, request: Call, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Answer:
        """Translate one segment, or raise `TolkaError`. Cancelling the call frees its work.

        `on_tokens` is given further tokens of the best hypothesis, never the same one twice.
        It may miss the last of them, or all. `cache` is the scope of any cache on the way: calls
        share answers only within a scope, and None bypasses the cache.
        """


class EngineBackend(Protocol):
    """The end of a chain of `Backend`s: our own engines, near or far."""

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result: ...

    @property
    def precision(self) -> str:
        """The engines', never `auto`."""

    def loaded_models(self) -> set[str]:
        """The names of the models that at least one decoder has loaded."""


class NoEngines:
    """The `EngineBackend` of a service that has only chat models."""

    precision = "none"

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        raise TolkaError(f"No engine runs {request.model}.", "model_unavailable", 503)

    def loaded_models(self) -> set[str]:
        return set()


def failure_error(failed: Failed) -> TolkaError:
    if failed.cause == "invalid":
        return TolkaError(failed.message, "invalid_request")
    if failed.cause == "unavailable":
        return TolkaError(failed.message, "model_unavailable", 503)
    return TolkaError(failed.message, "engine_failed", 500)
