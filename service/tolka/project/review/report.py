"""The review report: the sentences of translated files, least sure first, as a page or as JSON."""

import json
from collections.abc import Sequence
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.project.review.files import ReviewedFile, least_sure_first
from tolka.project.review.page import render_page
from tolka.results import TranslatedSentence, json_fields


def check_report_name(path: PurePath) -> None:
    if path.suffix.lower() not in _RENDERERS:
        endings = " or ".join(_RENDERERS)
        raise TolkaError(f"The report's name must end in {endings}, unlike {path}.", "bad_output")


def render_report(files: Sequence[ReviewedFile], path: PurePath) -> bytes:
    """The name's extension gives the format."""
    check_report_name(path)
    # A name from the file system may hold bytes that are not UTF-8.
    return _RENDERERS[path.suffix.lower()](files).encode(errors="replace")


def _render_json(files: Sequence[ReviewedFile]) -> str:
    others = [
        (file, TranslatedSentence("", "", None, "unchanged", (warning,), warning.where))
        for file in files
        for warning in file.other_warnings
    ]
    rows = [
        {"file": file.name, "target_lang": file.target_lang, "where": sentence.where}
        | json_fields(sentence)
        for file, sentence in [*others, *least_sure_first(files)]
    ]
    return json.dumps(rows, ensure_ascii=False, indent=2) + "\n"


_RENDERERS = {".html": render_page, ".json": _render_json}
