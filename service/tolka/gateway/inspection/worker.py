"""Runs in the inspector's worker. The gateway imports this too, so torch is imported late."""

import gzip
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import orjson

from tolka.errors import TolkaError
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.families import find_family
from tolka_model.checkpoints.files import Files
from tolka_model.checkpoints.prompts import Pair
from tolka_model.engine.messages import Request
from tolka_model.errors import ModelError

if TYPE_CHECKING:
    from tolka_model.checkpoints.checkpoint import Tokenizer
    from tolka_model.transformer.model import Transformer

_loaded: dict[tuple[str, str], tuple["Transformer", "Tokenizer"]] = {}  # one, by name and revision


@dataclass(frozen=True)
class PackedInspection:
    gzipped_json: bytes  # made here, since it would hold up the gateway's other requests
    source_tokens: int
    target_tokens: int


def for_worker(checkpoint: Checkpoint, pair: Pair) -> Checkpoint:
    """Without the tokeniser, which takes long to pickle. The worker reads its own."""
    return replace(checkpoint, tokenizer=cast(Any, None), prompts={pair: checkpoint.prompts[pair]})


def inspect(
    checkpoint: Checkpoint, pair: Pair, request: Request, with_vectors: bool
) -> PackedInspection:
    from tolka_model.inspection.sentence import inspect_sentence

    model, tokenizer = _load(checkpoint)
    checkpoint = replace(checkpoint, tokenizer=tokenizer)
    found = inspect_sentence(model, checkpoint, pair, request, with_vectors)
    packed = gzip.compress(orjson.dumps(found, option=orjson.OPT_SERIALIZE_NUMPY), compresslevel=4)
    return PackedInspection(packed, len(found.source_ids), len(found.target_ids))


def _load(checkpoint: Checkpoint) -> tuple["Transformer", "Tokenizer"]:
    from tolka_model.checkpoints.weights import load_weights
    from tolka_model.engine.loading import build_model

    key = checkpoint.name, checkpoint.revision
    if key not in _loaded:
        _loaded.clear()
        try:
            family = find_family(Files(checkpoint.name, checkpoint.folder))
            family.prompts()  # reserves its language tokens
            model = build_model(checkpoint.spec, load_weights(checkpoint)).float()
        except ModelError as error:
            message = str(error).replace(str(checkpoint.folder), checkpoint.name)
            raise TolkaError(message, "model_unavailable", 503) from None
        _loaded[key] = model, family.tokenizer
    return _loaded[key]
