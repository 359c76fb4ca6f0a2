"""DeepL's routes for translation and usage."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from tolka.errors import TolkaError
from tolka.gateway.dialects.deepl.options import DeepLOptions, Names, as_list
from tolka.gateway.dialects.deepl.protocol import authenticate, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.languages.router import is_auto
from tolka.pipeline.options import MAX_CONTEXT, Options
from tolka.store.glossaries import base_language
from tolka.store.stores import Stores
from tolka.store.usage import this_month

_UNLIMITED = 10**12  # clients read a limit of 0 or -1 as used up
_QUALITY_BEAMS = 4
_SPLITS: dict[str, Literal["none", "lines_and_sentences", "sentences"]] = {
    "0": "none",
    "1": "lines_and_sentences",
    "nonewlines": "sentences",
}


def _as_digit(value: object) -> object:
    return str(int(value)) if isinstance(value, int) else value


class DeepLTranslateFields(DeepLOptions):
    text: Annotated[list[str], BeforeValidator(as_list)] = Field(
        min_length=1, examples=[["The house is small."]]
    )
    tag_handling: Literal["xml", "html"] | None = None
    ignore_tags: Names = Field(default=[])
    splitting_tags: Names = Field(default=[])
    non_splitting_tags: Names = Field(default=[])
    split_sentences: Annotated[
        Literal["0", "1", "nonewlines"] | None, BeforeValidator(_as_digit)
    ] = None
    model_type: (
        Literal["quality_optimized", "prefer_quality_optimized", "latency_optimized"] | None
    ) = None
    context: str = Field(
        default="", description=f"A chat model gets its first {MAX_CONTEXT:,} characters."
    )

    def context_within(self, max_characters: int) -> str:
        """DeepL sets it no limit, and it is only a hint, so it is shortened and never refused."""
        room = max(0, max_characters - sum(map(len, self.text)))
        return self.context[: min(room, MAX_CONTEXT)]

    def beams(self, most: int) -> int | None:
        if self.model_type is None:
            return None
        if self.model_type == "quality_optimized" and most == 1:
            message = "'quality_optimized' needs several beams, and TOLKA_MAX_BEAMS is 1."
            raise TolkaError(message, "unsupported_option")
        return 1 if self.model_type == "latency_optimized" else min(_QUALITY_BEAMS, most)


class DeepLTranslation(BaseModel):
    text: str
    detected_source_language: str
    billed_characters: int
    model_type_used: str | None = None


class DeepLReply(BaseModel):
    translations: list[DeepLTranslation]


class DeepLUsage(BaseModel):
    character_count: int
    character_limit: int


def add_translate_routes(routes: APIRouter, handler: TranslationHandler, stores: Stores) -> None:
    @routes.get("/v2/translate", include_in_schema=False)
    @routes.post("/v2/translate", **route_docs(DeepLReply, body=DeepLTranslateFields))
    async def deepl_translate(request: Request) -> Response:
        """Translate texts. A form will do as well as JSON."""
        account = authenticate(handler, request)
        fields = read(request, DeepLTranslateFields)
        fields.refuse_unsupported_options()
        source, target = fields.source_lang or "auto", fields.target_lang
        stored = [
            await stores.glossaries.prepared(account.id, id, source, target)
            for id in fields.glossaries()
        ]
        memory_id = fields.translation_memory_id
        memory = await stores.memories.memory(account.id, memory_id) if memory_id else None
        usual_split = "nonewlines" if fields.tag_handling == "html" else "1"
        options = Options(
            target,
            source,
            fields.tag_handling or "text",
            beam_size=fields.beams(handler.settings.max_beams),
            context=fields.context_within(handler.settings.max_characters),
            formality=fields.formality,
            memory=memory,
            stored_glossaries=tuple(stored),
            ignore_tags=frozenset(fields.ignore_tags),
            splitting_tags=frozenset(fields.splitting_tags),
            non_splitting_tags=frozenset(fields.non_splitting_tags),
            split=_SPLITS[fields.split_sentences or usual_split],
        )
        translations = (await handler.translate(account, fields.text, options)).translations

        used = "latency_optimized" if options.beam_size == 1 else "quality_optimized"
        replies = [
            {
                "text": translation.text,
                "detected_source_language": (
                    base_language(translation.source_lang) if is_auto(source) else source
                ).upper(),
                "billed_characters": len(text),
                **({"model_type_used": used} if fields.model_type else {}),
            }
            for text, translation in zip(fields.text, translations, strict=True)
        ]
        warnings = [warning for translation in translations for warning in translation.warnings]
        return json_reply({"translations": replies}, headers=warnings_header(warnings))

    @routes.post("/v2/usage", include_in_schema=False)
    @routes.get("/v2/usage", **route_docs(DeepLUsage))
    async def deepl_usage(request: Request) -> Response:
        """The characters translated for this key: this month if it has a quota, and else ever."""
        owner = authenticate(handler, request).id
        quota = handler.metering.quota(owner)
        count = await stores.usage.current_characters(owner, this_month() if quota else "")
        return json_reply({"character_count": count, "character_limit": quota or _UNLIMITED})
