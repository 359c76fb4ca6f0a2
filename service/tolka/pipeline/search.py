"""Asks the model for a segment until the answer is whole, with no hole and no loop.

These repairs keep the sound beginning of an answer and have the model go on from there, so that
beginning can be streamed before anyone knows whether a repair will follow.
"""

from collections.abc import Callable
from dataclasses import replace

from tolka.pipeline.backend import OnTokens
from tolka.pipeline.segment import Output, Segment
from tolka.text.loops import settled_length
from tolka.text.spelling import fill_holes
from tolka.text.words import HOLE, WORD
from tolka_model.engine.messages import Request, Tokens

OnText = Callable[[str], None]  # is given all the text that is certain so far

_MOST_REPAIRS = 3
_NO_REPEAT = 4  # tokens
_LONGEST_WORD = 8  # tokens


async def search(segment: Segment, request: Request, on_text: OnText | None = None) -> list[Output]:
    """The hypotheses, best first. Where repairs fail, holes and loops remain."""

    async def generate(request: Request, on_tokens: OnTokens | None = None) -> list[Output]:
        outputs = await segment.generate(request, on_tokens)
        return [replace(o, text=fill_holes(o.text, segment.leg.target_lang)) for o in outputs]

    def settled(output: Output) -> int:
        return settled_length(output.text, segment.source.text)

    longer = min(2 * request.max_tokens, segment.leg.checkpoint.spec.max_positions)
    outputs = await generate(request, on_text and stream_words(segment, on_text))
    for _ in range(_MOST_REPAIRS):
        best = outputs[0]
        if HOLE in best.text:
            forced = await _with_another_word(segment, request, best)
            if len(forced) <= len(request.forced):
                break
            request = replace(request, forced=forced)
        elif _ran_away(best) and not request.no_repeat_ngram:
            forced = _tokens_up_to(segment, request, best, settled(best))
            request = replace(request, forced=forced, no_repeat_ngram=_NO_REPEAT)
        elif best.hypothesis.truncated and request.max_tokens < longer and not _ran_away(best):
            # Some languages need more tokens than the usual limit allows for.
            forced = best.hypothesis.tokens
            request = replace(request, forced=forced, max_tokens=longer)
        else:
            break
        if len(request.forced) >= request.max_tokens:
            break
        repaired = await generate(request)
        if settled(repaired[0]) < settled(best):  # it spoilt a word that may have been sent
            break
        outputs = repaired
    return outputs


def stream_words(segment: Segment, on_text: OnText) -> OnTokens:
    tokens: list[int] = []

    def on_tokens(more: Tokens) -> None:
        tokens.extend(more)
        text = segment.decode(tuple(tokens))
        on_text(text[: settled_length(text, segment.source.text)])

    return on_tokens


def _ran_away(output: Output) -> bool:
    """Whether it reached the limit by repeating itself."""
    if not output.hypothesis.truncated:
        return False
    tokens = output.hypothesis.tokens
    runs = {tokens[at : at + _NO_REPEAT] for at in range(len(tokens))}
    return len(runs) < 0.8 * len(tokens)


async def _with_another_word(segment: Segment, request: Request, output: Output) -> Tokens:
    """The output's tokens up to its first holed word, and then the model's second choice.

    The word's own tokens are banned too, or the model would write the rest of it without the
    letter. They are needed elsewhere in the sentence, so the ban lasts for this one word.
    """
    word = next(word for word in WORD.finditer(output.text) if HOLE in word[0])
    before = len(output.text[: word.start()].rstrip())
    forced = _tokens_up_to(segment, request, output, before)
    pieces = segment.decode_pieces(output.hypothesis.tokens)[1]
    banned = {piece.token for piece in pieces[len(forced) :] if piece.end <= word.end()}
    limit = min(len(forced) + _LONGEST_WORD, request.max_tokens)
    if limit <= len(forced):
        return ()
    other, *_ = await segment.generate(
        replace(
            request,
            forced=forced,
            banned=tuple(sorted(banned)),
            max_tokens=limit,
            beams=1,
            hypotheses=1,
            attention=False,
        )
    )
    chosen = WORD.search(other.text, before)
    if chosen is None or HOLE in chosen[0]:
        return ()
    return _tokens_up_to(segment, request, other, chosen.end())


def _tokens_up_to(segment: Segment, request: Request, output: Output, length: int) -> Tokens:
    """The fewest tokens that spell the first `length` characters; never fewer than were forced."""
    tokens = output.hypothesis.tokens
    pieces = segment.decode_pieces(tokens)[1]
    needed = [at + 1 for at, piece in enumerate(pieces) if piece.start < min(piece.end, length)]
    return tokens[: max([len(request.forced), *needed])]
