"""The whole service in this process, with no Ray and no HTTP."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tolka.errors import TolkaError, describe_faults
from tolka.interface import Interface
from tolka.models import downloads
from tolka.models.library import Library
from tolka.models.offered import Offered, download_ahead, offered_by
from tolka.pipeline.backend import NoEngines
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline
from tolka.results import Detection, Language, TranslatedFile, Translation
from tolka.settings import Settings, load_settings
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka.pipeline.local import LocalBackend

T = TypeVar("T")

_OPTIONS = TypeAdapter(Options)
_DIALECT_FIELDS = {"ignore_tags", "splitting_tags", "non_splitting_tags", "split"}
_GATEWAY_FIELDS = {"stored_glossaries", "cache_scope", "background"}
_FIELDS = {field.name for field in fields(Options)} - _DIALECT_FIELDS - _GATEWAY_FIELDS


class Translator(Interface):
    """`settings` are those of `tolka serve`, such as `model=` or `device=`.

    Any thread may call it, and concurrent calls share batches.
    """

    def __init__(self, **settings: Any) -> None:
        chosen = load_settings(**settings)
        try:
            offered = offered_by(chosen)
            if offered.promised:
                download_ahead(offered, chosen)
            self._engines = _start_engines(offered, chosen)
        except ModelError as error:
            raise TolkaError(str(error), "bad_model") from error
        self._library = library = Library(offered, chosen, self._engines or NoEngines())
        window = (self._engines or chosen).batch_rows  # a GPU's engine may choose more
        self._pipeline = Pipeline(
            library, library, chosen.beam_size, window, escalation=library.escalation()
        )
        # A loop of its own lets it be called where one is running already, as in a notebook.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tolka", daemon=True)
        self._thread.start()
        self._lock = threading.Lock()  # no call may start while it closes

    def translate_file(
        self,
        content: bytes,
        filename: str,
        target_lang: str,
        *,
        on_progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> TranslatedFile:
        chosen = _options(target_lang, options)
        return self._run(self._pipeline.translate_file(content, filename, chosen, on_progress))[0]

    def languages(self) -> list[Language]:
        return self._pipeline.router.languages()

    def detect(self, text: str) -> list[Detection]:
        return self._pipeline.router.detect(text)

    def close(self) -> None:
        """Stop the engine and free its memory. Calls that are still running fail."""
        with self._lock:
            if self._loop.is_closed():
                return
            asyncio.run_coroutine_threadsafe(_cancel_everything(), self._loop).result()
            asyncio.run_coroutine_threadsafe(self._library.close(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            if self._engines:
                self._engines.close()

    def _translate(
        self,
        texts: list[str],
        target_lang: str,
        options: dict[str, Any],
        on_delta: Callable[[int, str], None] | None,
    ) -> list[Translation]:
        reply = self._run(self._pipeline.translate(texts, _options(target_lang, options), on_delta))
        return list(reply.translations)

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        closed = TolkaError("This Translator is closed. Make a new one.", "closed", 503)
        with self._lock:
            if self._loop.is_closed():
                work.close()
                raise closed
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CancelledError:
            raise closed from None
        except KeyboardInterrupt:
            future.cancel()
            raise


def _start_engines(offered: Offered, settings: Settings) -> "LocalBackend | None":
    if not offered.needs_engines:
        return None
    from tolka.pipeline.local import LocalBackend  # imports torch, which takes seconds

    return LocalBackend(offered.named, settings.engine_options(), downloads.Finder(settings))


def _options(target_lang: str, given: dict[str, Any]) -> Options:
    if unknown := sorted(given.keys() - _FIELDS):
        known = ", ".join(sorted(_FIELDS))
        raise TolkaError(f"Unknown option {unknown[0]}. There are: {known}.", "invalid_request")
    values = {name: value for name, value in given.items() if value is not None}
    try:
        return _OPTIONS.validate_python({**values, "target_lang": target_lang})
    except ValidationError as error:
        raise TolkaError(f"Bad option. {describe_faults(error)}", "invalid_request") from None


async def _cancel_everything() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
