"""LibreTranslate's /translate and /detect. routes/native.py passes on requests that have `q`."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request, Response

from tolka.gateway.dialects.libretranslate.protocol import (
    LibreDetectFields,
    LibreTranslateFields,
    read,
)
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.languages.pairs import READ_AS
from tolka.languages.router import is_auto
from tolka.pipeline.compute import compute
from tolka.pipeline.options import Options
from tolka.results import Detection, Language, Translation

# Discourse looks for exactly these codes in /languages.
_ALIASES = {"iw": "he", "no": "nb", "pt": "pt-BR"}
_CHARACTERS_PER_DETECTION = 200  # what one costs however short its text is


def with_aliases(languages: Sequence[Language]) -> list[Any]:
    """The rows of GET /languages."""
    by_code = {language.code: language for language in languages}
    aliases = [
        vars(by_code[code]) | {"code": alias, "alias_of": code}
        for alias, code in _ALIASES.items()
        if code in by_code and alias not in by_code
    ]
    return [*languages, *aliases]


class LibreTranslate:
    def __init__(self, handler: TranslationHandler) -> None:
        self._handler = handler

    async def translate(self, request: Request, values: Mapping[str, Any]) -> Response:
        account, fields = read(self._handler, request, values, LibreTranslateFields)
        texts = _texts(fields)
        most = self._handler.settings.max_beams - 1 if fields.format == "text" else 0
        options = Options(
            fields.target,
            fields.source,
            fields.format,
            alternatives=min(max(fields.alternatives, 0), most),
        )
        translations = (await self._handler.translate(account, texts, options)).translations

        reply: dict[str, list[Any]] = {"translatedText": [t.text for t in translations]}
        if is_auto(fields.source):
            detections = map(self._detected, texts, translations)
            size = sum(len(text) + _CHARACTERS_PER_DETECTION for text in texts)
            reply["detectedLanguage"] = await compute(size, list, detections)
        if fields.alternatives > 0:
            reply["alternatives"] = [t.alternatives or () for t in translations]
        if isinstance(fields.q, str):
            reply = {name: items[0] for name, items in reply.items()}
        warnings = (warning for t in translations for warning in t.warnings)
        return json_reply(reply, headers=warnings_header(warnings))

    async def detect(self, request: Request, values: Mapping[str, Any]) -> Response:
        account, fields = read(self._handler, request, values, LibreDetectFields)
        ranking = await self._handler.detect(account, "\n".join(_texts(fields)))
        return json_reply([Detection(self._listed(d.language), d.confidence) for d in ranking])

    def _detected(self, text: str, translation: Translation) -> Detection:
        confidences = {d.language: d.confidence for d in self._handler.router.detect(text)}
        language = translation.source_lang
        return Detection(self._listed(language), confidences.get(language, 0.0))

    def _listed(self, code: str) -> str:
        """The code under which /languages lists a language, since clients look it up there."""
        if code in READ_AS and all(x.code != code for x in self._handler.router.languages()):
            return READ_AS[code]
        return code


def _texts(fields: LibreDetectFields) -> list[str]:
    return [fields.q] if isinstance(fields.q, str) else fields.q
