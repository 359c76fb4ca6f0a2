"""Takes a request from any route or dialect through the access checks and the pipeline."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import replace

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.formats import file_format
from tolka.gateway.access.admission import BYTES_PER_CHARACTER, Admission, estimate_work
from tolka.gateway.access.keys import ANONYMOUS, Account, Keys
from tolka.gateway.access.limits import Limits
from tolka.gateway.access.quotas import Quotas
from tolka.gateway.access.sites import is_forwarded
from tolka.gateway.file_pool import FilePool
from tolka.gateway.http.context import context_of
from tolka.gateway.inspection.inspector import Inspector, check_sentence
from tolka.jobs.models import job_models
from tolka.metrics import FIRST_TOKEN_SECONDS
from tolka.models.library import Library
from tolka.pipeline.documents import count_characters
from tolka.pipeline.formality import check_formality_ahead
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import OnDelta, OnProgress, Pipeline
from tolka.pipeline.resolve import Waiting
from tolka.results import Detection, Reply, TranslatedFile, Usage
from tolka.settings import Settings
from tolka.store.counters import Counters
from tolka.store.jobs.record import JOBS, Head, JobRequest
from tolka.store.metering import Meter, Metering
from tolka.store.records import Kind
from tolka.store.stores import Stores


class TranslationHandler:
    """A route calls `authenticate`, and then `translate`, `translate_file`, `submit_job`,
    `inspect` or `detect`.

    Every refusal is a `TolkaError`. Cancelling a call cancels its work in the engines.
    """

    def __init__(
        self,
        settings: Settings,
        library: Library,
        pipeline: Pipeline,
        counters: Counters,
        stores: Stores,
        file_pool: FilePool,
    ) -> None:
        self.settings = settings
        self.library = library
        self.router = library.router
        self.keys = Keys(settings, stores)
        self.file_pool = file_pool
        self.inspector = Inspector(settings, library)
        self.limits = Limits(settings, file_pool)
        self.admission = Admission(settings.max_queued_characters)
        self.quotas = Quotas(settings, counters, stores.keys)
        self.metering = Metering(stores.keys, stores.usage)
        self._pipeline = pipeline
        self._stores = stores

    def authenticate(self, request: Request, key: str | None) -> Account:
        """The route finds `key`, since each dialect sends it in another place."""
        account = self.keys.account(key)
        context_of(request).key_label = account.label
        return account

    def check_listing(self, request: Request, owner: str, kind: Kind) -> None:
        """Without keys, all callers are one owner, and an id is all that keeps a record private."""
        is_local = self.settings.is_loopback_only and not is_forwarded(request)
        if owner == ANONYMOUS.id and (kind is JOBS or not is_local):
            message = (
                f"This service has no keys, so a list would show everyone's {kind.name}. Ask for "
                "one by its id, or start the service with TOLKA_API_KEYS."
            )
            raise TolkaError(message, "listing_needs_key", 403)

    async def translate(
        self,
        account: Account,
        texts: Sequence[str],
        options: Options,
        on_delta: OnDelta | None = None,
    ) -> Reply:
        characters = self.limits.check_texts(texts, options.context)
        elements = self.limits.check_elements(texts, options.format)
        options = self._with_cache_scope(options, account)
        with self.metering.meter(account.id, characters) as meter:
            async with self._admit(account, characters, len(texts) + elements, options) as waiting:
                on_delta = on_delta and _metered(on_delta, meter)
                reply = await self._pipeline.translate(
                    texts, options, on_delta, waiting=waiting, on_planned=meter.reserve
                )
            await meter.commit(reply.usage)
        return reply

    def _admit(
        self, account: Account, characters: int, texts: int, options: Options, held_bytes: int = 0
    ) -> AbstractAsyncContextManager[Waiting]:
        """Check the options, take room in the queue, charge the rate limit and start the deadline.

        In this order, so that bad input never gets a 503, and a 503 is not charged.
        """
        beams = self._check_options(options)
        work = estimate_work(characters, texts, beams, options) + held_bytes // BYTES_PER_CHARACTER
        return self._charge(account, work, characters)

    def _check_options(self, options: Options) -> int:
        """Returns the number of beams."""
        self.limits.check_glossary(options.glossary)
        self.router.check(options.source_lang, options.target_lang, options.model)
        check_formality_ahead(self.library, options)
        return self.limits.check_beams(options)

    def admit_transfer(self, account: Account, size: int) -> AbstractAsyncContextManager[Waiting]:
        """For reading or writing so many bytes of a translation memory."""
        work = size // BYTES_PER_CHARACTER
        return self._charge(account, work, work)

    @asynccontextmanager
    async def _charge(self, account: Account, work: int, characters: int) -> AsyncIterator[Waiting]:
        advice = "Try again, or send less."

        @contextmanager
        def waiting() -> Iterator[None]:
            nonlocal advice
            try:
                with self.admission.set_aside(work):
                    yield
            except asyncio.CancelledError:
                advice = "Its model is still being downloaded or loaded. Try again later."
                raise

        with self.admission.admit(work):
            await self.quotas.spend(account, characters)
            seconds = self.settings.request_timeout
            try:
                async with asyncio.timeout(seconds):
                    yield waiting
            except TimeoutError:
                message = f"No translation within {seconds:g} seconds. {advice}"
                raise TolkaError(message, "deadline_exceeded", 504) from None

    async def translate_file(
        self,
        account: Account,
        content: bytes,
        filename: str,
        options: Options,
        on_progress: OnProgress | None = None,
    ) -> TranslatedFile:
        size = await self.limits.check_file(content, file_format(filename, options.format))
        options = self._with_cache_scope(options, account)
        images = max(len(content) - size.characters, 0)  # they take memory, though no model's time
        with self.metering.meter(account.id, min(size.characters, 1)) as meter:
            async with self._admit(
                account, size.characters, 1 + size.elements, options, images
            ) as waiting:
                file, usage = await self._pipeline.translate_file(
                    content, filename, options, on_progress, waiting, meter.reserve
                )
            await meter.commit(usage)
        return file

    async def submit_job(
        self,
        account: Account,
        content: bytes,
        filename: str,
        options: Options,
        glossary_ids: Sequence[str] = (),
        memory_id: str | None = None,
        ttl: int | None = None,
        id: str | None = None,
    ) -> Head:
        """Store a file for a worker to translate. `Stores.jobs` has the job from then on.

        `options` has no memory or stored glossaries: a worker needs their ids. A job takes no
        room in the queue of requests and has no deadline. Its rate limit is charged here, and its
        usage when it is done.
        """
        size = await self.limits.check_file(content, file_format(filename, options.format))
        self._check_options(options)
        options.check_for_file()
        await self._check_quota_for_job(account.id, content, filename, options, size.characters)
        stores, owner, pair = self._stores, account.id, (options.source_lang, options.target_lang)
        memory = None if memory_id is None else await stores.memories.memory(owner, memory_id)
        prepared = [await stores.glossaries.prepared(owner, id, *pair) for id in glossary_ids]
        replace(options, memory=memory, stored_glossaries=tuple(prepared)).check()
        terms = [(await stores.glossaries.get(owner, id)).terms(*pair) for id in glossary_ids]
        request = JobRequest(self._with_cache_scope(options, account), terms, memory_id)
        models = job_models(self.library.offered, *pair, options.model)
        charge = self.quotas.spend_unless_refused(account, size.characters)
        arguments = owner, filename, content, request, models, charge
        return await stores.jobs.create(*arguments, size.characters, ttl, id)

    async def inspect(self, account: Account, text: str, options: Options, vectors: bool) -> bytes:
        """An `Inspection` as gzipped JSON. It counts as a translation of the text."""
        check_sentence(text)
        characters, beams = self.limits.check_texts([text]), self._check_options(options)
        with self.metering.meter(account.id, characters) as meter:
            self.inspector.check_line()  # before the rate limit is charged
            async with self._admit(account, characters, 1, options) as waiting:
                model = await self.inspector.find_model(text, options, waiting)
                await meter.reserve({(model.source_lang, model.target_lang): characters})
                found = await self.inspector.inspect(text, model, beams, vectors)
            await meter.commit(Usage(characters, found.source_tokens, found.target_tokens))
        return found.gzipped_json

    async def detect(self, account: Account, text: str) -> list[Detection]:
        await self.quotas.spend(account, self.limits.check_texts([text]))
        return self.router.detect(text)

    async def _check_quota_for_job(
        self, owner: str, content: bytes, filename: str, options: Options, at_most: int
    ) -> None:
        """Its worker checks again. The file is parsed here only if it may not fit."""
        await self.metering.sync_near_the_end(owner, min(at_most, self.metering.left(owner) or 0))
        self.metering.check(owner, min(at_most, 1))
        if (left := self.metering.left(owner)) is not None and at_most > left:
            arguments = content, filename, options.target_lang, options.format
            self.metering.check(owner, await self.file_pool.run(count_characters, *arguments))

    def _with_cache_scope(self, options: Options, account: Account) -> Options:
        """Each key has its own cache: a quick hit would reveal what another key has translated."""
        return options if self.settings.share_cache else replace(options, cache_scope=account.id)


def _metered(on_delta: OnDelta, meter: Meter) -> OnDelta:
    """Wrap `on_delta`, to count its characters and to record the time until its first call."""
    started = time.perf_counter()

    def metered(index: int, text: str) -> None:
        if not meter.streamed:
            FIRST_TOKEN_SECONDS.observe(time.perf_counter() - started)
        meter.streamed += len(text)
        on_delta(index, text)

    return metered
