"""DeepL's import and export of a translation memory: a job, and a link for its TMX file.

Clients send no key to the link, so the job's id in it stands for the key that started the job.
"""

import asyncio
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account
from tolka.gateway.dialects.deepl.protocol import owner_of, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.parsing import Upload
from tolka.gateway.http.replies import base_url, json_reply
from tolka.gateway.routes.memories import read_entries_of, tmx_reply
from tolka.memory.reading.exchange import tmx_languages
from tolka.memory.reading.parallel_text import bad_data
from tolka.store.memories import MemoryStore
from tolka.store.memory_transfers import Transfer

_FILES = "v3/translation_memory_files"
_GRACE_SECONDS = 60  # for storing the outcome of an import


class SourceFile(BaseModel):
    file_name: str = Field(max_length=1024, examples=["legal.tmx"])
    content_length: int = Field(ge=1, examples=[2048])


class ImportParameters(BaseModel):
    display_name: str = Field(default="", max_length=1024)


class ImportFields(BaseModel):
    source_file: SourceFile
    parameters: ImportParameters = ImportParameters()


class DeepLImport(BaseModel):
    job_id: str
    upload_url: str = Field(description="PUT the TMX file here, without a key.")
    expires_at: str


class DeepLMemoryJob(BaseModel):
    job_id: str
    product: str
    operation: str
    parameters: dict[str, str]
    results: list[dict[str, Any]] = Field(description="One, with the `status`.")


def transfer_routes(handler: TranslationHandler, memories: MemoryStore) -> APIRouter:
    routes, transfers, settings = APIRouter(), memories.transfers, handler.settings
    imports: set[asyncio.Task[None]] = set()  # the event loop keeps no task alive

    @routes.post(
        "/v3/translation_memories/import", **route_docs(DeepLImport, 202, body=ImportFields)
    )
    async def import_translation_memory(request: Request) -> Response:
        """Announce a TMX file that has two languages."""
        owner, fields = await owner_of(handler, request), read(request, ImportFields)
        size, most = fields.source_file.content_length, settings.max_memory_bytes
        if size > most:
            message = f"The file is over {most:,} bytes. Split it, or raise TOLKA_MAX_MEMORY_BYTES."
            raise TolkaError(message, "body_too_large", 413)
        name = fields.parameters.display_name or fields.source_file.file_name
        job = await transfers.create(Transfer(owner, "import", "awaiting_input", name, size))
        reply = {"job_id": job.id, "upload_url": _link(request, job), "expires_at": _expiry(job)}
        return json_reply(reply, 202)

    @routes.post("/v3/translation_memories/{memory_id}/export", **route_docs(DeepLMemoryJob, 202))
    async def export_translation_memory(request: Request, memory_id: str) -> Response:
        """The job is complete at once. Its link gives the memory as it is when downloaded."""
        head = await memories.head(owner := await owner_of(handler, request), memory_id)
        job = await transfers.create(Transfer(owner, "export", "completed", memory_id=head.id))
        return json_reply(_info(request, job), 202)

    @routes.get("/v3/translation_memories/jobs/{job_id}", **route_docs(DeepLMemoryJob))
    async def get_translation_memory_job(request: Request, job_id: str) -> Response:
        owner, job = await owner_of(handler, request), await transfers.get(job_id)
        if job is None or job.owner != owner:
            raise TolkaError("This key has no such import or export.", "unknown_job", 404)
        return json_reply(_info(request, job))

    @routes.get(f"/{_FILES}/{{job_id}}", include_in_schema=False)
    async def download_translation_memory(job_id: str) -> Response:
        account, job = await handler.keys.linked_transfer(job_id, "export")
        return await tmx_reply(handler, memories, account, job.memory_id or "")

    @routes.put(f"/{_FILES}/{{job_id}}", include_in_schema=False)
    async def upload_translation_memory(request: Request, job_id: str) -> Response:
        """A client gives up after 10 seconds and sends the file again, so the import goes on."""
        account, job = await handler.keys.linked_transfer(job_id, "import")
        content = context_of(request).body
        if len(content) != job.size:
            message = f"The file has {len(content):,} bytes, and {job.size:,} were announced."
            raise TolkaError(message, "invalid_request")
        if job.status == "awaiting_input":
            imports.add(task := asyncio.create_task(run_import(account, job, content)))
            task.add_done_callback(imports.discard)
            await asyncio.shield(task)
        return Response()

    async def run_import(account: Account, job: Transfer, content: bytes) -> None:
        """A full queue or a rate limit leaves the job open for another try."""
        deadline, claimed = time.time() + settings.request_timeout + _GRACE_SECONDS, None
        try:
            async with handler.admit_transfer(account, len(content)):
                processing = replace(job, status="processing", deadline=deadline)
                if (claimed := await transfers.write(processing)) is None:
                    return
                done = await _store(handler, memories, claimed, content)
        except TolkaError as error:
            if claimed is None:
                raise
            done = replace(claimed, status="failed", error=error.message)
        await transfers.write(done)

    return routes


async def _store(
    handler: TranslationHandler, memories: MemoryStore, job: Transfer, content: bytes
) -> Transfer:
    source, targets = await handler.file_pool.run(tmx_languages, content)
    if len(targets) > 1:
        raise bad_data(
            f"A memory has one target language, and the file has {', '.join(targets[:20])}. "
            "Send it to POST /memories once for each."
        )
    handler.router.check(source, targets[0])
    text = await read_entries_of(handler, Upload("memory.tmx", content), source, targets[0])
    head = await memories.create(job.owner, job.name, source, targets[0], text.pairs)
    await memories.memory(job.owner, head.id)  # indexed here, and not by its first use
    return replace(job, status="completed", memory_id=head.id, skipped=text.skipped.total())


def _info(request: Request, job: Transfer) -> dict[str, Any]:
    result: dict[str, Any] = {"status": job.status}
    if job.operation == "export":
        parameters = {"translation_memory_id": job.memory_id}
        result |= {"download_url": _link(request, job), "expires_at": _expiry(job)}
    else:
        parameters = {"display_name": job.name}
        if job.status == "completed":
            result |= {"translation_memory_id": job.memory_id, "skipped_segment_count": job.skipped}
        elif job.status == "failed":
            result["error"] = {"message": job.error}
    return {
        "job_id": job.id,
        "product": "translation_memory",
        "operation": job.operation,
        "parameters": parameters,
        "results": [result],
    }


def _link(request: Request, job: Transfer) -> str:
    return f"{base_url(request)}{_FILES}/{job.id}"


def _expiry(job: Transfer) -> str:
    return datetime.fromtimestamp(job.expires, UTC).isoformat(timespec="microseconds")
