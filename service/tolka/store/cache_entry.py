"""The stored form of a translated segment: a line of JSON, then the attention's raw bytes."""

import hashlib
import json
import math

import numpy as np
import orjson

from tolka.pipeline.backend import Answer, Call, Completion
from tolka_model.engine.messages import Hypothesis, Result

_VERSION = 2  # part of the key, so that two releases can share one Redis


def entry_key(scope: str, precision: str, request: Call) -> str:
    """Hashes the whole request, so that a new field is covered without a change here."""
    digest = hashlib.blake2b(orjson.dumps([scope, precision, request]), digest_size=20)
    return f"tolka:cache:{_VERSION}:{digest.hexdigest()}"


def pack(result: Answer) -> bytes:
    if isinstance(result, Completion):
        return orjson.dumps(result)
    attention = result.attention
    header = {
        "hypotheses": [(h.tokens, h.score, h.truncated, h.token_scores) for h in result.hypotheses],
        "attention": None if attention is None else attention.shape,
    }
    weights = b"" if attention is None else attention.astype("<f2").tobytes()
    if all(math.isfinite(hypothesis.score) for hypothesis in result.hypotheses):
        return orjson.dumps(header) + b"\n" + weights
    # Ten times slower, but orjson would write minus infinity as null.
    return json.dumps(header).encode() + b"\n" + weights


def unpack(entry: bytes) -> Answer | None:
    """None if the entry is damaged."""
    line, _, weights = entry.partition(b"\n")
    try:
        header = json.loads(line)
        if "ending" in header:
            scored = tuple((str(token), float(score)) for token, score in header["tokens"])
            read, written = header["usage"]
            return Completion(str(header["text"]), header["ending"], scored, (read, written))
        hypotheses = tuple(
            Hypothesis(tuple(map(int, tokens)), float(score), bool(truncated), tuple(token_scores))
            for tokens, score, truncated, token_scores in header["hypotheses"]
        )
        shape = header["attention"]
        attention = None if shape is None else np.frombuffer(weights, "<f2").reshape(shape)
    except (ValueError, TypeError, KeyError):
        return None
    return Result(hypotheses, attention) if hypotheses else None
