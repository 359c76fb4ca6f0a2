"""A file's upload and its reply, which `/translate/file` and jobs have in common."""

import base64
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Request, Response

from tolka.errors import TolkaError
from tolka.gateway.http.parsing import Form, Upload, form_fields
from tolka.gateway.http.replies import CONFIDENCE_HEADER, json_reply, warnings_header
from tolka.gateway.routes.schemas import OptionFields, validate
from tolka.results import TranslatedFile, json_fields


def only_file(form: Form) -> Upload:
    files = form.getlist("file")
    if len(files) != 1 or not isinstance(files[0], Upload):
        message = "Send one file, as the part `file` of a multipart/form-data body."
        raise TolkaError(message, "invalid_request")
    return files[0]


def read_upload(request: Request) -> tuple[Upload, OptionFields]:
    form = form_fields(request)
    upload = only_file(form)
    # Browsers send the fields that were left empty.
    values: dict[str, Any] = {name: form[name] for name in form if name != "file" and form[name]}
    if (glossary := form.get("glossary")) is not None:
        with suppress(orjson.JSONDecodeError):  # `validate` then says what a glossary must be
            source = glossary.content if isinstance(glossary, Upload) else glossary
            values["glossary"] = orjson.loads(source)
    return upload, validate(OptionFields, values, strict=False)


def file_reply(file: TranslatedFile, filename: str, target_lang: str) -> Response:
    headers = warnings_header(file.warnings)
    if file.confidence is not None:
        headers[CONFIDENCE_HEADER] = str(file.confidence)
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
