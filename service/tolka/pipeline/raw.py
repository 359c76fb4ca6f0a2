"""`raw`: a text goes to the model as one segment, and comes back as the model wrote it."""

from tolka.errors import TolkaError
from tolka.languages.router import Leg
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.search import OnText, stream_words
from tolka.pipeline.segment import Segment
from tolka.pipeline.session import Session
from tolka.text.draft import Draft
from tolka.text.warnings import warning
from tolka.text.words import HOLE

_MOST_CHARACTERS_A_TOKEN = 64  # spares tokenising a megabyte only to refuse it


class RawTranslator:
    def __init__(self, leg: Leg, session: Session) -> None:
        self._leg = leg
        self._session = session

    def segment(self, source: Draft) -> Segment:
        positions = self._leg.checkpoint.spec.max_positions
        if len(source.text) <= positions * _MOST_CHARACTERS_A_TOKEN:
            segment = Segment(source, self._leg, self._session)
            if len(segment.pieces) <= segment.room:
                return segment
        raise TolkaError(
            f"A raw text is one segment, and this one has more than the {positions} tokens that "
            f"{self._leg.checkpoint.name} takes. Shorten it, or leave out raw to have it split.",
            "segment_too_long",
            413,
        )

    async def translate(self, source: Draft, on_text: OnText | None = None) -> Outcome:
        segment = self.segment(source)
        outputs = await segment.generate(
            segment.request, on_text and stream_words(segment, on_text)
        )
        warnings = [warning("truncated", source.text)] if outputs[0].hypothesis.truncated else []
        if segment.tokenizer.unknown_token in outputs[0].hypothesis.tokens:
            warnings.append(warning("unwritable_word", source.text))
        drafts = []
        for output in outputs:
            draft = await segment.linked(output)
            if HOLE in draft.text:
                draft = draft.respelt([character.strip(HOLE) for character in draft.text])
            drafts.append(draft)
        return Outcome(tuple(drafts), tuple(warnings))
