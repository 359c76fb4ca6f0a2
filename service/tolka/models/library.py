"""Makes a model ready when a pair first needs it: downloads it, loads it and tests it.

If a model cannot be had or fails its test, the next in rank serves.
"""

import asyncio
import contextvars
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from huggingface_hub import constants
from platformdirs import user_cache_path

from tolka.adapters.encoder_decoder import EncoderDecoder
from tolka.errors import TolkaError
from tolka.languages.pairs import Leg
from tolka.models import downloads
from tolka.models.entry import Entry
from tolka.models.named import announce_licence
from tolka.models.offered import Model, Offered, no_model, report_fallback
from tolka.models.progress import DownloadProgress
from tolka.models.self_test import Verdict, calibrate, self_test
from tolka.pipeline.adapter import Adapter
from tolka.pipeline.backend import Answer, Call, ChatRequest, EngineBackend, OnTokens
from tolka.pipeline.escalation import Escalation
from tolka.pipeline.options import Options
from tolka.results import ModelInfo, ModelState
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.memory import weight_bytes
from tolka_model.checkpoints.prompts import Pair
from tolka_model.engine.messages import Request, Result
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka.adapters.chat.server import ChatServer

T = TypeVar("T")
Assess = Callable[[Checkpoint, Pair, EngineBackend], Awaitable[Verdict]]

RETRY_SECONDS = 30  # until a model that failed is tried again; `downloads` may refuse for longer
_IDLE_SECONDS = 600  # after which a catalogue model's tokeniser may be dropped
_DOWNLOADS_AT_ONCE = 4

logger = logging.getLogger(__name__)


@dataclass
class _State:
    """What this process knows of one model."""

    checkpoint: Checkpoint | None = None
    download: DownloadProgress | None = None
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    adapters: dict[Pair, Adapter] = field(default_factory=dict)
    attempts: dict[Pair, asyncio.Task[None]] = field(default_factory=dict)
    failures: dict[Pair, tuple[str, float]] = field(default_factory=dict)  # why, and when to retry
    warnings: dict[Pair, str] = field(default_factory=dict)
    last_used: float = 0.0


class Library:
    """The pipeline's `Models`, and the `Backend` that reaches them. Use it from one event loop."""

    def __init__(
        self,
        offered: Offered,
        settings: ModelSettings,
        backend: EngineBackend,
        assess: Assess | None = None,
    ) -> None:
        self.offered = offered
        self.router = offered.router
        self.has_chat_models = bool(offered.chat)
        self._settings = settings
        self._backend = backend
        self._assess: Assess = assess or (self_test if settings.self_test else calibrate)
        self._states = {model: _State() for model in offered.models}
        self._ranked = lru_cache(maxsize=4096)(offered.ranked)
        self._downloading = asyncio.Semaphore(_DOWNLOADS_AT_ONCE)
        self._reported: set[tuple[Model, Pair]] = set()
        self.chat_servers: dict[str, ChatServer] = {}
        for model in offered.chat:
            from tolka.adapters.chat import server

            self.chat_servers[model.name] = server.ChatServer(model, settings)

    async def generate(
        self, request: Call, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Answer:
        if isinstance(request, ChatRequest):
            return await self.chat_servers[request.model].complete(request)
        return await self._backend.generate(request, on_tokens=on_tokens, cache=cache)

    async def close(self) -> None:
        for server in self.chat_servers.values():
            await server.close()

    def escalation(self, patience: float = float("inf")) -> Escalation | None:
        larger, settings = self.offered.larger, self._settings
        limits = settings.escalate_below, settings.escalate_timeout, patience
        return Escalation(larger, *limits) if larger else None

    def ready(self, leg: Leg, options: Options) -> Adapter | None:
        """The best model that is ready, unless a better one has yet to be tried.

        One that has failed is tried again in the background, so that no request waits twice.
        """
        now, is_fallback = time.monotonic(), False
        for model, pair in self._candidates(leg, options):
            state = self._states[model]
            if adapter := self._adapter(model, pair):
                state.last_used = now
                if is_fallback and (model, pair) not in self._reported:
                    self._reported.add((model, pair))
                    report_fallback(model.name, pair)
                return adapter
            if pair not in state.failures:
                break
            is_fallback = True
            self._attempt(model, pair)
        return None

    async def adapter(self, leg: Leg, options: Options, may_download: bool = True) -> Adapter:
        """Waits for a model, or raises `model_unavailable` with the cause of each failure."""
        causes = []
        for model, pair in self._candidates(leg, options):
            state, source = self._states[model], model.source
            if isinstance(source, Entry) and not (may_download or downloads.is_downloaded(source)):
                continue
            if not self._adapter(model, pair) and (attempt := self._attempt(model, pair)):
                await asyncio.shield(attempt)  # it goes on for the others if this request leaves
            if adapter := state.adapters.get(pair):
                return self.ready(leg, options) or adapter
            causes += [state.failures[pair][0]] if pair in state.failures else []
        message = no_model((leg.source_lang, leg.target_lang), causes)
        raise TolkaError(message, "model_unavailable", 503, RETRY_SECONDS)

    def _adapter(self, model: Model, pair: Pair) -> Adapter | None:
        """A chat model needs no download, and gets no self-test: its server may start later."""
        adapters = self._states[model].adapters
        if pair not in adapters and not isinstance(model.source, Checkpoint | Entry):
            from tolka.adapters.chat.translator import ChatAdapter

            adapters[pair] = ChatAdapter(model.source, *pair)
        return adapters.get(pair)

    async def describe(self) -> list[ModelInfo]:
        """In rank."""
        entries = [m.source for m in self._states if isinstance(m.source, Entry)]
        on_disk = await asyncio.to_thread(lambda: set(filter(downloads.is_downloaded, entries)))
        loaded = self._backend.loaded_models()
        return [self._info(model, model.name in loaded, on_disk) for model in self._states]

    def _info(self, model: Model, is_loaded: bool, on_disk: set[Entry]) -> ModelInfo:
        state, source = self._states[model], model.source
        if not isinstance(source, Checkpoint | Entry):
            server = self.chat_servers[model.name]
            info = ModelInfo(model.name, tuple(model.pairs), "loaded", source.licence, None)
            if server.failure:
                return replace(info, state="failed", error=server.failure.message)
            return info if server.state == "up" else replace(info, state="available")
        error = " ".join(dict.fromkeys(cause for cause, _ in state.failures.values()))
        name: ModelState = "available"
        if state.download:
            name = "downloading"
        elif error and not state.adapters:
            name = "failed"
        elif isinstance(source, Checkpoint) or source in on_disk:
            name = "loaded" if is_loaded else "downloaded"
        size = source.bytes if isinstance(source, Entry) else weight_bytes(source.spec, "int8")
        return ModelInfo(
            name=model.name,
            pairs=tuple(model.pairs),
            state=name,
            licence=(state.checkpoint and state.checkpoint.licence) or source.licence,
            bytes=(state.download.total if state.download else 0) or size,
            downloaded_bytes=state.download.done if state.download else None,
            error=error or None,
            warning=" ".join(state.warnings.values()) or None,
        )

    def _candidates(self, leg: Leg, options: Options) -> list[tuple[Model, Pair]]:
        ranked = self._ranked(leg, options.model)
        # A result also names the larger model, which must not come first for that.
        if preferred := set(options.prefer_models) - {self.offered.larger}:
            return sorted(ranked, key=lambda each: each[0].name not in preferred)
        return ranked

    def _attempt(self, model: Model, pair: Pair) -> asyncio.Task[None] | None:
        """The one that is under way, or a new one. None if it is too soon after a failure."""
        state = self._states[model]
        if pair not in state.attempts and time.monotonic() >= state.failures.get(pair, ("", 0))[1]:
            # An empty context: Ray Serve cancels the calls made in that of a cancelled request.
            task = asyncio.create_task(self._prepare(model, pair), context=contextvars.Context())
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            state.attempts[pair] = task
        return state.attempts.get(pair)

    async def _prepare(self, model: Model, pair: Pair) -> None:
        state, is_named = self._states[model], isinstance(model.source, Checkpoint)
        try:
            checkpoint = await self._open(model)
            # A model's own requests could keep background ones waiting for ever.
            backend = self._backend if state.adapters else _GivingWay(self._backend)
            verdict = await self._assess(checkpoint, pair, backend)
            if verdict.failure:
                fault = f"{model.name} fails its self-test for {pair[0]} to {pair[1]}."
                if not is_named:
                    return self._fail(state, pair, f"{fault} {verdict.failure}", float("inf"))
                state.warnings[pair] = f"{fault} {verdict.failure}"
                logger.warning("%s It is served, since it was named.", state.warnings[pair])
            elif not is_named:  # a kept verdict has not shown that the engines can load it
                await self._backend.generate(_probe(checkpoint, pair, verdict), cache=None)
            state.last_used = time.monotonic()
            arguments = *pair, verdict.scale, verdict.full_precision
            state.adapters[pair] = EncoderDecoder(checkpoint, *arguments)
            state.failures.pop(pair, None)
        except ModelError as error:
            self._fail(state, pair, str(error), RETRY_SECONDS)
        except TolkaError as error:
            if is_named or error.code == "not_ready":  # no other model would do, or do better
                raise
            self._fail(state, pair, f"{model.name} does not run. {error}", RETRY_SECONDS)
        finally:
            del state.attempts[pair]

    def _fail(self, state: _State, pair: Pair, cause: str, seconds: float) -> None:
        shown = _without_folders(cause)
        if shown != state.failures.get(pair, ("", 0))[0]:
            logger.warning("%s", cause)
        state.failures[pair] = shown, time.monotonic() + seconds
        if not state.adapters:
            state.checkpoint = None

    async def _open(self, model: Model) -> Checkpoint:
        state, entry = self._states[model], model.source
        if isinstance(entry, Checkpoint):
            return entry
        assert isinstance(entry, Entry)
        async with state.opening:
            state.last_used = time.monotonic()
            if state.checkpoint is None:
                self._close_idle()
                state.checkpoint = await self._fetch(state, entry)
                announce_licence(state.checkpoint)
            return state.checkpoint

    async def _fetch(self, state: _State, entry: Entry) -> Checkpoint:
        progress = DownloadProgress(entry.name)

        def fetch() -> Checkpoint:
            return downloads.fetch(entry, self._settings, progress)

        if await _in_thread(
            lambda: downloads.is_downloaded(entry) or downloads.recent_refusal(entry)
        ):
            return await _in_thread(fetch)
        state.download = progress
        try:
            async with self._downloading:
                return await _in_thread(fetch)
        finally:
            state.download = None

    def _close_idle(self) -> None:
        for model, state in self._states.items():
            is_idle = time.monotonic() - state.last_used > _IDLE_SECONDS and not state.attempts
            if is_idle and isinstance(model.source, Entry):
                state.checkpoint = None
                state.adapters.clear()


def _without_folders(cause: str) -> str:
    """For the service's clients. The log has the whole paths."""
    for folder in constants.HF_HUB_CACHE, user_cache_path("tolka"):
        cause = cause.replace(str(folder), "<cache>")
    return cause


@dataclass
class _GivingWay:
    """Sends requests as background ones, so that a model's test slows no other model."""

    backend: EngineBackend

    @property
    def precision(self) -> str:
        return self.backend.precision

    def loaded_models(self) -> set[str]:
        return self.backend.loaded_models()

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        request = replace(request, background=True)
        return await self.backend.generate(request, on_tokens=on_tokens, cache=cache)


def _probe(checkpoint: Checkpoint, pair: Pair, verdict: Verdict) -> Request:
    prompt = checkpoint.prompts[pair]
    source = (*prompt.prefix, *prompt.suffix) or (0,)
    request = Request(checkpoint.name, source, max_tokens=1, revision=checkpoint.revision)
    return replace(request, full_precision=verdict.full_precision)


async def _in_thread(work: Callable[[], T]) -> T:
    """A daemon's, since `to_thread` would keep the process from ending during a download."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, name="tolka-download", daemon=True).start()
    return await asyncio.wrap_future(future)
