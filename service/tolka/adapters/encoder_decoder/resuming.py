"""Repairs that keep the sound beginning of an answer, and have the model go on from there."""

from dataclasses import replace

from tolka.adapters.encoder_decoder.segment import Output, Segment
from tolka.adapters.encoder_decoder.spelling import fill_holes
from tolka.text.loops import settled_length
from tolka.text.words import HOLE, WORD
from tolka_model.engine.messages import Request, Tokens

_MOST_RESUMES = 3
_NO_REPEAT = 4  # tokens
_LONGEST_WORD = 8  # tokens


async def decode(segment: Segment) -> list[Output]:
    """The hypotheses, best first. Where resuming fails, holes and loops remain."""

    def can_write(letter: str) -> bool:
        pieces = segment.tokenizer.encode_target(letter)
        return all(piece.token != segment.tokenizer.unknown_token for piece in pieces)

    async def run(request: Request) -> list[Output]:
        outputs = await segment.run(request)
        if not any(HOLE in each.text for each in outputs):
            return outputs
        stems = segment.model.habits.stems(segment.model.target_lang)
        return [replace(o, text=fill_holes(o.text, stems, can_write)) for o in outputs]

    request = segment.request
    outputs = await run(request)
    for _ in range(_MOST_RESUMES):
        if not outputs[0].hypothesis.truncated and HOLE not in outputs[0].text:
            break
        following = (  # each gives the next request, or None if it sees no fault
            _with_more_tokens(segment, request, outputs[0])
            or await _with_another_word(segment, request, outputs[0])
            or _without_repeats(segment, request, outputs[0])
        )
        if not following or following is request or len(following.forced) >= following.max_tokens:
            break
        request, repaired = following, await run(following)
        if _settled(segment, repaired[0]) < _settled(segment, outputs[0]):
            break  # its fault comes earlier than the one before
        outputs = [_with_scores_from(outputs[0], each) for each in repaired]
    return outputs


def _with_more_tokens(segment: Segment, request: Request, output: Output) -> Request | None:
    """Some languages need more tokens than the usual limit allows for."""
    longer = min(2 * segment.request.max_tokens, segment.model.checkpoint.spec.max_positions)
    is_sound = HOLE not in output.text and not _ran_away(output)
    if not (output.hypothesis.truncated and is_sound and request.max_tokens < longer):
        return None
    return replace(request, forced=output.hypothesis.tokens, max_tokens=longer)


def _without_repeats(segment: Segment, request: Request, output: Output) -> Request | None:
    if request.no_repeat_ngram or not _ran_away(output):
        return None
    forced = _tokens_up_to(segment, request, output, _settled(segment, output))
    return replace(request, forced=forced, no_repeat_ngram=_NO_REPEAT)


async def _with_another_word(segment: Segment, request: Request, output: Output) -> Request | None:
    """For a word with a letter that the model cannot write. The same request, if that fails."""
    if HOLE not in output.text:
        return None
    forced = await _up_to_second_choice(segment, request, output)
    return replace(request, forced=forced) if len(forced) > len(request.forced) else request


def _with_scores_from(earlier: Output, output: Output) -> Output:
    """The tokens that were forced on `output` were chosen, and scored, in the earlier one."""
    old, new = earlier.hypothesis, output.hypothesis
    scores = list(new.token_scores)
    for at, (token, chosen, score) in enumerate(
        zip(new.tokens, old.tokens, old.token_scores, strict=False)
    ):
        if token == chosen and at < len(scores) and scores[at] is None:
            scores[at] = score
    return replace(output, hypothesis=replace(new, token_scores=tuple(scores)))


def _settled(segment: Segment, output: Output) -> int:
    return settled_length(output.text, segment.source.text)


def _ran_away(output: Output) -> bool:
    """Whether it reached the limit by repeating itself."""
    if not output.hypothesis.truncated:
        return False
    tokens = output.hypothesis.tokens
    runs = {tokens[at : at + _NO_REPEAT] for at in range(len(tokens))}
    return len(runs) < 0.8 * len(tokens)


async def _up_to_second_choice(segment: Segment, request: Request, output: Output) -> Tokens:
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
    other, *_ = await segment.run(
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
