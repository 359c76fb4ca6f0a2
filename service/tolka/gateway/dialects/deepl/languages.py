"""The served languages, as DeepL lists them."""

from functools import cached_property
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.gateway.dialects.deepl.protocol import authenticate, read
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.pipeline.adapter import Models
from tolka.pipeline.formality import supports_formality
from tolka.store.glossaries import Pair, base_language
from tolka_model.checkpoints.tags import english_name

# DeepL has no plain target EN or PT, and its own client refuses them.
_VARIANTS = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT"), "zh": ("zh-Hans",)}
_ONLY_IN_VARIANTS = ("en", "pt")


class LanguageLists:
    """Each list is computed once, on first use, because one model may serve 200,000 pairs."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._router = models.router

    @cached_property
    def sources(self) -> list[str]:
        return [language.code for language in self._router.languages() if language.targets]

    @cached_property
    def targets(self) -> list[str]:
        codes = {target for language in self._router.languages() for target in language.targets}
        return sorted({*codes, *(variant for code in codes for variant in _VARIANTS.get(code, ()))})

    @cached_property
    def with_formality(self) -> frozenset[str]:
        return frozenset(code for code in self.targets if supports_formality(self._models, code))

    @cached_property
    def glossary_pairs(self) -> frozenset[Pair]:
        languages = self._router.languages()
        base = {language.code: base_language(language.code) for language in languages}
        return frozenset((base[x.code], base[target]) for x in languages for target in x.targets)


class V2LanguageQuery(BaseModel):
    type: Literal["source", "target"] = "source"


class V3LanguageQuery(BaseModel):
    resource: str = Field(
        description="`translate_text`, `translate_document` or `glossary`. No other has languages.",
        examples=["translate_text"],
    )


class V2Language(BaseModel):
    language: str
    name: str
    supports_formality: bool | None = None


class V3Language(BaseModel):
    lang: str
    name: str
    usable_as_source: bool
    usable_as_target: bool
    status: str
    features: dict[str, dict[str, str]]


class LanguagePair(BaseModel):
    source_lang: str = Field(max_length=64, examples=["en"])
    target_lang: str = Field(max_length=64, examples=["de"])


class LanguagePairs(BaseModel):
    supported_languages: list[LanguagePair]


def pair_fields(pair: Pair) -> dict[str, Any]:
    return {"source_lang": pair[0], "target_lang": pair[1]}


def _v2_fields(code: str) -> dict[str, Any]:
    return {"language": code.upper(), "name": english_name(code)}


def language_routes(handler: TranslationHandler, served: LanguageLists) -> APIRouter:
    routes = APIRouter()

    @routes.post("/v2/languages", include_in_schema=False)
    @routes.get("/v2/languages", **route_docs(list[V2Language], query=V2LanguageQuery))
    async def deepl_v2_languages(request: Request) -> Response:
        """The source or the target languages."""
        authenticate(handler, request)
        if read(request, V2LanguageQuery).type == "source":
            return json_reply(list(map(_v2_fields, served.sources)))
        codes = (code for code in served.targets if code not in _ONLY_IN_VARIANTS)
        formal = served.with_formality
        return json_reply([_v2_fields(c) | {"supports_formality": c in formal} for c in codes])

    @routes.get("/v3/languages", **route_docs(list[V3Language], query=V3LanguageQuery))
    async def deepl_v3_languages(request: Request) -> Response:
        """The languages of translation, or of glossaries."""
        authenticate(handler, request)
        sources: set[str] = set()
        targets: set[str] = set()
        features: tuple[str, ...] = ()
        match read(request, V3LanguageQuery).resource:
            case "translate_text":
                sources, targets = set(served.sources), set(served.targets)
                features = ("auto_detection", "glossary", "tag_handling")
            case "translate_document":
                sources, targets = set(served.sources), set(served.targets)
                features = ("auto_detection", "glossary")
            case "glossary":
                sources = {source for source, _ in served.glossary_pairs}
                targets = {target for _, target in served.glossary_pairs}
        formal = dict.fromkeys(served.with_formality if features else (), (*features, "formality"))
        languages = [
            {
                "lang": code,
                "name": english_name(code),
                "usable_as_source": code in sources,
                "usable_as_target": code in targets,
                "status": "stable",
                "features": {name: {"status": "stable"} for name in formal.get(code, features)},
            }
            for code in sorted(sources | targets)
        ]
        return json_reply(languages)

    @routes.get("/v2/glossary-language-pairs", **route_docs(LanguagePairs))
    async def deepl_glossary_pairs(request: Request) -> Response:
        """The pairs that a glossary may have terms for."""
        authenticate(handler, request)
        pairs = [pair_fields(pair) for pair in sorted(served.glossary_pairs)]
        return json_reply({"supported_languages": pairs})

    return routes
