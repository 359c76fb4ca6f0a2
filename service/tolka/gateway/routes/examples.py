"""Adapts the OpenAPI document, so that "Try it out" on /docs succeeds as it is filled in."""

from collections.abc import Mapping, Sequence
from typing import Any

from tolka.results import Language


def example_pair(languages: Sequence[Language]) -> tuple[Language, Language]:
    """A served source and target: English and German, as far as they are served."""
    sources = [language for language in languages if language.targets]
    source = min(sources, key=lambda language: language.code != "en")
    targets = [language for language in languages if language.code in source.targets]
    return source, min(targets, key=lambda language: language.code != "de")


def adapt_examples(document: dict[str, Any], languages: Sequence[Language]) -> None:
    """Requests' examples are written for `en` to `de`. They get a pair that is served."""
    source, target = example_pair(languages)
    codes = {"en": source.code, "de": target.code, "DE": target.code.upper()}
    for operation in (each for path in document["paths"].values() for each in path.values()):
        for part in operation.keys() & {"parameters", "requestBody"}:
            operation[part] = _replace(operation[part], codes)
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            _leave_optional_fields_empty(form["schema"])


def _replace(node: Any, codes: Mapping[str, str]) -> Any:
    if isinstance(node, list):
        return [_replace(item, codes) for item in node]
    if isinstance(node, dict):
        return {name: _replace(value, codes) for name, value in node.items()}
    return codes.get(node, node) if isinstance(node, str) else node


def _leave_optional_fields_empty(schema: dict[str, Any]) -> None:
    """Swagger UI would fill them with "string", or with a number of its own choice."""
    for name, field in schema["properties"].items():
        if name not in schema["required"] and field.get("default") is None:
            field["examples"] = [""]
