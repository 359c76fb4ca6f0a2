"""Checks that a sentence and its model fit the limits, and inspects one sentence at a time."""

import asyncio

from tolka.adapters.encoder_decoder import EncoderDecoder
from tolka.adapters.encoder_decoder.segment import first_request, room_for_text
from tolka.errors import TolkaError
from tolka.gateway.access.admission import overloaded
from tolka.gateway.inspection import worker
from tolka.gateway.worker_pool import WorkerPool
from tolka.languages.router import Route
from tolka.models.library import Library
from tolka.pipeline.options import Options
from tolka.pipeline.resolve import Waiting
from tolka.settings import Settings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.memory import weight_bytes
from tolka_model.engine.messages import Request

MAX_TOKENS = 64  # of the text. The reply grows with the square.
MAX_CHARACTERS = 1000
MAX_IN_LINE = 4  # with the one that is running

_BASE_MB = 1024  # for torch, the activations and the reply


class _Pool(WorkerPool):
    in_background = True

    def _past_limit(self, amount: str, setting: str) -> TolkaError:
        message = (
            f"The inspection takes more than {amount}. Use a shorter sentence or fewer beams, or "
            f"raise TOLKA_INSPECT_{setting}."
        )
        return TolkaError(message, "too_large", 413)

    def _died(self) -> TolkaError:
        message = "The process that inspects died twice. The machine may be short of memory."
        return TolkaError(message, "worker_died", 500)


class Inspector:
    def __init__(self, settings: Settings, library: Library) -> None:
        self._library = library
        self._memory_mb = settings.inspect_memory_mb
        self._pool = _Pool(1, settings.inspect_timeout, settings.inspect_memory_mb)
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._running: asyncio.Task[worker.PackedInspection] | None = None

    def close(self) -> None:
        if self._running:
            self._running.cancel()
        self._pool.close()

    def check_line(self) -> None:
        if self._waiting + self._turn.locked() >= MAX_IN_LINE:
            raise overloaded()

    async def find_model(self, text: str, options: Options, waiting: Waiting) -> EncoderDecoder:
        """The one that would translate this text."""
        library = self._library
        route = library.router.route(text, options.source_lang, options.target_lang, options.model)
        if len(route.legs) != 1:
            raise TolkaError(_why_not_one_model(route), "unsupported_language")
        [leg] = route.legs
        if not (adapter := library.ready(leg, options)):
            with waiting():
                adapter = await library.adapter(leg, options, may_download=not route.is_doubtful)
        if not isinstance(adapter, EncoderDecoder):
            message = f"{adapter.name} is a chat model, whose server does not show its workings."
            raise TolkaError(message, "not_inspectable")
        self._check_memory(adapter.checkpoint)
        return adapter

    async def inspect(
        self, text: str, model: EncoderDecoder, beams: int, with_vectors: bool
    ) -> worker.PackedInspection:
        request, pair = _request(text, model, beams), (model.source_lang, model.target_lang)
        checkpoint = worker.for_worker(model.checkpoint, pair)
        self.check_line()
        self._waiting += 1
        try:
            await self._turn.acquire()
        finally:
            self._waiting -= 1
        work = self._pool.run(worker.inspect, checkpoint, pair, request, with_vectors)
        self._running = asyncio.create_task(work)
        self._running.add_done_callback(self._end_turn)
        # A hang-up must not end the worker: the next would start torch and load the model again.
        return await asyncio.shield(self._running)

    def _end_turn(self, task: asyncio.Task[worker.PackedInspection]) -> None:
        self._running = None
        self._turn.release()
        if not task.cancelled():
            task.exception()  # or asyncio would log the error of one whose client has left

    def _check_memory(self, checkpoint: Checkpoint) -> None:
        # The files stay mapped beside the weights that are copied from them.
        needed = _BASE_MB + (3 * weight_bytes(checkpoint.spec, "float32") // 2 >> 20)
        if needed > self._memory_mb:
            message = (
                f"{checkpoint.name} needs {needed:,} MB of memory to be inspected, and the limit "
                f"is {self._memory_mb:,}. Use a smaller model, or raise TOLKA_INSPECT_MEMORY_MB."
            )
            raise TolkaError(message, "not_inspectable")


def check_sentence(text: str) -> None:
    """Before the work of finding its language and its tokens."""
    if not text.strip():
        raise TolkaError("There is no text to inspect.", "invalid_request")
    if len(text) > MAX_CHARACTERS:
        raise _too_long(len(text), MAX_CHARACTERS, "characters")


def _request(text: str, model: EncoderDecoder, beams: int) -> Request:
    tokens = model.checkpoint.tokenizer.tokens(text)
    if len(tokens) > (most := min(MAX_TOKENS, room_for_text(model.checkpoint, model.prompt))):
        raise _too_long(len(tokens), most, "tokens")
    return first_request(model, model.prompt, tokens, beams)


def _too_long(count: int, most: int, unit: str) -> TolkaError:
    message = f"The text has {count:,} {unit}, and at most {most:,} can be inspected. Shorten it."
    return TolkaError(message, "segment_too_long", 413)


def _why_not_one_model(route: Route) -> str:
    if route.legs:
        legs = " or ".join(f"{leg.source_lang} to {leg.target_lang}" for leg in route.legs)
        return f"This pair takes two models, one after the other. Inspect {legs}."
    return (
        f"The text is taken to be in {route.source_lang}, and no model translates that into "
        f"{route.target_lang}. Choose its language, or another target."
    )
