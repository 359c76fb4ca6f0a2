"""`raw`: a text goes to the model as one segment, and comes back as the model wrote it."""

from dataclasses import replace

from tolka.adapters.encoder_decoder.model import Model
from tolka.adapters.encoder_decoder.segment import Segment, room_for_text
from tolka.errors import TolkaError
from tolka.pipeline.adapter import OnText
from tolka.pipeline.backend import OnTokens
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.session import Session
from tolka.text.draft import Draft
from tolka.text.loops import settled_length
from tolka.text.warnings import TRUNCATED, UNWRITABLE_WORD
from tolka.text.words import HOLE
from tolka_model.engine.messages import Tokens

_MOST_CHARACTERS_A_TOKEN = 64  # spares tokenising a megabyte only to refuse it


def check_fits(text: str, model: Model) -> None:
    checkpoint = model.checkpoint
    positions = checkpoint.spec.max_positions
    is_huge = len(text) > positions * _MOST_CHARACTERS_A_TOKEN
    if is_huge or len(checkpoint.tokenizer.tokens(text)) > room_for_text(checkpoint, model.prompt):
        raise TolkaError(
            f"A raw text is one segment, and this one has more than the {positions} tokens that "
            f"{checkpoint.name} takes. Shorten it, or leave out raw to have it split.",
            "segment_too_long",
            413,
        )


async def translate_raw(
    source: Draft, model: Model, session: Session, on_text: OnText | None
) -> Outcome:
    segment = Segment(source, model, session)
    if len(segment.tokens) > segment.room:  # it has grown in the first of two legs
        check_fits(source.text, model)
    outputs = await segment.run(segment.request, on_text and _stream_words(segment, on_text))
    best = outputs[0].hypothesis
    if (wanted := session.hypotheses) > 1:
        wider = await segment.run(replace(segment.request, beams=wanted, hypotheses=wanted))
        outputs += [each for each in wider if each.text != outputs[0].text][: wanted - 1]
    warnings = [TRUNCATED.about(source.text)] if best.truncated else []
    if segment.tokenizer.unknown_token in best.tokens:
        warnings.append(UNWRITABLE_WORD.about(source.text))
    drafts = []
    for output in outputs:
        draft = await segment.linked(output)
        if HOLE in draft.text:
            draft = draft.respelt([character.strip(HOLE) for character in draft.text])
        drafts.append(draft)
    scale, scores = model.scale, best.token_scores[len(model.prompt.forced) :]
    confidence = scale.confidence(scale.doubt(source.text, drafts[0].text, scores))
    return Outcome(tuple(drafts), tuple(warnings), confidence)


def _stream_words(segment: Segment, on_text: OnText) -> OnTokens:
    tokens: list[int] = []

    def on_tokens(more: Tokens) -> None:
        tokens.extend(more)
        text = segment.text_of(tuple(tokens))
        on_text(text[: settled_length(text, segment.source.text)])

    return on_tokens
