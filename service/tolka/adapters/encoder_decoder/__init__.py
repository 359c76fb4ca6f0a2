"""The adapter for the models that our own engine runs.

translator.py   cuts a sentence into segments, and picks the best candidates for each
repairs.py      other ways to translate a segment whose first candidate has a fault
attempts.py     asks the model once, and checks what it wrote
reading.py      from the model's output to a candidate
resuming.py     goes on from the middle of an output that loops or is cut off
segment.py      text to tokens, and tokens to text
habits.py       what is known of one family of models
"""

from tolka.adapters.encoder_decoder.model import Model
from tolka.adapters.encoder_decoder.raw import check_fits, translate_raw
from tolka.adapters.encoder_decoder.terms import search, with_readable_terms
from tolka.adapters.encoder_decoder.translator import SentenceTranslator
from tolka.pipeline.adapter import OnText
from tolka.pipeline.context import Context
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.session import Session
from tolka.text.draft import Draft


class EncoderDecoder(Model):
    """An `Adapter`. Requests share it, and each brings its backend in its session."""

    takes_context = takes_formality = False

    async def translate(
        self, sentence: Draft, context: Context, session: Session, on_text: OnText | None = None
    ) -> Outcome:
        if session.options.raw:
            return await translate_raw(sentence, self, session, on_text)
        if sentence.marks:
            sentence = await with_readable_terms(sentence, self, session)
        return await SentenceTranslator(self, session).translate(sentence)

    async def look_up(self, term: str, session: Session) -> list[str]:
        return await search(term, self, session)

    def check_fits(self, text: str) -> None:
        check_fits(text, self)
