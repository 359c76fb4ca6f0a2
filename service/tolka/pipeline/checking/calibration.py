"""Finds a model's `Scale` by having it translate the ordinary sentences of `calibration.toml`."""

import asyncio
import contextvars
import tomllib
from collections.abc import Sequence
from pathlib import Path

from tolka.languages.router import Leg
from tolka.pipeline.backend import Backend
from tolka.pipeline.checking.confidence import Scale, fit_scale
from tolka_model.engine.messages import Request, TokenScores

_SENTENCES: dict[str, list[str]] = tomllib.loads(
    Path(__file__).with_suffix(".toml").read_text("utf-8")
)
_FEWEST = 8  # sentences that the model can read; with fewer it gets the default scale


def ordinary_sentences(language: str) -> Sequence[str]:
    """Empty for most languages."""
    return _SENTENCES.get(language) or _SENTENCES.get(language.partition("-")[0], ())


class Calibration:
    """Measures each model and pair at its first use. Every gateway comes to the same result."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._scales: dict[tuple[str, str, str], asyncio.Task[Scale]] = {}

    async def scale(self, leg: Leg) -> Scale:
        key = leg.checkpoint.name, leg.source_lang, leg.target_lang
        task = self._scales.get(key)
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            # An empty context: Ray Serve cancels the calls made in that of a cancelled request.
            task = asyncio.create_task(self._measure(leg), context=contextvars.Context())
            self._scales[key] = task
        return task.result() if task.done() else await asyncio.shield(task)

    async def _measure(self, leg: Leg) -> Scale:
        sentences = ordinary_sentences(leg.source_lang)
        results = await asyncio.gather(*(self._translate(each, leg) for each in sentences))
        translations = [each for each in results if each]
        return fit_scale(translations) if len(translations) >= _FEWEST else Scale()

    async def _translate(self, sentence: str, leg: Leg) -> tuple[str, str, TokenScores] | None:
        checkpoint, prompt, tokenizer = leg.checkpoint, leg.prompt, leg.checkpoint.tokenizer
        tokens = (piece.token for piece in tokenizer.encode(sentence))
        source = (*prompt.prefix, *tokens, *prompt.suffix)
        limit = 3 * len(source)
        if tokenizer.unknown_token in source or limit > checkpoint.spec.max_positions:
            return None
        request = Request(checkpoint.name, source, limit, forced=prompt.forced)
        best = (await self._backend.generate(request, cache=None)).hypotheses[0]
        if not (translation := tokenizer.decode(best.tokens)):
            return None
        return sentence, translation, best.token_scores[len(prompt.forced) :]
