"""DeepL's routes for documents. A document is a job, and its `document_key` the job's token."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from tolka.errors import TolkaError
from tolka.formats import file_format
from tolka.gateway.dialects.deepl.options import DeepLOptions
from tolka.gateway.dialects.deepl.protocol import authenticate, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.files import job_reply, only_file, upload_form
from tolka.pipeline.options import Options
from tolka.store.jobs.record import Head, Status
from tolka.store.jobs.store import JobStore

_PIECE = 256 << 10  # bytes of a download

DeepLStatus = Literal["queued", "translating", "done", "error"]
_STATUSES: dict[Status, DeepLStatus] = {
    "queued": "queued",
    "running": "translating",
    "done": "done",
    "failed": "error",
}


class DocumentFields(DeepLOptions):
    filename: str | None = Field(default=None, description="In place of the upload's own name.")
    output_format: str | None = Field(
        default=None, max_length=64, description="Refused unless it is the file's own."
    )


class DocumentKey(BaseModel):
    document_key: str = Field(max_length=200, examples=["The document_key of the upload"])


class DocumentHandle(DocumentKey):
    document_id: str


class DocumentStatus(BaseModel):
    document_id: str
    status: DeepLStatus
    billed_characters: int | None = None
    error_message: str | None = None


def document_routes(handler: TranslationHandler, jobs: JobStore) -> APIRouter:
    routes = APIRouter()

    async def head_of(request: Request, document_id: str) -> Head:
        """It takes both the API key that sent the document, and the document's own key."""
        account, fields = authenticate(handler, request), read(request, DocumentKey)
        await jobs.head(account.id, document_id)
        return await jobs.head_by_token(document_id, fields.document_key)

    @routes.post("/v2/document", **route_docs(DocumentHandle, upload=DocumentFields))
    async def upload_document(request: Request) -> Response:
        """Store a file for translation."""
        form = await upload_form(request)
        account, upload = authenticate(handler, request, form), only_file(form)
        fields = read(request, DocumentFields, form)
        fields.refuse_unsupported_options()
        filename = fields.filename or upload.filename
        _refuse_conversion(filename, fields.output_format)
        source = fields.source_lang or "auto"
        options = Options(fields.target_lang, source, formality=fields.formality)
        stored = fields.glossaries(), fields.translation_memory_id
        head = await handler.submit_job(account, upload.content, filename, options, *stored)
        return json_reply({"document_id": head.id, "document_key": head.token})

    @routes.get("/v2/document/{document_id}", include_in_schema=False)
    @routes.post("/v2/document/{document_id}", **route_docs(DocumentStatus, body=DocumentKey))
    async def document_status(request: Request, document_id: str) -> Response:
        head = await jobs.verified(await head_of(request, document_id))
        status = DocumentStatus(
            document_id=head.id,
            status=_STATUSES[head.status],
            billed_characters=head.characters if head.status == "done" else None,
            error_message=head.error_message,
        )
        return json_reply(status.model_dump(exclude_none=True))

    @routes.get("/v2/document/{document_id}/result", include_in_schema=False)
    @routes.post(
        "/v2/document/{document_id}/result",
        response_class=Response,
        responses={200: {"content": {"application/octet-stream": {}}}},
        **route_docs(body=DocumentKey),
    )
    async def download_document(request: Request, document_id: str) -> Response:
        """The translation, which is then deleted: DeepL's clients have no call to delete it."""
        head = await head_of(request, document_id)
        reply = await job_reply(jobs, head)
        # In pieces, so that a download that breaks off is noticed, and deletes nothing. With a
        # length, the client could hang up before the last, empty piece, which would look the same.
        del reply.headers["Content-Length"]
        pieces = (reply.body[start : start + _PIECE] for start in range(0, len(reply.body), _PIECE))
        delete = BackgroundTask(jobs.discard, head)
        return StreamingResponse(pieces, headers=reply.headers, background=delete)

    return routes


def _refuse_conversion(filename: str, output_format: str | None) -> None:
    """Clients send `output_format` when the two file names end differently, as .htm and .html."""
    if output_format is None:
        return
    own = file_format(filename)
    with suppress(TolkaError):
        if file_format(f"output.{output_format}") == own:
            return
    message = f"Tolka keeps a file's format, and cannot convert it to {output_format!r}."
    raise TolkaError(message, "unsupported_option")
