"""LibreTranslate's file routes. The upload waits for a job, and is answered with a link."""

import asyncio
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError, job_error
from tolka.gateway.dialects.libretranslate.protocol import LibreError, LibrePair, read
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import base_url, json_reply, warnings_header
from tolka.gateway.routes.files import job_reply, only_file, upload_form
from tolka.gateway.routes.openapi import error_responses, upload_body
from tolka.pipeline.options import Options
from tolka.store.jobs.record import JOBS, Head
from tolka.store.jobs.store import JobStore

_POLL_SECONDS = 0.2
_KEPT_SECONDS = 30 * 60  # as in LibreTranslate, whose clients cannot delete a file


class LibreFileFields(LibrePair):
    api_key: str | None = None


class LibreFileReply(BaseModel):
    translatedFileUrl: str = Field(description="Anyone who has it can download the translation.")


def file_routes(handler: TranslationHandler, jobs: JobStore) -> APIRouter:
    routes = APIRouter(responses=error_responses(400, 403, 404, 429, 503, 504, model=LibreError))

    async def read_again(head: Head) -> Head:
        try:
            return await jobs.head(head.owner, head.id)
        except TolkaError as error:
            if error.code != JOBS.unavailable_code:
                raise
            return head  # the job goes on while the store is down

    async def until_done(head: Head) -> Head:
        seconds = handler.settings.request_timeout
        try:
            async with asyncio.timeout(seconds):
                while not head.has_ended:
                    await asyncio.sleep(_POLL_SECONDS)
                    head = await read_again(head)
        except TimeoutError:
            message = f"No translation within {seconds:g} seconds. Send the file to POST /jobs."
            raise TolkaError(message, "deadline_exceeded", 504) from None
        if head.error_code and head.error_message:
            raise job_error(head.error_message, head.error_code)
        return head

    @routes.post(
        "/translate_file", response_model=LibreFileReply, openapi_extra=upload_body(LibreFileFields)
    )
    async def libretranslate_file(request: Request) -> Response:
        """Translate a file, and give the link to its translation."""
        form = await upload_form(request)
        account, fields = read(handler, request, form, LibreFileFields)
        upload, options = only_file(form), Options(fields.target, fields.source)
        head = await handler.submit_job(
            account, upload.content, upload.filename, options, ttl=_KEPT_SECONDS
        )
        try:
            head = await until_done(head)
        except BaseException:  # also when the client leaves: no one will have the link
            await jobs.discard(head)
            raise
        headers = warnings_header(await jobs.warnings(head))
        return json_reply({"translatedFileUrl": _link(request, head)}, headers=headers)

    @routes.get(
        "/download_file/{name}",
        response_class=Response,
        responses={200: {"content": {"application/octet-stream": {}}}},
    )
    async def libretranslate_download(name: str) -> Response:
        """The link that `/translate_file` gave. It needs no key, since browsers follow it."""
        job_id, _, token = name.partition(".")[0].partition("_")
        head = await jobs.head_by_token(job_id, token)
        await handler.keys.account_of_link(head.owner)
        return await job_reply(jobs, head)

    return routes


def _link(request: Request, head: Head) -> str:
    """As in LibreTranslate, the file's name is what follows the first dot of the last segment."""
    path = PurePosixPath(head.filename.replace("\\", "/"))
    name = quote(f"{path.stem}_{head.target_lang}{path.suffix}", safe="")
    return f"{base_url(request)}download_file/{head.id}_{head.token}.{name}"
