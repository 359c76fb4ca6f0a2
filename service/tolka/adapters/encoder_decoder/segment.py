"""One segment and one model: text to tokens, and tokens to text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tolka.adapters.encoder_decoder.links import link_words
from tolka.adapters.encoder_decoder.model import Model
from tolka.pipeline.backend import OnTokens
from tolka.pipeline.session import Session
from tolka.text.draft import Draft
from tolka.text.words import HOLE
from tolka_model.checkpoints.checkpoint import Checkpoint, Piece, Prompt
from tolka_model.engine.messages import Hypothesis, Request, Result, Tokens


@dataclass(slots=True)
class Output:
    text: str
    hypothesis: Hypothesis
    result: Result  # of which it is a part


def room_for_text(checkpoint: Checkpoint, prompt: Prompt) -> int:
    """How many tokens a text may have beside the prompt."""
    return checkpoint.spec.max_positions - len(prompt.prefix) - len(prompt.suffix)


def first_request(
    model: Model,
    prompt: Prompt,
    tokens: Sequence[int],
    beams: int,
    length_penalty: float = 1.0,
    attention: bool = False,
) -> Request:
    """How the model is asked for a text of these tokens, before any repair."""
    checkpoint = model.checkpoint
    return Request(
        model=checkpoint.name,
        revision=checkpoint.revision,
        full_precision=model.full_precision,
        source=(*prompt.prefix, *tokens, *prompt.suffix),
        max_tokens=min(len(prompt.forced) + 2 * len(tokens) + 16, checkpoint.spec.max_positions),
        beams=beams,
        length_penalty=length_penalty,
        forced=prompt.forced,
        attention=attention,
    )


class Segment:
    """A `marker` goes before the source, and the output is made to begin with it."""

    def __init__(self, source: Draft, model: Model, session: Session, marker: str = "") -> None:
        checkpoint, prompt = model.checkpoint, model.prompt
        self.source = source
        self.model = model
        self.marker = marker
        self.tokenizer = tokenizer = checkpoint.tokenizer
        self._pieces = tokenizer.encode(source.text) if source.links else []  # slower than tokens
        self.tokens = [piece.token for piece in self._pieces] or tokenizer.tokens(source.text)
        self._session = session
        if marker:
            forced = (*prompt.forced, *(piece.token for piece in tokenizer.encode_target(marker)))
            prompt = Prompt((*prompt.prefix, *tokenizer.tokens(marker)), prompt.suffix, forced)
        self.prompt = prompt
        self.room = room_for_text(checkpoint, prompt)
        penalty, attention = session.options.length_penalty, bool(source.links)
        self.request = first_request(model, prompt, self.tokens, session.beams, penalty, attention)

    async def run(self, request: Request, on_tokens: OnTokens | None = None) -> list[Output]:
        result = await self._session.call_model(request, on_tokens)
        return [Output(self.text_of(each.tokens), each, result) for each in result.hypotheses]

    def text_of(self, tokens: Tokens) -> str:
        """One line, with a `HOLE` for each unknown token."""
        has_holes = self.tokenizer.unknown_token in tokens
        text = self.decode_pieces(tokens)[0] if has_holes else self.tokenizer.decode(tokens)
        return text.replace("\n", " ").replace("\r", " ")

    def decode_pieces(self, tokens: Tokens) -> tuple[str, list[Piece]]:
        unknown = self.tokenizer.unknown_token
        if unknown not in tokens:
            return self.tokenizer.decode_pieces(tokens)
        # An unknown token gives no text, and the spaces around it merge. So decode a real letter
        # in its place, and overwrite that.
        letter = self.tokenizer.encode_target("qzq")[-1].token
        text, pieces = self.tokenizer.decode_pieces([letter if t == unknown else t for t in tokens])
        parts, moved, done, shift = [], [], 0, 0
        for token, (_, start, end) in zip(tokens, pieces, strict=True):
            first = start + shift
            if token == unknown:
                parts += [text[done:start], HOLE]
                done, shift = end, shift + 1 - (end - start)
            moved.append(Piece(token, first, end + shift))
        return "".join([*parts, text[done:]]), moved

    async def linked(self, output: Output) -> Draft:
        """The output's text, with links if the source has any."""
        tokens, result = output.hypothesis.tokens, output.result
        if not self.source.links or not tokens:
            return Draft(output.text)
        if output.hypothesis is not result.hypotheses[0] or result.attention is None:
            # Only the best hypothesis comes with attention, so make this one the best.
            forced = replace(
                self.request, forced=tokens, max_tokens=len(tokens), beams=1, hypotheses=1
            )
            result = await self._session.call_model(forced)
        if result.attention is None:
            return Draft(output.text)
        first = len(self.prompt.prefix)
        attention = result.attention[: len(tokens), first : first + len(self.tokens)]
        pieces = self.decode_pieces(tokens)[1][: len(attention)]
        links = link_words(self.source, self._pieces, output.text, pieces, attention)
        return Draft(output.text, links=links)
