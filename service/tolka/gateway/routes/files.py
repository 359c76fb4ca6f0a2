"""A file's upload and its reply, which `/translate/file`, jobs and the dialects have in common."""

import base64
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Request, Response

from tolka.errors import TolkaError
from tolka.gateway.access.admission import BYTES_PER_CHARACTER
from tolka.gateway.http.context import context_of
from tolka.gateway.http.parsing import Form, Upload, form_fields
from tolka.gateway.http.replies import CONFIDENCE_HEADER, MODELS_HEADER, json_reply, warnings_header
from tolka.gateway.routes.schemas import OptionFields, validate
from tolka.pipeline.compute import compute
from tolka.results import TranslatedFile, json_fields
from tolka.store.jobs.record import Head
from tolka.store.jobs.store import JobStore


async def upload_form(request: Request) -> Form:
    """A large form is parsed on a thread, so that other requests go on."""
    return await compute(len(context_of(request).body) // BYTES_PER_CHARACTER, form_fields, request)


def only_file(form: Form) -> Upload:
    files = form.getlist("file")
    if len(files) != 1 or not isinstance(files[0], Upload):
        message = "Send one file, as the part `file` of a multipart/form-data body."
        raise TolkaError(message, "invalid_request")
    return files[0]


async def read_upload(request: Request) -> tuple[Upload, OptionFields]:
    form = await upload_form(request)
    upload = only_file(form)
    # Browsers send the fields that were left empty.
    values: dict[str, Any] = {name: form[name] for name in form if name != "file" and form[name]}
    for name in values.keys() & {"glossary", "prefer_models", "corrections"}:
        with suppress(orjson.JSONDecodeError):  # `validate` then says what it must be
            value = values[name]
            values[name] = orjson.loads(value.content if isinstance(value, Upload) else value)
    return upload, validate(OptionFields, values, strict=False)


async def job_reply(jobs: JobStore, head: Head) -> Response:
    file, size = await jobs.result(head), head.size // BYTES_PER_CHARACTER
    return await compute(size, file_reply, file, head.filename, head.target_lang)


def file_reply(file: TranslatedFile, filename: str, target_lang: str) -> Response:
    # Or a copy in a browser or a proxy would outlast the deletion of its job.
    headers = {"Cache-Control": "no-store"} | warnings_header(file.warnings)
    if file.confidence is not None:
        headers[CONFIDENCE_HEADER] = str(file.confidence)
    if file.models:
        headers[MODELS_HEADER] = ", ".join(
            quote(name, "/@", errors="replace") for name in file.models
        )
    if file.sentences is not None:  # no header has room for them
        return json_reply(file_fields(file), headers=headers)
    headers |= _attachment(filename, target_lang)
    return Response(file.content, headers=headers, media_type="application/octet-stream")


def file_fields(file: TranslatedFile) -> dict[str, Any]:
    return json_fields(file) | {"content": base64.b64encode(file.content).decode()}


def _attachment(filename: str, language: str) -> dict[str, str]:
    path = PurePosixPath(filename.replace("\\", "/"))
    name = quote(f"{path.stem[:200]}.{language}{path.suffix[:20]}", safe="")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
