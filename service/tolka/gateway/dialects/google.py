"""Google Cloud Translation's v2 protocol, under /language/translate/v2."""

import re
from functools import lru_cache
from typing import Any, Literal

import langcodes
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.direct import DirectRoute
from tolka.gateway.http.parsing import form_fields, is_json, json_object
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.gateway.routes.openapi import error_responses
from tolka.gateway.routes.schemas import Fields, Texts, validate
from tolka.languages.router import is_auto
from tolka.pipeline.compute import cancellable, compute
from tolka.pipeline.options import Options
from tolka.store.stores import Stores
from tolka_model.checkpoints.tags import standard_tag

_TRANSLATE = "/language/translate/v2"
_DETECT = f"{_TRANSLATE}/detect"
_LANGUAGES = f"{_TRANSLATE}/languages"
_CHARACTERS_PER_DETECTION = 200  # what one costs however short its text is
# Google's own codes. The router reads them as they are.
_CODES = {"zh": "zh-CN", "zh-Hant": "zh-TW", "he": "iw", "nb": "no", "fil": "tl", "jv": "jw"}

# Google's status, reason and first words, which programs look for. It never answers 401 to a key:
# its clients would try to refresh their credentials.
_REFUSALS = {
    "missing_key": (403, "forbidden", ""),
    "invalid_key": (400, "keyInvalid", "API key not valid. "),
    "rate_limited": (403, "userRateLimitExceeded", "User Rate Limit Exceeded. "),
    "quota_exceeded": (403, "dailyLimitExceeded", "Daily Limit Exceeded. "),
    "unsupported_language": (400, "badRequest", "Bad language pair. "),
}
_STATUS_NAMES = {
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    500: "INTERNAL",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}

_ENTITIES = {"'": "&#39;", '"': "&quot;"}
# Markup that never ends runs to the end of the text, so nothing is scanned twice.
_QUOTE_OR_MARKUP = re.compile(
    r"""['"]
    | <!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <\?.*?(?:\?>|\Z)
    | <(script|style|xmp)[\s>].*?(?:</\1|\Z)
    | <[a-z/!](?:[^>=]++ | =\s*+(?:"[^"]*+"? | '[^']*+'?)?)*+""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


class GoogleDetectFields(BaseModel):
    q: Texts = Field(description="One text or several.", examples=[["The house is small."]])

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class GoogleTranslateFields(GoogleDetectFields):
    target: str = Field(max_length=64, examples=["de"])
    source: str = Field(default="auto", max_length=64, examples=["en"])
    format: Literal["html", "text"] = "html"
    model: str | None = Field(default=None, max_length=1000, description="Only repeated.")


class GoogleLanguagesFields(BaseModel):
    target: str | None = Field(
        default=None, max_length=64, description="The language of the names.", examples=["en"]
    )


class GoogleTranslation(BaseModel):
    translatedText: str
    detectedSourceLanguage: str | None = None
    model: str | None = None


class GoogleDetection(BaseModel):
    language: str
    confidence: float = Field(description="From 0 to 1.")
    isReliable: bool


class GoogleLanguage(BaseModel):
    language: str
    name: str | None = None


class GoogleTranslations(BaseModel):
    data: dict[Literal["translations"], list[GoogleTranslation]]


class GoogleDetections(BaseModel):
    data: dict[Literal["detections"], list[list[GoogleDetection]]]


class GoogleLanguages(BaseModel):
    data: dict[Literal["languages"], list[GoogleLanguage]]


class GoogleFault(BaseModel):
    code: int
    message: str
    errors: list[dict[Literal["message", "domain", "reason"], str]]
    status: str


class GoogleError(BaseModel):
    error: GoogleFault


def google_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    errors = error_responses(502, 503, 504, model=GoogleError) | {
        400: {"model": GoogleError, "description": "Bad input, too much of it, or a wrong key."},
        403: {"model": GoogleError, "description": "No key, or past its rate limit or quota."},
    }
    routes = APIRouter(tags=["Google"], responses=errors, route_class=DirectRoute)

    @routes.post(_TRANSLATE, **route_docs(GoogleTranslations, body=GoogleTranslateFields))
    async def google_translate(request: Request) -> Response:
        """Translate texts. Each of Google's routes takes GET or POST: JSON, a form or a query."""
        account, fields = _read(handler, request, GoogleTranslateFields)
        options = Options(fields.target, fields.source, fields.format)
        translations = (await handler.translate(account, fields.texts, options)).translations
        rows = []
        for translation in translations:
            text, source = translation.text, translation.source_lang
            row = {"translatedText": escape_quotes(text) if fields.format == "html" else text}
            if is_auto(fields.source):
                row["detectedSourceLanguage"] = _CODES.get(source, source)
            rows.append(row | ({"model": fields.model} if fields.model else {}))
        warnings = (warning for translation in translations for warning in translation.warnings)
        return json_reply({"data": {"translations": rows}}, headers=warnings_header(warnings))

    def detection(text: str) -> list[dict[str, Any]]:
        """Exactly one, or Google's client raises. `isReliable` is deprecated, and always false."""
        best = handler.router.detect(text)[0]
        language = _CODES.get(best.language, best.language) if best.confidence else "und"
        confidence = round(best.confidence / 100, 3)
        return [{"language": language, "confidence": confidence, "isReliable": False}]

    @routes.post(_DETECT, **route_docs(GoogleDetections, body=GoogleDetectFields))
    async def google_detect(request: Request) -> Response:
        """Tell the language of each text."""
        account, fields = _read(handler, request, GoogleDetectFields)
        texts = fields.texts
        size = handler.limits.check_texts(texts) + _CHARACTERS_PER_DETECTION * len(texts)
        await handler.detect(account, "".join(texts))  # charges them as one request
        detections = await compute(size, list, map(detection, cancellable(texts)))
        return json_reply({"data": {"detections": detections}})

    @lru_cache(maxsize=32)
    def listed(names_in: str | None) -> list[dict[str, str]]:
        """Under Google's code, and under the standard one too, as Google lists `zh` and `he`."""
        tags = {language.code: language.code for language in handler.router.languages()}
        tags |= {code: tag for tag, code in _CODES.items() if tag in tags}
        return [
            {"language": code}
            | ({"name": langcodes.Language.get(tag).display_name(names_in)} if names_in else {})
            for code, tag in sorted(tags.items())
        ]

    @routes.get(_LANGUAGES, **route_docs(GoogleLanguages, query=GoogleLanguagesFields))
    async def google_languages(request: Request) -> Response:
        """List the languages that are read or written."""
        target = _read(handler, request, GoogleLanguagesFields)[1].target
        names_in = target and standard_tag(target)
        if target and not names_in:
            raise TolkaError(f"`target` {target!r} is no language code.", "invalid_request")
        return json_reply({"data": {"languages": listed(names_in)}})

    for path, endpoint, methods in (
        (_TRANSLATE, google_translate, ["GET"]),
        (f"{_TRANSLATE}/", google_translate, ["GET", "POST"]),  # a redirect would repeat the key
        (_DETECT, google_detect, ["GET"]),
        (_LANGUAGES, google_languages, ["POST"]),
    ):
        routes.add_api_route(path, endpoint, methods=methods, include_in_schema=False)
    return routes


def _read(
    handler: TranslationHandler, request: Request, schema: type[Fields]
) -> tuple[Account, Fields]:
    form = form_fields(request)
    key = form.get("key") or request.headers.get("x-goog-api-key") or header_key(request)
    account = handler.authenticate(request, key if isinstance(key, str) else None)
    values: dict[str, Any] = {**form, "q": form.getlist("q")}
    body = context_of(request).body
    if body.startswith(b"{") or (body and is_json(request)):
        values |= json_object(request)  # says so if the Content-Type is missing
    # Clients send the fields that are not set as null or empty. An empty `q` is a text.
    given = {
        name: value
        for name, value in values.items()
        if value not in (None, []) and (value != "" or name == "q")
    }
    return account, validate(schema, given)


def escape_quotes(html: str) -> str:
    """Google writes the quotation marks and apostrophes of HTML's text as entities."""
    return _QUOTE_OR_MARKUP.sub(lambda match: _ENTITIES.get(match[0], match[0]), html)


def render_error(error: TolkaError) -> Response:
    usual = 400 if error.status == 413 else error.status
    default = usual, "invalid" if usual < 500 else "backendError", ""
    status, reason, opening = _REFUSALS.get(error.code, default)
    message = opening + error.message
    domain = "usageLimits" if error.status == 429 else "global"
    fault = {
        "code": status,
        "message": message,
        "errors": [{"message": message, "domain": domain, "reason": reason}],
        "status": _STATUS_NAMES.get(status, "INVALID_ARGUMENT"),
    }
    return json_reply({"error": fault}, status)


DIALECT = Dialect(
    google_routes,
    render_error,
    prefixes=("/language/translate/",),
    translate_paths=(_TRANSLATE, f"{_TRANSLATE}/", _DETECT),
    stateless_paths=(_TRANSLATE, f"{_TRANSLATE}/", _DETECT, _LANGUAGES),
)
