"""Reads a request's JSON or form. Bytes that are not UTF-8 are refused, never replaced."""

import re
import sys
from dataclasses import dataclass
from typing import Any

import orjson
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.gateway.http.context import context_of

_MAX_FORM_FIELDS = 10_000
_TOO_MANY_FIELDS = f"it has over {_MAX_FORM_FIELDS:,} fields."
_CHUNK = 1 << 20
_PERCENT = re.compile(rb"%(?=[0-9A-Fa-f]{2})")


@dataclass(frozen=True)
class Upload:
    filename: str
    content: bytes


Form = ImmutableMultiDict[str, str | Upload]


def is_json(request: Request) -> bool:
    media_type = _content_type(request)[0]
    return media_type == "application/json" or media_type.endswith("+json")


def json_object(request: Request) -> dict[str, Any]:
    if not is_json(request):
        message = "Send JSON, with the header `Content-Type: application/json`."
        raise TolkaError(message, "wrong_content_type")
    try:
        # orjson refuses lone surrogates, NaN and deep nesting.
        value = orjson.loads(context_of(request).body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise TolkaError(f"The body is not valid JSON: {error}.", "invalid_json") from None
    if not isinstance(value, dict):
        raise TolkaError("The body must be a JSON object.", "invalid_json")
    return value


def form_fields(request: Request) -> Form:
    """The query string's fields, then those of a urlencoded or multipart body, for any method."""
    media_type, parameters = _content_type(request)
    body = context_of(request).body
    try:
        fields = _urlencoded(request.scope["query_string"])
        if media_type == "application/x-www-form-urlencoded":
            fields += _urlencoded(body)
        elif media_type == "multipart/form-data":
            fields += _multipart(body, parameters.get(b"boundary"))
    except UnicodeDecodeError:
        raise TolkaError("A field of the form is not UTF-8.", "invalid_form") from None
    except ValueError as error:
        raise TolkaError(f"The form cannot be read: {str(error)[:200]}", "invalid_form") from None
    return Form(fields)


def _content_type(request: Request) -> tuple[str, dict[bytes, bytes]]:
    header = request.headers.get("content-type", "")
    try:
        media_type, parameters = parse_options_header(header)
    except ValueError:
        raise TolkaError("The Content-Type is malformed.", "wrong_content_type") from None
    return media_type.decode("latin-1").lower(), parameters


def _urlencoded(data: bytes) -> list[tuple[str, str | Upload]]:
    if data.count(b"&") >= _MAX_FORM_FIELDS:
        raise ValueError(_TOO_MANY_FIELDS)
    pairs = (field.partition(b"=") for field in data.split(b"&") if field)
    return [(_unquote(name), _unquote(value)) for name, _, value in pairs]


def _unquote(quoted: bytes) -> str:
    """Turns %41 into \\x41 for a codec to decode. urllib's Python loop would block too long."""
    escaped = _PERCENT.sub(rb"\\x", quoted.replace(b"+", b" ").replace(b"\\", b"\\\\"))
    return escaped.decode("unicode_escape").encode("latin-1").decode()


def _multipart(body: bytes, boundary: bytes | None) -> list[tuple[str, str | Upload]]:
    """Starlette's parser would spool files to disk in a thread, and accept a cut-off body."""
    if not boundary:
        raise ValueError("its Content-Type names no boundary.")
    fields: list[tuple[str, str | Upload]] = []
    ends: list[None] = []

    def add(part: Field | File) -> None:
        if len(fields) >= _MAX_FORM_FIELDS:
            raise ValueError(_TOO_MANY_FIELDS)
        name = (part.field_name or b"").decode()
        if isinstance(part, Field):
            fields.append((name, (part.value or b"").decode()))
        else:
            part.file_object.seek(0)
            filename = (part.file_name or b"").decode(errors="replace")
            fields.append((name, Upload(filename, part.file_object.read())))
            part.close()

    parser = FormParser(
        "multipart/form-data",
        on_field=add,
        on_file=add,
        on_end=lambda: ends.append(None),
        boundary=boundary,
        config={"MAX_MEMORY_FILE_SIZE": sys.maxsize},
    )
    for start in range(0, len(body), _CHUNK):  # the parser copies what it is given
        parser.write(body[start : start + _CHUNK])
    if not ends:
        raise ValueError("it ends before its last boundary.")
    read = fields.copy()
    fields.clear()  # the parser is in a reference cycle, and would keep the files for long
    return read
