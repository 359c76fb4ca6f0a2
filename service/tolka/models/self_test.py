"""Has a model translate ordinary sentences before it serves a pair, and judges what it wrote.

The same run gives the model's `Scale`. The verdict is kept beside the packed weights.
"""

import asyncio
import hashlib
import json
import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from tolka.errors import TolkaError
from tolka.models.references import Grade, grade, ordinary_sentences
from tolka.pipeline.backend import EngineBackend
from tolka.pipeline.checking.confidence import Scale, fit_scale
from tolka_model.checkpoints.cache import model_folder
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.engine.messages import Request, TokenScores

__all__ = ["Verdict", "calibrate", "ordinary_sentences", "self_test"]

log = logging.getLogger(__name__)

VERSION = 3  # of a kept verdict's format, and of the rules that led to it
_FEWEST = 8  # sentences; with fewer that it can read, a model gets the default scale
_GOOD_SCORE = 55.0  # with this, float32 is not tried, since it costs a load and much memory
_CLEAR_GAP = 10.0  # in score; rounding alone changes a few words, and so a few points


@dataclass(frozen=True)
class Verdict:
    scale: Scale
    full_precision: bool = False  # the model must run in float32
    failure: str | None = None  # a sentence that says what is wrong with its translations


class _Translation(NamedTuple):
    source: str
    text: str
    scores: TokenScores
    is_ordinary: bool  # the model could read all of the source, and had room for its answer


async def calibrate(checkpoint: Checkpoint, pair: Pair, backend: EngineBackend) -> Verdict:
    """Only the scale: nothing is judged, and nothing is kept."""
    return Verdict(_scale(await _translate_all(checkpoint, pair, backend)))


async def self_test(checkpoint: Checkpoint, pair: Pair, backend: EngineBackend) -> Verdict:
    """The kept verdict, or a new one. An error of the backend is raised."""
    verdict = await _find_verdict(checkpoint, pair, backend)
    if verdict.full_precision:
        log.warning(
            "%s runs in float32 from %s to %s, which is slower, since it translated clearly "
            "worse in %s.",
            checkpoint.name,
            *pair,
            backend.precision,
        )
    return verdict


async def _find_verdict(checkpoint: Checkpoint, pair: Pair, backend: EngineBackend) -> Verdict:
    precision = backend.precision
    path = _verdict_path(checkpoint, pair, precision)
    with suppress(OSError, ValueError):
        return TypeAdapter(Verdict).validate_json(path.read_bytes())

    scale, result = await _run(checkpoint, pair, backend)
    verdict = Verdict(scale, failure=result.failure)
    is_doubtful = result.failure or (result.score is not None and result.score < _GOOD_SCORE)
    if is_doubtful and precision != "float32":
        try:
            full_scale, full = await _run(checkpoint, pair, backend, full_precision=True)
        except TolkaError as error:
            if error.code != "model_unavailable":
                raise
            log.info("%s was not compared with its float32 form. %s", checkpoint.name, error)
            return verdict  # not kept, since there may be room another time
        if _is_clearly_better(full, result):
            verdict = Verdict(full_scale, full_precision=True)
    _keep(verdict, path)
    return verdict


async def _run(
    checkpoint: Checkpoint, pair: Pair, backend: EngineBackend, full_precision: bool = False
) -> tuple[Scale, Grade]:
    translations = await _translate_all(checkpoint, pair, backend, full_precision)
    texts = [each.text for each in translations]
    return _scale(translations), await asyncio.to_thread(grade, texts, pair)


def _is_clearly_better(one: Grade, other: Grade) -> bool:
    gap = (one.score or 0) - (other.score or 0)
    return not one.failure and (bool(other.failure) or gap >= _CLEAR_GAP)


async def _translate_all(
    checkpoint: Checkpoint, pair: Pair, backend: EngineBackend, full_precision: bool = False
) -> list[_Translation]:
    prompt, tokenizer = checkpoint.prompts[pair], checkpoint.tokenizer
    positions = checkpoint.spec.max_positions

    async def translate(sentence: str) -> _Translation:
        source = (*prompt.prefix, *tokenizer.tokens(sentence), *prompt.suffix)
        if len(source) > positions:
            return _Translation(sentence, "", (), False)
        limit = 3 * len(source)
        request = Request(
            checkpoint.name,
            source,
            min(limit, positions),
            forced=prompt.forced,
            revision=checkpoint.revision,
            full_precision=full_precision,
        )
        best = (await backend.generate(request, cache=None)).hypotheses[0]
        text, scores = tokenizer.decode(best.tokens), best.token_scores[len(prompt.forced) :]
        is_ordinary = tokenizer.unknown_token not in source and limit <= positions
        return _Translation(sentence, text, scores, is_ordinary)

    tasks = [asyncio.ensure_future(translate(each)) for each in ordinary_sentences(pair[0])]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:  # after one has failed
            task.cancel()


def _scale(translations: Sequence[_Translation]) -> Scale:
    usable = [each[:3] for each in translations if each.is_ordinary and each.text and each.scores]
    return fit_scale(usable) if len(usable) >= _FEWEST else Scale()


def _verdict_path(checkpoint: Checkpoint, pair: Pair, precision: str) -> Path:
    """Named for all that a verdict depends on, so that a change in any of it asks for a new one."""
    sentences = [ordinary_sentences(language) for language in pair]
    key = json.dumps([pair, asdict(checkpoint.prompts[pair]), precision, sentences])
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    return model_folder(checkpoint.revision) / f"self-test-v{VERSION}-{digest}.json"


def _keep(verdict: Verdict, path: Path) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(asdict(verdict)), "utf-8")
        draft.replace(path)
    except OSError as error:
        log.info("The self-test's verdict cannot be kept in %s: %s", path.parent, error.strerror)
        with suppress(OSError):
            draft.unlink()
