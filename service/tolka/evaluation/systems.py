"""Has one model or server translate the texts."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tolka.interface import Interface

# A server limits a request, and a progress bar moves after each.
_TEXTS_PER_CALL = 200
_CHARACTERS_PER_CALL = 20_000


@dataclass(frozen=True)
class Output:
    name: str
    texts: Sequence[str]
    warned: int = 0  # how many of them have a warning
    seconds: float | None = None


def run_system(
    name: str,
    translator: Interface,
    sources: Sequence[str],
    source_lang: str,
    target_lang: str,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    beam_size: int | None = None,
    model: str | None = None,
) -> Output:
    """Through the whole pipeline, and past any cache."""
    options = {"source_lang": source_lang, "cache": False, "beam_size": beam_size, "model": model}
    translator.translate(sources[0], target_lang, **options)  # a first call loads and calibrates
    started, results = time.perf_counter(), []
    for group in _groups(sources):
        results += translator.translate(group, target_lang, **options)
        on_progress(len(results), len(sources))
    seconds = time.perf_counter() - started
    return Output(name, [r.text for r in results], sum(bool(r.warnings) for r in results), seconds)


def _groups(texts: Sequence[str]) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for text in texts:
        if group and (len(group) == _TEXTS_PER_CALL or size + len(text) > _CHARACTERS_PER_CALL):
            yield group
            group, size = [], 0
        group.append(text)
        size += len(text)
    yield group
