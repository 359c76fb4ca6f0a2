"""The front handler: every route of every dialect gets its translations here."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.formats import count_elements, file_format
from tolka.gateway.access.admission import Admission, estimate_work
from tolka.gateway.access.keys import Account, Keys
from tolka.gateway.access.quotas import Quotas
from tolka.gateway.http.context import context_of
from tolka.metrics import FIRST_TOKEN_SECONDS, TOKENS
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import OnDelta, OnProgress, Pipeline
from tolka.results import Detection, Reply, TranslatedFile, Usage
from tolka.settings import Settings
from tolka.store.counters import Counters

MAX_TERM_CHARACTERS = 1000


class TranslationHandler:
    """Checks keys, sizes and rates, admits, keeps the deadline and counts what was used.

    Every refusal is a `TolkaError`. Cancelling a call frees its work.
    """

    def __init__(self, settings: Settings, pipeline: Pipeline, counters: Counters) -> None:
        self.settings = settings
        self.router = pipeline.router
        self.admission = Admission(settings.max_queued_characters)
        self._pipeline = pipeline
        self._keys = Keys(settings.api_keys)
        self._quotas = Quotas(settings, counters)

    def authenticate(self, request: Request, key: str | None) -> Account:
        """`key` comes from wherever the request's dialect keeps it."""
        account = self._keys.account(key)
        context_of(request).key_number = account.number
        return account

    async def translate(
        self,
        account: Account,
        texts: Sequence[str],
        options: Options,
        on_delta: OnDelta | None = None,
    ) -> Reply:
        characters = self._measure(texts)
        elements = self._count_elements(texts, options.format)
        options = self._with_cache_scope(options, account)
        async with self._turn(account, characters, len(texts) + elements, options):
            reply = await self._pipeline.translate(texts, options, on_delta and _timed(on_delta))
        await self._count(account, reply.usage)
        return reply

    async def translate_file(
        self,
        account: Account,
        content: bytes,
        filename: str,
        options: Options,
        on_progress: OnProgress | None = None,
    ) -> TranslatedFile:
        self._check_limit("max_file_bytes", len(content), "bytes in the file", "file_too_large")
        elements = self._count_elements([content], file_format(filename, options.format))
        options = self._with_cache_scope(options, account)
        # Until the file is parsed, its bytes stand for its characters.
        async with self._turn(account, len(content), 1 + elements, options):
            file, usage = await self._pipeline.translate_file(
                content, filename, options, on_progress
            )
        await self._count(account, usage)
        return file

    async def detect(self, account: Account, text: str) -> list[Detection]:
        await self._quotas.spend(account, self._measure([text]))
        return self.router.detect(text)

    async def count_request(self, account: Account) -> None:
        """Put a request that translates nothing under the account's rate limit."""
        await self._quotas.spend(account, 0)

    async def characters_used(self, account: Account) -> int:
        return await self._quotas.add_usage(account, 0)

    def check_glossary(self, glossary: Mapping[str, str]) -> None:
        code = "glossary_too_large"
        self._check_limit("max_glossary_entries", len(glossary), "terms in the glossary", code)
        for term in (*glossary, *glossary.values()):
            if not term.strip():
                raise TolkaError("A glossary term is empty.", "invalid_request")
            if len(term) > MAX_TERM_CHARACTERS:
                message = f"A glossary term is longer than {MAX_TERM_CHARACTERS:,} characters."
                raise TolkaError(message, code, 413)

    @asynccontextmanager
    async def _turn(
        self, account: Account, characters: int, texts: int, options: Options
    ) -> AsyncIterator[None]:
        """Faults that no retry can mend come first, and a full service charges no quota."""
        self.check_glossary(options.glossary)
        self.router.check(options.source_lang, options.target_lang, options.model)
        # Tags are placed by alignment too, in each alternative.
        aligned = options.alignment + options.alternatives * (
            options.alignment or options.format != "text"
        )
        terms = sum(map(len, options.glossary))
        work = estimate_work(characters, texts, self._beams(options), aligned, terms)
        with self.admission.admit(work):
            await self._quotas.spend(account, characters)
            seconds = self.settings.request_timeout
            try:
                async with asyncio.timeout(seconds):
                    yield
            except TimeoutError:
                message = f"No translation within {seconds:g} seconds. Try again, or send less."
                raise TolkaError(message, "deadline_exceeded", 504) from None

    async def _count(self, account: Account, usage: Usage) -> None:
        TOKENS.labels("source").inc(usage.source_tokens)
        TOKENS.labels("target").inc(usage.target_tokens)
        await self._quotas.add_usage(account, usage.characters)

    def _beams(self, options: Options) -> int:
        most = self.settings.max_beams
        asked = max(options.beam_size or 1, options.alternatives + 1)
        if asked > most:
            message = f"`beam_size` may be at most {most}, and `alternatives` at most {most - 1}."
            raise TolkaError(message, "too_many_beams")
        return max(asked, options.beam_size or self.settings.beam_size)

    def _measure(self, texts: Sequence[str]) -> int:
        self._check_limit("max_texts", len(texts), "texts", "too_many_texts")
        characters = sum(map(len, texts))
        self._check_limit("max_characters", characters, "characters", "too_many_characters")
        return characters

    def _count_elements(self, sources: Sequence[str | bytes], format: str) -> int:
        count = sum(count_elements(source, format) for source in sources)
        self._check_limit("max_elements", count, "lines and markup signs", "too_many_elements")
        return count

    def _with_cache_scope(self, options: Options, account: Account) -> Options:
        """A cache hit is quick, which would tell one key what another has translated."""
        return options if self.settings.share_cache else replace(options, cache_scope=account.id)

    def _check_limit(self, setting: str, amount: int, what: str, code: str) -> None:
        limit = getattr(self.settings, setting)
        if amount > limit:
            message = f"There are {amount:,} {what}, and the limit is {limit:,}."
            raise TolkaError(f"{message} Send less, or raise TOLKA_{setting.upper()}.", code, 413)


def _timed(on_delta: OnDelta) -> OnDelta:
    started: float | None = time.perf_counter()

    def pass_on(index: int, text: str) -> None:
        nonlocal started
        if started is not None:
            FIRST_TOKEN_SECONDS.observe(time.perf_counter() - started)
            started = None
        on_delta(index, text)

    return pass_on
