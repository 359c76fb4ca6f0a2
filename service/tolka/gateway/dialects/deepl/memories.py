"""Translation memories, as DeepL lists them. They are made with POST /memories."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.gateway.dialects.deepl.openapi import route_docs
from tolka.gateway.dialects.deepl.protocol import owner_of, read
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.store.memories import MAX_MEMORIES, MEMORIES, Head, MemoryStore


class Page(BaseModel):
    page: int = Field(default=0, ge=0)
    page_size: int = Field(default=MAX_MEMORIES, ge=1)


class DeepLMemory(BaseModel):
    translation_memory_id: str
    name: str
    source_language: str
    target_languages: list[str]
    segment_count: int
    creation_time: str


class DeepLMemories(BaseModel):
    translation_memories: list[DeepLMemory]
    total_count: int


def memory_routes(handler: TranslationHandler, memories: MemoryStore) -> APIRouter:
    routes = APIRouter()

    @routes.get("/v3/translation_memories", **route_docs(DeepLMemories, query=Page))
    async def list_translation_memories(request: Request) -> Response:
        handler.check_listing(request, owner := await owner_of(handler, request), MEMORIES)
        heads, fields = await memories.heads(owner), read(request, Page)
        page = heads[fields.page * fields.page_size :][: fields.page_size]
        listed = DeepLMemories(translation_memories=list(map(_info, page)), total_count=len(heads))
        return json_reply(listed.model_dump())

    @routes.get("/v3/translation_memories/{memory_id}", **route_docs(DeepLMemory))
    async def get_translation_memory(request: Request, memory_id: str) -> Response:
        head = await memories.head(await owner_of(handler, request), memory_id)
        return json_reply(_info(head).model_dump())

    @routes.delete("/v3/translation_memories/{memory_id}", **route_docs(status=204))
    async def delete_translation_memory(request: Request, memory_id: str) -> Response:
        await memories.delete(await owner_of(handler, request), memory_id)
        return Response(status_code=204)

    return routes


def _info(head: Head) -> DeepLMemory:
    return DeepLMemory(
        translation_memory_id=head.id,
        name=head.name,
        source_language=head.source_lang,
        target_languages=[head.target_lang],
        segment_count=head.entries,
        creation_time=head.created,
    )
