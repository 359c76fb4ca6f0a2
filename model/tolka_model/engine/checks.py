"""What the engine checks before a request may share a batch. The kernels trust every index."""

from tolka_model.engine.messages import Request
from tolka_model.transformer.spec import Spec

MAX_BEAMS = 8
MAX_LENGTH_PENALTY = 5


def find_fault(request: Request, spec: Spec) -> str | None:
    if not 1 <= len(request.source) <= spec.max_positions:
        return f"The source has {len(request.source)} tokens; the limit is {spec.max_positions}."
    if not 1 <= request.max_tokens <= spec.max_positions:
        return f"max_tokens must be from 1 to {spec.max_positions}."
    if not 1 <= request.hypotheses <= request.beams <= MAX_BEAMS:
        return f"There must be 1 to {MAX_BEAMS} beams, and no more hypotheses than beams."
    if not abs(request.length_penalty) <= MAX_LENGTH_PENALTY:
        return f"length_penalty must be from -{MAX_LENGTH_PENALTY} to {MAX_LENGTH_PENALTY}."
    if request.no_repeat_ngram < 0:
        return "no_repeat_ngram must not be negative."
    target = request.forced + request.banned
    for tokens, size in ((request.source, spec.vocab_size), (target, spec.output_size)):
        if tokens and not 0 <= min(tokens) <= max(tokens) < size:
            return f"A token is outside the vocabulary of {size}."
    return None
