"""The pipeline and the shared checks, with an adapter that has no tokeniser and no scores."""

from tolka.languages.router import Route
from tolka.pipeline.checking.candidate import Candidate
from tolka.pipeline.checking.checks import check
from tolka.pipeline.context import Context
from tolka.pipeline.options import Options
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import Sentence
from tolka.pipeline.sentence import translate_sentence
from tolka.pipeline.session import Session
from tolka.pipeline.window import Window
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary


class Phrasebook:
    name = "phrasebook"

    def __init__(self, source_lang, target_lang, answers):
        self.source_lang, self.target_lang, self.answers = source_lang, target_lang, answers

    async def translate(self, sentence, context, session, on_text=None):
        languages, text = (self.source_lang, self.target_lang), self.answers[sentence.text]
        answer = Candidate(
            languages, sentence, Draft(text), None, asked=sentence.text, written=text
        )
        return Outcome((answer.draft,), check(answer).warnings)


async def test_a_route_of_adapters_without_confidence_is_checked():
    adapters = [
        Phrasebook("fr", "en", {"Il a 3 chats.": "He has 4 cats."}),
        Phrasebook("en", "de", {"He has 4 cats.": "Er hat 4 Katzen."}),
    ]
    sentence = Sentence(
        0, Draft("Il a 3 chats."), 0, False, Route("fr", "de"), Glossary({}), Context()
    )
    session = Session(None, Options("de", "fr"), 1, Window(1))
    outcome = await translate_sentence(sentence, adapters, session)
    assert (outcome.best.text, outcome.confidence) == ("Er hat 4 Katzen.", None)
    assert [warning.code for warning in outcome.warnings] == ["number_changed"]
