"""Stores a glossary from a file. DeepL's routes list, change and delete it."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from tolka.errors import TolkaError
from tolka.formats.glossary import read_glossary_file
from tolka.gateway.access.keys import header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.files import only_file, upload_form
from tolka.gateway.routes.openapi import error_responses, upload_body
from tolka.gateway.routes.schemas import validate
from tolka.languages.router import is_auto
from tolka.memory.reading.parallel_text import ABOVE_HEADER, EMPTY
from tolka.store.glossaries import GlossaryStore, base_language


class NewGlossary(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(default="", max_length=1024, description="The file's name by default.")
    source_lang: str = Field(max_length=64, examples=["en"])
    target_lang: str = Field(max_length=64, examples=["de"])


class ImportedGlossary(NewGlossary):
    glossary_id: str
    entries: int
    skipped: dict[str, int] = Field(description="How many of the file's rows, by reason.")


def glossary_routes(handler: TranslationHandler, glossaries: GlossaryStore) -> APIRouter:
    routes = APIRouter(
        tags=["Glossaries"], responses=error_responses(400, 401, 403, 413, 429, 503, 504)
    )

    @routes.post(
        "/glossaries", response_model=ImportedGlossary, openapi_extra=upload_body(NewGlossary)
    )
    async def import_glossary(request: Request) -> Response:
        """Store a CSV or TSV file, as a spreadsheet saves it."""
        account = handler.authenticate(request, header_key(request))
        async with handler.admit_transfer(account, len(context_of(request).body)):
            form = await upload_form(request)
            file = only_file(form)
            values = {name: form[name] for name in form if name != "file"}
            fields = validate(NewGlossary, values, strict=False)
            if is_auto(fields.source_lang):
                raise TolkaError("A glossary's `source_lang` cannot be auto.", "invalid_request")
            languages = fields.source_lang, fields.target_lang
            handler.router.check(*languages)
            found = await handler.file_pool.run(
                read_glossary_file, file.content, file.filename, *languages
            )
            handler.limits.check_glossary(terms := found.terms)
            source, target = map(base_language, languages)
            name = fields.name or file.filename[-200:]
            stored = await glossaries.create(account.id, name, {(source, target): terms})
        skipped = {EMPTY: len(found.incomplete), ABOVE_HEADER: found.rows_above_header}
        reply = ImportedGlossary(
            glossary_id=stored.id,
            name=name,
            source_lang=source,
            target_lang=target,
            entries=len(terms),
            skipped={reason: count for reason, count in skipped.items() if count},
        )
        return json_reply(reply.model_dump())

    return routes
