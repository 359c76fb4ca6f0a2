"""The routes of translation memories."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.parsing import Upload, is_json, json_object
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.files import upload_form
from tolka.gateway.routes.openapi import NEEDS_KEY, error_responses, request_body
from tolka.gateway.routes.schemas import validate
from tolka.languages.router import is_auto
from tolka.memory.export import write_tmx
from tolka.memory.memory import LONGEST_ENTRY
from tolka.memory.reading import read_parallel_file
from tolka.memory.reading.parallel_text import ParallelText
from tolka.pipeline.compute import cancellable, compute
from tolka.store.memories import MAX_ENTRIES, MEMORIES, Head, MemoryStore

_TMX = "application/x-tmx+xml"
_MOST_CORRECTIONS = 10_000  # in one request


class NewMemory(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(default="", max_length=1024, description="The file's name by default.")
    source_lang: str = Field(max_length=64, examples=["en"])
    target_lang: str = Field(max_length=64, examples=["de"])
    temporary: bool = Field(
        default=False, description="Unlisted, and deleted a day after its last use."
    )


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str = Field(max_length=LONGEST_ENTRY, examples=["Save changes"])
    target: str = Field(max_length=LONGEST_ENTRY, examples=["Änderungen sichern"])


class Entries(BaseModel):
    model_config = ConfigDict(extra="forbid")

    entries: list[Entry] = Field(max_length=_MOST_CORRECTIONS, fail_fast=True)


class MemoryInfo(BaseModel):
    memory_id: str
    name: str
    source_lang: str
    target_lang: str
    entries: int
    created: str


class ImportedMemory(MemoryInfo):
    skipped: dict[str, int] = Field(description="How many of the file's entries, by reason.")


class MemoryList(BaseModel):
    memories: list[MemoryInfo]


def memory_routes(handler: TranslationHandler, memories: MemoryStore) -> APIRouter:
    routes = APIRouter(
        tags=["Memories"], responses=error_responses(400, 401, 403, 404, 429, 503, 504)
    )

    def account_of(request: Request) -> Account:
        return handler.authenticate(request, header_key(request))

    async def owner_of(request: Request) -> str:
        account = account_of(request)
        await handler.quotas.spend(account)
        return account.id

    @routes.post("/memories", response_model=ImportedMemory, openapi_extra=_upload_body())
    async def create_memory(request: Request) -> Response:
        """Store a TMX, PO, MO, XLIFF, TSV or CSV file. Without one, the memory starts empty."""
        account, size = account_of(request), len(context_of(request).body)
        async with handler.admit_transfer(account, size):
            fields, text = await _read_upload(request, handler)
            arguments = fields.name, text.source_lang, text.target_lang, text.pairs
            head = await memories.create(account.id, *arguments, fields.temporary)
            await memories.memory(account.id, head.id)  # indexed now, and not by its first use
        return json_reply(_info(head) | {"skipped": dict(text.skipped)})

    @routes.get("/memories", response_model=MemoryList, openapi_extra=NEEDS_KEY)
    async def list_memories(request: Request) -> Response:
        """Oldest first."""
        handler.check_listing(request, owner := await owner_of(request), MEMORIES)
        heads = await memories.heads(owner)
        return json_reply({"memories": list(map(_info, heads))})

    @routes.get("/memories/{memory_id}", response_model=MemoryInfo, openapi_extra=NEEDS_KEY)
    async def describe_memory(request: Request, memory_id: str) -> Response:
        return json_reply(_info(await memories.head(await owner_of(request), memory_id)))

    @routes.delete("/memories/{memory_id}", status_code=204, openapi_extra=NEEDS_KEY)
    async def delete_memory(request: Request, memory_id: str) -> Response:
        await memories.delete(await owner_of(request), memory_id)
        return Response(status_code=204)

    @routes.get(
        "/memories/{memory_id}/tmx",
        response_class=Response,
        responses={200: {"content": {_TMX: {}}}},
        openapi_extra=NEEDS_KEY,
    )
    async def export_memory(request: Request, memory_id: str) -> Response:
        return await tmx_reply(handler, memories, account_of(request), memory_id)

    @routes.post(
        "/memories/{memory_id}/entries", response_model=MemoryInfo, openapi_extra=_entries_body()
    )
    async def add_entries(request: Request, memory_id: str) -> Response:
        """Add entries, or correct those with the same source. The next request has them."""
        account, size = account_of(request), len(context_of(request).body)
        async with handler.admit_transfer(account, size):
            pairs = await compute(size, _read_entries, request)
            return json_reply(_info(await memories.add(account.id, memory_id, pairs)))

    return routes


async def tmx_reply(
    handler: TranslationHandler, memories: MemoryStore, account: Account, memory_id: str
) -> Response:
    head = await memories.head(account.id, memory_id)
    async with handler.admit_transfer(account, head.size):
        memory = await memories.memory(account.id, head.id)
        languages = head.source_lang, head.target_lang
        content = await compute(
            head.size, lambda: write_tmx(cancellable(memory.pairs()), *languages)
        )
    headers = {"Content-Disposition": f'attachment; filename="{head.id}.tmx"'}
    return Response(content, headers=headers, media_type=_TMX)


async def read_entries_of(
    handler: TranslationHandler, file: Upload, source_lang: str, target_lang: str
) -> ParallelText:
    arguments = file.content, file.filename, source_lang, target_lang, MAX_ENTRIES
    text = await handler.file_pool.run(read_parallel_file, *arguments)
    await compute(len(file.content), text.drop_longer_than, LONGEST_ENTRY)
    return text


async def _read_upload(
    request: Request, handler: TranslationHandler
) -> tuple[NewMemory, ParallelText]:
    form = await upload_form(request)
    files = [file for file in form.getlist("file") if file]
    if is_json(request) or len(files) > 1 or any(isinstance(file, str) for file in files):
        message = "Send a multipart/form-data body, with at most one file as its part `file`."
        raise TolkaError(message, "invalid_request")
    fields = validate(
        NewMemory, {name: form[name] for name in form if name != "file"}, strict=False
    )
    if is_auto(fields.source_lang):
        raise TolkaError("A memory's `source_lang` cannot be auto.", "invalid_request")
    languages = fields.source_lang, fields.target_lang
    handler.router.check(*languages)
    if not files or not isinstance(file := files[0], Upload):
        return fields, ParallelText(*languages)
    text = await read_entries_of(handler, file, *languages)
    fields.name = fields.name or file.filename[-200:]
    return fields, text


def _read_entries(request: Request) -> list[tuple[str, str]]:
    pairs = [(each.source, each.target) for each in validate(Entries, json_object(request)).entries]
    for index, pair in enumerate(pairs):
        if not all(map(str.strip, pair)):
            raise TolkaError(f"`entries.{index}` has an empty source or target.", "invalid_request")
    return pairs


def _info(head: Head) -> dict[str, Any]:
    shown = MemoryInfo.model_fields.keys() & vars(head).keys()
    return {"memory_id": head.id} | {name: v for name, v in vars(head).items() if name in shown}


def _upload_body() -> dict[str, Any]:
    schema = NewMemory.model_json_schema()
    schema["properties"]["file"] = {"type": "string", "format": "binary"}
    return request_body("multipart/form-data", schema)


def _entries_body() -> dict[str, Any]:
    schema = Entries.model_json_schema()
    schema["properties"]["entries"]["items"] = schema.pop("$defs")["Entry"]
    return request_body("application/json", schema)
