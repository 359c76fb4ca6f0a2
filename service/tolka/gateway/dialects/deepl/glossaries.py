"""Glossaries. A v2 glossary is a v3 glossary with just one dictionary."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.dialects.deepl.entries import EntriesFormat, as_tsv, parse_entries
from tolka.gateway.dialects.deepl.languages import LanguageLists, LanguagePair, pair_fields
from tolka.gateway.dialects.deepl.protocol import owner_of, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.store.glossaries import (
    GLOSSARIES,
    GlossaryStore,
    GlossarySummary,
    Pair,
    StoredGlossary,
    Terms,
    base_language,
)

_MAX_NAME_CHARACTERS = 1024
_TSV = "text/tab-separated-values"


class Dictionary(LanguagePair):
    entries: str = Field(examples=["house\tGebäude"])
    entries_format: EntriesFormat = "tsv"


class NewV2Glossary(Dictionary):
    name: str = Field(max_length=_MAX_NAME_CHARACTERS, examples=["Buildings"])


class NewV3Glossary(BaseModel):
    name: str = Field(max_length=_MAX_NAME_CHARACTERS, examples=["Buildings"])
    dictionaries: list[Dictionary] = Field(min_length=1)


class GlossaryPatch(BaseModel):
    name: str | None = Field(default=None, max_length=_MAX_NAME_CHARACTERS, examples=["Houses"])
    dictionaries: list[Dictionary] = []


class OneDictionary(BaseModel):
    """PUT also accepts its dictionary in a `dictionaries` array, as POST and PATCH do."""

    dictionaries: list[Dictionary] = Field(default=[], max_length=1)


class DictionaryInfo(LanguagePair):
    entry_count: int


class _Info(BaseModel):
    glossary_id: str
    name: str
    creation_time: str


class V2Info(_Info, DictionaryInfo):
    ready: bool


class V3Info(_Info):
    dictionaries: list[DictionaryInfo]


class V2List(BaseModel):
    glossaries: list[V2Info]


class V3List(BaseModel):
    glossaries: list[V3Info]


class V3Entries(BaseModel):
    dictionaries: list[Dictionary]


def glossary_routes(
    handler: TranslationHandler, glossaries: GlossaryStore, served: LanguageLists
) -> APIRouter:
    routes = APIRouter()

    def parse(dictionaries: Sequence[Dictionary]) -> dict[Pair, Terms]:
        parsed: dict[Pair, Terms] = {}
        for dictionary in dictionaries:
            source, target = pair = _pair(dictionary)
            if pair not in served.glossary_pairs:
                message = f"{source} to {target} is not served. See /v2/glossary-language-pairs."
                raise TolkaError(message, "unsupported_language")
            if pair in parsed:
                message = f"There are two dictionaries for {source} to {target}."
                raise TolkaError(message, "invalid_glossary")
            parsed[pair] = parse_entries(dictionary.entries, dictionary.entries_format, pair)
            handler.limits.check_glossary(parsed[pair])
        return parsed

    async def listed(request: Request) -> list[GlossarySummary]:
        handler.check_listing(request, owner := await owner_of(handler, request), GLOSSARIES)
        return await glossaries.summaries(owner)

    @routes.post("/v2/glossaries", **route_docs(V2Info, 201, body=NewV2Glossary))
    async def create_v2_glossary(request: Request) -> Response:
        owner, fields = await owner_of(handler, request), read(request, NewV2Glossary)
        glossary = await glossaries.create(owner, fields.name, parse([fields]))
        return json_reply(_v2_info(glossary.summary()), 201)

    @routes.get("/v2/glossaries", **route_docs(V2List))
    async def list_v2_glossaries(request: Request) -> Response:
        """Those with one dictionary."""
        summaries = await listed(request)
        return json_reply({"glossaries": [_v2_info(s) for s in summaries if len(s.sizes) == 1]})

    @routes.get("/v2/glossaries/{glossary_id}", **route_docs(V2Info))
    async def get_v2_glossary(request: Request, glossary_id: str) -> Response:
        glossary = await glossaries.get(await owner_of(handler, request), glossary_id)
        return json_reply(_v2_info(glossary.summary()))

    @routes.get(
        "/v2/glossaries/{glossary_id}/entries",
        response_class=Response,
        responses={200: {"content": {_TSV: {}}}},
        **route_docs(),
    )
    async def get_v2_entries(request: Request, glossary_id: str) -> Response:
        glossary = await glossaries.get(await owner_of(handler, request), glossary_id)
        terms = glossary.dictionaries[_only_pair(glossary.dictionaries)]
        return Response(as_tsv(terms), media_type=_TSV)

    @routes.post("/v3/glossaries", **route_docs(V3Info, 201, body=NewV3Glossary))
    async def create_glossary(request: Request) -> Response:
        owner, fields = await owner_of(handler, request), read(request, NewV3Glossary)
        glossary = await glossaries.create(owner, fields.name, parse(fields.dictionaries))
        return json_reply(_v3_info(glossary.summary()), 201)

    @routes.get("/v3/glossaries", **route_docs(V3List))
    async def list_glossaries(request: Request) -> Response:
        summaries = await listed(request)
        return json_reply({"glossaries": [_v3_info(summary) for summary in summaries]})

    @routes.get("/v3/glossaries/{glossary_id}", **route_docs(V3Info))
    async def get_glossary(request: Request, glossary_id: str) -> Response:
        glossary = await glossaries.get(await owner_of(handler, request), glossary_id)
        return json_reply(_v3_info(glossary.summary()))

    @routes.patch("/v3/glossaries/{glossary_id}", **route_docs(V3Info, body=GlossaryPatch))
    async def update_glossary(request: Request, glossary_id: str) -> Response:
        """Rename it, or add terms to those it has."""
        owner, fields = await owner_of(handler, request), read(request, GlossaryPatch)
        additions = parse(fields.dictionaries)

        def merge(glossary: StoredGlossary) -> StoredGlossary:
            if not fields.name and not additions:
                message = "There is nothing to change. Give `name`, `dictionaries` or both."
                raise TolkaError(message, "invalid_request")
            dictionaries = dict(glossary.dictionaries)
            for pair, terms in additions.items():
                dictionaries[pair] = {**dictionaries.get(pair, {}), **terms}
                handler.limits.check_glossary(dictionaries[pair])
            return replace(glossary, name=fields.name or glossary.name, dictionaries=dictionaries)

        return json_reply(_v3_info((await glossaries.change(owner, glossary_id, merge)).summary()))

    @routes.delete("/v2/glossaries/{glossary_id}", **route_docs(status=204))
    @routes.delete("/v3/glossaries/{glossary_id}", **route_docs(status=204))
    async def delete_glossary(request: Request, glossary_id: str) -> Response:
        await glossaries.delete(await owner_of(handler, request), glossary_id)
        return Response(status_code=204)

    @routes.get("/v3/glossaries/{glossary_id}/entries", **route_docs(V3Entries, query=LanguagePair))
    async def get_entries(request: Request, glossary_id: str) -> Response:
        owner, pair = await owner_of(handler, request), _pair(read(request, LanguagePair))
        terms = _dictionary(await glossaries.get(owner, glossary_id), pair)
        dictionary = pair_fields(pair) | {"entries": as_tsv(terms), "entries_format": "tsv"}
        return json_reply({"dictionaries": [dictionary]})

    dictionaries_path = "/v3/glossaries/{glossary_id}/dictionaries"

    @routes.put(dictionaries_path, **route_docs(DictionaryInfo, body=Dictionary))
    async def put_dictionary(request: Request, glossary_id: str) -> Response:
        """Replace or add the dictionary for one pair."""
        owner = await owner_of(handler, request)
        new = parse(read(request, OneDictionary).dictionaries or [read(request, Dictionary)])
        await glossaries.change(
            owner, glossary_id, lambda old: replace(old, dictionaries={**old.dictionaries, **new})
        )
        [(pair, terms)] = new.items()
        return json_reply(pair_fields(pair) | {"entry_count": len(terms)})

    @routes.delete(dictionaries_path, **route_docs(status=204, query=LanguagePair))
    async def delete_dictionary(request: Request, glossary_id: str) -> Response:
        owner, pair = await owner_of(handler, request), _pair(read(request, LanguagePair))

        def remove(glossary: StoredGlossary) -> StoredGlossary:
            _dictionary(glossary, pair)
            others = {p: terms for p, terms in glossary.dictionaries.items() if p != pair}
            return replace(glossary, dictionaries=others)

        await glossaries.change(owner, glossary_id, remove)
        return Response(status_code=204)

    return routes


def _pair(fields: LanguagePair) -> Pair:
    return base_language(fields.source_lang), base_language(fields.target_lang)


def _dictionary(glossary: StoredGlossary, pair: Pair) -> Terms:
    if pair not in glossary.dictionaries:
        message = f"The glossary has no dictionary for {pair[0]} to {pair[1]}."
        raise TolkaError(message, "unknown_dictionary", 404)
    return glossary.dictionaries[pair]


def _only_pair(dictionaries: Mapping[Pair, object]) -> Pair:
    if len(dictionaries) != 1:
        message = f"The glossary has {len(dictionaries)} dictionaries. Use /v3/glossaries."
        raise TolkaError(message, "invalid_request")
    return next(iter(dictionaries))


def _info(summary: GlossarySummary) -> dict[str, Any]:
    created = f"{summary.created:%Y-%m-%dT%H:%M:%S.%f}Z"  # the client needs the fraction
    return {"glossary_id": summary.id, "name": summary.name, "creation_time": created}


def _v2_info(summary: GlossarySummary) -> dict[str, Any]:
    pair = _only_pair(summary.sizes)
    return _info(summary) | pair_fields(pair) | {"entry_count": summary.sizes[pair], "ready": True}


def _v3_info(summary: GlossarySummary) -> dict[str, Any]:
    sizes = [pair_fields(pair) | {"entry_count": size} for pair, size in summary.sizes.items()]
    return _info(summary) | {"dictionaries": sizes}
