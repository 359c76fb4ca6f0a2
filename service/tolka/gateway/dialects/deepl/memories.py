"""Translation memories, and their segments, as DeepL lists them."""

import hashlib
from itertools import islice

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.gateway.dialects.deepl.protocol import authenticate, owner_of, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.memory.memory import LONGEST_ENTRY, Memory
from tolka.pipeline.compute import cancellable, compute
from tolka.store.memories import MAX_ENTRIES, MAX_MEMORIES, MEMORIES, Head, MemoryStore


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


class SegmentPage(BaseModel):
    page_size: int = Field(default=50, ge=1, le=100)
    page_cursor: int = Field(default=0, ge=0, le=MAX_ENTRIES)
    filter_text: str = Field(default="", min_length=2, max_length=LONGEST_ENTRY)
    filter_case_sensitive: bool = False

    def selects(self, pair: tuple[str, str]) -> bool:
        fold = str if self.filter_case_sensitive else str.casefold
        return any(fold(self.filter_text) in fold(text) for text in pair)


class DeepLTarget(BaseModel):
    target_segment_id: str
    target_language: str
    target_text: str


class DeepLSegment(BaseModel):
    source_segment_id: str
    source_text: str
    targets: list[DeepLTarget]


class DeepLSegments(BaseModel):
    segments: list[DeepLSegment]
    segment_count: int = Field(description="Of the whole memory.")
    next_page_cursor: str | None = None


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

    @routes.get(
        "/v3/translation_memories/{memory_id}/segments",
        **route_docs(DeepLSegments, query=SegmentPage),
    )
    async def list_translation_memory_segments(request: Request, memory_id: str) -> Response:
        """In the order of their last change."""
        account = authenticate(handler, request)
        head, fields = await memories.head(account.id, memory_id), read(request, SegmentPage)
        async with handler.admit_transfer(account, head.size if fields.filter_text else 0):
            memory = await memories.memory(account.id, head.id)
            page = await compute(head.size, _segments, memory, head, fields)
        return json_reply(page.model_dump(exclude_none=True))

    @routes.delete("/v3/translation_memories/{memory_id}", **route_docs(status=204))
    async def delete_translation_memory(request: Request, memory_id: str) -> Response:
        await memories.delete(await owner_of(handler, request), memory_id)
        return Response(status_code=204)

    return routes


def _segments(memory: Memory, head: Head, fields: SegmentPage) -> DeepLSegments:
    """The cursor is the position of the page's first entry."""
    rest = cancellable(islice(enumerate(memory.pairs()), fields.page_cursor, None))
    selected = ((position, pair) for position, pair in rest if fields.selects(pair))
    segments = [_segment(*pair, head) for _, pair in islice(selected, fields.page_size)]
    cursor = next((str(position) for position, _ in selected), None)
    return DeepLSegments(segments=segments, segment_count=head.entries, next_page_cursor=cursor)


def _segment(source: str, target: str, head: Head) -> DeepLSegment:
    id, language = hashlib.sha256(source.encode()).hexdigest()[:32], head.target_lang
    translation = DeepLTarget(
        target_segment_id=f"{id}-{language}", target_language=language, target_text=target
    )
    return DeepLSegment(source_segment_id=id, source_text=source, targets=[translation])


def _info(head: Head) -> DeepLMemory:
    return DeepLMemory(
        translation_memory_id=head.id,
        name=head.name,
        source_language=head.source_lang,
        target_languages=[head.target_lang],
        segment_count=head.entries,
        creation_time=head.created,
    )
