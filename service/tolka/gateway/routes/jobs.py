"""The routes of jobs: files that are translated while the client is away."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.access.admission import BYTES_PER_CHARACTER
from tolka.gateway.access.keys import header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes import openapi
from tolka.gateway.routes.files import job_reply, read_upload
from tolka.gateway.routes.openapi import NEEDS_KEY, Error, error_responses
from tolka.pipeline.compute import compute
from tolka.results import TranslationWarning, json_fields
from tolka.store.jobs.record import JOBS, Head, Status
from tolka.store.jobs.store import JobStore, idempotent_id

_NOT_DONE = {"model": Error, "description": "The job has not ended yet, or it has failed."}


class JobError(BaseModel):
    code: str = Field(examples=["unsupported_format"])
    message: str


class JobInfo(BaseModel):
    job_id: str
    status: Status
    filename: str
    source_lang: str = Field(description="As it was asked for, so perhaps `auto`.")
    target_lang: str
    done: int = Field(description="Sentences that are translated.")
    total: int = Field(description="Sentences in the file; 0 until it has been read.")
    created: datetime
    expires: datetime | None = Field(description="When it will be deleted; null until it ends.")
    characters: int = Field(description="What it added to the key's usage; 0 until it is done.")
    confidence: float | None = Field(description="Of the least sure sentence, from 0 to 100.")
    models: list[str] = Field(description="Those that translated it. Empty until it is done.")
    warnings: list[TranslationWarning] = Field(description="Empty until it is done.")
    error: JobError | None


class JobList(BaseModel):
    jobs: list[JobInfo]


def job_routes(handler: TranslationHandler, jobs: JobStore) -> APIRouter:
    """Only `POST` counts towards a rate limit, so that polling cannot use it up."""
    routes = APIRouter(tags=["Jobs"], responses=error_responses(400, 401, 403, 404, 429, 503))
    file_route = openapi.file_route()

    def owner_of(request: Request) -> str:
        return handler.authenticate(request, header_key(request)).id

    async def describe(head: Head) -> dict[str, Any]:
        head = await jobs.verified(head)
        warnings = [json_fields(warning) for warning in await jobs.warnings(head)]
        return _info(head) | {"warnings": warnings}

    @routes.post("/jobs", status_code=202, response_model=JobInfo, openapi_extra=_upload_body())
    async def create_job(request: Request) -> Response:
        """Store a file for translation. It takes the fields of `/translate/file`."""
        account = handler.authenticate(request, header_key(request))
        upload, fields = await read_upload(request)
        if fields.stream:
            raise TolkaError("A job cannot `stream`. Poll GET /jobs/{id}.", "invalid_request")
        glossary_ids = [] if fields.glossary_id is None else [fields.glossary_id]
        arguments = upload.content, upload.filename, fields.options()
        id = None
        if key := request.headers.get("idempotency-key"):
            sent = account.id, upload.content, upload.filename, vars(fields)
            size = len(upload.content) // BYTES_PER_CHARACTER
            id = await compute(size, idempotent_id, key, *sent)
        head = (await jobs.find(id) if id else None) or await handler.submit_job(
            account, *arguments, glossary_ids, fields.memory_id, id=id
        )
        return json_reply(await describe(head), 202, {"Location": f"/jobs/{head.id}"})

    @routes.get("/jobs", response_model=JobList, openapi_extra=NEEDS_KEY)
    async def list_jobs(request: Request) -> Response:
        """This key's jobs, oldest first. A service without keys lists none."""
        handler.check_listing(request, owner := owner_of(request), JOBS)
        described = []
        for head in await jobs.heads(owner):
            try:
                described.append(await describe(head))
            except TolkaError as error:
                if error.code != "unknown_job":  # it was deleted meanwhile
                    raise
        return json_reply({"jobs": described})

    @routes.get("/jobs/{job_id}", response_model=JobInfo, openapi_extra=NEEDS_KEY)
    async def describe_job(request: Request, job_id: str) -> Response:
        return json_reply(await describe(await jobs.head(owner_of(request), job_id)))

    file = file_route["responses"][200] | {
        "description": "The translated file. If the job asked for `sentences`: JSON that holds it.",
        "content": {"application/octet-stream": {}},
    }

    @routes.get(
        "/jobs/{job_id}/result",
        response_class=Response,
        responses={200: file, 409: _NOT_DONE},
        openapi_extra=NEEDS_KEY,
    )
    async def job_result(request: Request, job_id: str) -> Response:
        """It can be fetched any number of times, until the job expires or is deleted."""
        return await job_reply(jobs, await jobs.head(owner_of(request), job_id))

    @routes.delete("/jobs/{job_id}", status_code=204, openapi_extra=NEEDS_KEY)
    async def delete_job(request: Request, job_id: str) -> Response:
        """Cancel the job, and delete its file and its translation."""
        await jobs.delete(await jobs.head(owner_of(request), job_id))
        return Response(status_code=204)

    return routes


def _info(head: Head) -> dict[str, Any]:
    shown = {name: v for name, v in vars(head).items() if name in JobInfo.model_fields}
    error = {"code": head.error_code, "message": head.error_message}
    return {
        "job_id": head.id,
        **shown,
        "models": head.used_models.splitlines(),
        "created": datetime.fromtimestamp(head.created, UTC),
        "expires": head.expires and datetime.fromtimestamp(head.expires, UTC),
        "error": error if head.status == "failed" else None,
    }


def _upload_body() -> dict[str, Any]:
    body: dict[str, Any] = openapi.file_route()["openapi_extra"]
    del body["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]["stream"]
    about = "With the same value, the same request gives the same job."
    header = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
    return body | {"parameters": [header | {"description": about}]}
