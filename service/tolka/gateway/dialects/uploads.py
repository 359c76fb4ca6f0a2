"""Reads an upload for a dialect's file route."""

from fastapi import Request

from tolka.gateway.access.admission import BYTES_PER_CHARACTER
from tolka.gateway.http.context import context_of
from tolka.gateway.http.parsing import Form, form_fields
from tolka.pipeline.compute import compute


async def upload_form(request: Request) -> Form:
    """A large form is parsed on a thread, so that other requests go on."""
    return await compute(len(context_of(request).body) // BYTES_PER_CHARACTER, form_fields, request)
