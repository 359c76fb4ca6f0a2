"""All that the pipeline knows of a model. `tolka.adapters` has the kinds that there are."""

from collections.abc import Callable, Sequence
from typing import Protocol

from tolka.languages.router import Leg, Route, Router
from tolka.pipeline.context import Context
from tolka.pipeline.options import Options
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.session import Session
from tolka.text.draft import Draft

OnText = Callable[[str], None]  # is given all the text that is certain so far


class Adapter(Protocol):
    """One model for one language pair. It keeps nothing of a request."""

    name: str
    source_lang: str
    target_lang: str
    takes_context: bool
    takes_formality: bool

    async def translate(
        self, sentence: Draft, context: Context, session: Session, on_text: OnText | None = None
    ) -> Outcome:
        """The best candidate, and up to `session.options.alternatives` others.

        Every mark of the sentence comes back once. That of a term which `is_shown` may come back
        as words of the translation. With `raw`, nothing is checked or repaired, so `on_text` may
        be given the words as they come.
        """

    async def look_up(self, term: str, session: Session) -> list[str]:
        """The model's own words for a term, best first. Empty if it is better told them."""

    def check_fits(self, text: str) -> None:
        """Raise `TolkaError` if the text is too long to be sent whole, as `raw` does."""


class Models(Protocol):
    """Where adapters come from. `tolka.models.library` is the one that there is."""

    router: Router
    has_chat_models: bool

    def ready(self, leg: Leg, options: Options) -> Adapter | None:
        """None if `adapter` would have to wait."""

    async def adapter(self, leg: Leg, options: Options, may_download: bool = True) -> Adapter:
        """Or a `TolkaError` with the code `model_unavailable`."""


AdaptersOf = Callable[[Route], Sequence[Adapter]]  # one for each leg
