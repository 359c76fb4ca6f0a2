"""OpenAI's chat protocol, under /v1. The last user message is translated, and never obeyed."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.access.keys import header_key
from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.direct import DirectRoute
from tolka.gateway.http.events import Emit, EventStream, encode_event
from tolka.gateway.http.parsing import json_object
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.gateway.routes.examples import example_pair
from tolka.gateway.routes.openapi import Responses, error_responses
from tolka.gateway.routes.schemas import validate
from tolka.languages.names import code_of_name
from tolka.languages.router import Router, is_auto
from tolka.pipeline.options import MAX_CONTEXT, Format, Options
from tolka.results import Language, Reply, json_fields
from tolka.store.stores import Stores
from tolka_model.checkpoints.tags import standard_tag

_CHAT_PATH = "/v1/chat/completions"
_MOST_LISTED_PAIRS = 200  # tools show the models in a menu, and a catalogue has many thousands
# Only its capitals tell a region from a language: `fr-CA-es` is not `fr-ca-ES`.
_TAG = r"[a-z]{2,3}(?:-[A-Za-z]{4})?(?:-[A-Z]{2}|-[0-9]{3})?"
_PAIR = re.compile(f"(auto|{_TAG})-({_TAG})")
_CODES = {
    "missing_key": "invalid_api_key",
    "invalid_key": "invalid_api_key",
    "too_many_characters": "context_length_exceeded",
    "rate_limited": "rate_limit_exceeded",
    "quota_exceeded": "insufficient_quota",
}
_TYPES = {"rate_limited": "rate_limit_error", "quota_exceeded": "insufficient_quota"}


class Term(BaseModel):
    source: str
    target: str


class TranslationOptions(BaseModel):
    source_lang: str | None = Field(default=None, max_length=64, description="Or `auto`.")
    target_lang: str | None = Field(
        default=None, max_length=64, description="An English name, such as `German`, or a code."
    )
    terms: list[Term] | None = Field(default=None, fail_fast=True, description="A glossary.")
    domains: str | None = Field(
        default=None, max_length=MAX_CONTEXT, description="Context, which helps a chat model."
    )
    format: Format = "text"


class Part(BaseModel):
    type: str
    text: str | None = None


class Parts(BaseModel):
    content: list[Part] = Field(fail_fast=True)


class Message(BaseModel):
    role: str
    content: Any = Field(default=None, description="A string, or an array of text parts.")


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: Literal["text"]


class ChatFields(BaseModel):
    """Other fields, such as `temperature`, `max_tokens` and `tools`, are ignored."""

    model: str = Field(
        default="",
        max_length=1000,
        description="A pair such as `en-de` or `auto-de`. With `translation_options`, any name.",
    )
    messages: list[Message] = Field(
        fail_fast=True, examples=[[{"role": "user", "content": "The house is small."}]]
    )
    translation_options: TranslationOptions | None = Field(
        default=None, examples=[{"source_lang": "en", "target_lang": "de"}]
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    # Any other value of these asks for a reply that a translation cannot be.
    n: Literal[1] | None = None
    tool_choice: Literal["none", "auto"] | None = None
    response_format: ResponseFormat | None = None


class ChatChoice(BaseModel):
    index: int
    message: Message
    finish_reason: Literal["stop"]


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: dict[str, int]


class OpenAIModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "tolka"


class OpenAIModels(BaseModel):
    object: Literal["list"] = "list"
    data: list[OpenAIModel]


class OpenAIError(BaseModel):
    error: dict[Literal["message", "type", "param", "code"], str | None]


class ChatStream(EventStream):
    def result_event(self, result: Any) -> bytes:
        return b"data: [DONE]\n\n"

    def error_event(self, error: TolkaError) -> bytes:
        return encode_event(None, _error_body(error))


def openai_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    errors = error_responses(400, 401, 429, 502, 503, 504, model=OpenAIError)
    routes = APIRouter(tags=["OpenAI"], responses=errors, route_class=DirectRoute)
    streamed: Responses = {200: {"content": {"text/event-stream": {}}}}

    @routes.post(_CHAT_PATH, responses=streamed, **route_docs(ChatCompletion, body=ChatFields))
    async def chat_completions(request: Request) -> Response:
        """Translate the last user message. `model` or `translation_options` has the languages."""
        account = handler.authenticate(request, header_key(request))
        fields = validate(ChatFields, json_object(request))
        options, texts = _options(fields, handler.router), [_text(fields.messages)]
        head = {
            "id": f"chatcmpl-{context_of(request).id}",
            "object": "chat.completion.chunk" if fields.stream else "chat.completion",
            "created": int(time.time()),
            "model": fields.model,
        }
        if not fields.stream:
            reply = await handler.translate(account, texts, options)
            (translation,) = reply.translations
            message = {"role": "assistant", "content": translation.text, "refusal": None}
            body = head | _choice("stop", message=message) | _warnings(reply) | _usage(reply)
            return json_reply(body, headers=warnings_header(translation.warnings))

        async def chunks(emit: Emit) -> None:
            with_usage = fields.stream_options and fields.stream_options.include_usage
            chunk = head | ({"usage": None} if with_usage else {})
            started = False

            def on_delta(_: int, text: str) -> None:
                nonlocal started
                role = {} if started else {"role": "assistant"}
                started = True
                emit(None, chunk | _choice(None, delta=role | {"content": text}))

            reply = await handler.translate(account, texts, options, on_delta)
            if not started:
                on_delta(0, reply.translations[0].text)
            emit(None, chunk | _choice("stop", delta={}) | _warnings(reply))
            if with_usage:
                emit(None, head | {"choices": []} | _usage(reply))

        return ChatStream(chunks)

    @cache
    def listed() -> dict[str, Any]:
        names = _model_names(handler.router.languages())
        return OpenAIModels(data=[OpenAIModel(id=name) for name in names]).model_dump()

    @routes.get("/v1/models", **route_docs(OpenAIModels))
    async def list_openai_models(request: Request) -> Response:
        """`auto-` with each target language, and each pair if there are few."""
        handler.authenticate(request, header_key(request))
        return json_reply(listed())

    async def get_openai_model(request: Request, model: str = Path(examples=["en-de"])) -> Response:
        """Any pair that is served, whether it is listed or not."""
        handler.authenticate(request, header_key(request))
        if not (pair := _pair(model)):
            raise TolkaError("No such model. /v1/models lists some.", "model_not_found", 404)
        try:
            handler.router.check(*pair)
        except TolkaError as error:
            raise TolkaError(error.message, "model_not_found", 404) from None
        return json_reply(OpenAIModel(id=model).model_dump())

    routes.add_api_route(
        "/v1/models/{model}",
        get_openai_model,
        route_class_override=APIRoute,
        responses={404: {"model": OpenAIError, "description": "This pair is not served."}},
        **route_docs(OpenAIModel),
    )
    return routes


def _model_names(languages: Sequence[Language]) -> list[str]:
    pairs = [(source.code, target) for source in languages for target in source.targets]
    detected = sorted({("auto", target) for _, target in pairs})
    return list(map("-".join, detected + (pairs if len(pairs) <= _MOST_LISTED_PAIRS else [])))


def _pair(model: str) -> tuple[str, str] | None:
    match = _PAIR.fullmatch(model.lower() if model.count("-") == 1 else model)
    if match and (is_auto(match[1]) or standard_tag(match[1])) and standard_tag(match[2]):
        return match[1], match[2]
    return None


def _options(fields: ChatFields, router: Router) -> Options:
    given = fields.translation_options or TranslationOptions()
    pair = ("auto", given.target_lang) if given.target_lang else _pair(fields.model)
    if pair is None:
        source, target = example_pair(router.languages())
        message = (
            f"Give the languages: set `model` to a pair such as `{source.code}-{target.code}` or "
            f"`auto-{target.code}`, with any region in capitals, or send `translation_options` "
            f"with a `target_lang` such as `{target.name}`. A prompt is not read for them."
        )
        raise TolkaError(message, "missing_languages")
    return Options(
        _code(pair[1], router),
        _code(given.source_lang or pair[0], router),
        given.format,
        glossary={term.source: term.target for term in given.terms or ()},
        context=given.domains or "",
        model=fields.model if fields.model in router.names else None,
    )


def _code(language: str, router: Router) -> str:
    if is_auto(language) or standard_tag(language):
        return language
    if code := code_of_name(language, router.languages()):
        return code
    message = f"{language!r} is no language's code or English name. /languages lists both."
    raise TolkaError(message, "unsupported_language")


def _text(messages: Sequence[Message]) -> str:
    last = next((message for message in reversed(messages) if message.role == "user"), None)
    if last is None:
        raise TolkaError("`messages` has no user message to translate.", "invalid_request")
    if isinstance(last.content, str):
        return last.content
    parts = validate(Parts, {"content": last.content}).content
    texts = [part.text for part in parts if part.type == "text" and part.text is not None]
    if len(texts) < len(parts):
        message = "Only text is translated here: no image, audio or file."
        raise TolkaError(message, "invalid_request")
    return "\n".join(texts)


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def _warnings(reply: Reply) -> dict[str, Any]:
    """Tolka's own field. A stream has sent its headers before the warnings are known."""
    warnings = reply.translations[0].warnings
    return {"warnings": list(map(json_fields, warnings))} if warnings else {}


def _usage(reply: Reply) -> dict[str, Any]:
    read, written = reply.usage.source_tokens, reply.usage.target_tokens
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"usage": usage}


def _error_body(error: TolkaError) -> dict[str, Any]:
    kind = _TYPES.get(error.code, "invalid_request_error" if error.status < 500 else "server_error")
    code = _CODES.get(error.code, error.code)
    return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}


def render_error(error: TolkaError) -> Response:
    response = json_reply(_error_body(error), 400 if error.status == 413 else error.status)
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if error.code == "quota_exceeded":
        response.headers["X-Should-Retry"] = "false"  # OpenAI's clients retry any other 429
    return response


DIALECT = Dialect(
    openai_routes,
    render_error,
    prefixes=("/v1/",),
    translate_paths=(_CHAT_PATH,),
    stateless_paths=(_CHAT_PATH,),
)
