"""One passage along one route: split into sentences, and put together again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from tolka.pipeline.compute import compute
from tolka.pipeline.outcome import Outcome, assemble
from tolka.pipeline.search import OnText
from tolka.results import Link, Span
from tolka.text.draft import Draft, Mark
from tolka.text.glossary import Glossary
from tolka.text.icu import counts, find_branches
from tolka.text.marking import mark_passage
from tolka.text.sentences import Split, split_sentences
from tolka.text.warnings import warning

_DEEPEST_CHOICE = 8


class Step(Protocol):
    """One model of a route."""

    async def translate(self, sentence: Draft, /, on_text: OnText | None = None) -> Outcome: ...


class PassageTranslator:
    def __init__(
        self, steps: Sequence[Step], language: str, glossary: Glossary, split: Split
    ) -> None:
        self._steps = steps
        self._language = language
        self._glossary = glossary
        self._split = split

    def split(
        self, passage: Draft, offset: int = 0, counted: bool = False
    ) -> tuple[Draft, list[Span]]:
        """The passage with all its marks, and its sentences."""
        marked = mark_passage(passage, offset, self._glossary, counted)
        return marked, split_sentences(marked, self._language, self._split)

    async def translate(
        self,
        sentence: Draft,
        offset: int | None,
        on_text: OnText | None = None,
        nesting: tuple[bool, ...] = (),
    ) -> Outcome:
        """Translate a sentence. Given its `offset` in the passage, link its words as well.

        `nesting` has an entry for each choice around it: whether that one gives `#` a meaning.
        """
        outcome = Outcome((sentence if offset is None else sentence.linked(offset),))
        for step in self._steps:
            last = step is self._steps[-1]
            translated = await step.translate(outcome.best, on_text if last else None)
            outcome = translated.warned(*outcome.warnings)
        if nesting:
            outcome = outcome.changed(lambda draft: _without_new_syntax(draft, sentence))
        if not sentence.marks:
            return outcome
        contents = {}
        for mark in sentence.marks:
            if mark.kind == "choice":
                choice = await self._translate_choice(mark, offset is not None, nesting)
                contents[mark.origin] = choice
                outcome = outcome.warned(*choice.warnings)
        ranks = range(max(len(each.drafts) for each in (outcome, *contents.values())))
        drafts = (
            _filled_in(
                outcome.draft(rank),
                {origin: choice.draft(rank) for origin, choice in contents.items()},
                offset is not None,
            )
            for rank in ranks
        )
        return replace(outcome, drafts=tuple(drafts))

    async def _translate_choice(self, mark: Mark, link: bool, nesting: tuple[bool, ...]) -> Outcome:
        assert mark.content is not None and mark.origin is not None
        choice = mark.content
        text = choice.blanked()
        branches = await compute(len(text), find_branches, text)
        if not branches or len(nesting) == _DEEPEST_CHOICE:
            return Outcome((choice,), (warning("untranslated", choice.text),))
        nesting = (*nesting, counts(text))
        outcomes = []
        for start, end in branches:
            await asyncio.sleep(0)  # there may be thousands that need no model
            offset = mark.origin[0] + start
            branch, spans = await compute(
                end - start, self.split, choice.cut(start, end), offset, any(nesting)
            )
            sentences = [
                await self.translate(
                    branch.cut(first, last), offset + first if link else None, None, nesting
                )
                for first, last in spans
            ]
            outcomes.append(assemble(branch, spans, sentences, respace=True))
        return assemble(choice, branches, outcomes)


def _without_new_syntax(draft: Draft, source: Draft) -> Draft:
    """A brace or `#` that the model made up would change the meaning of the choice around it."""
    new = set("{}#") - set(source.blanked())
    return draft.splice((at, at + 1, Draft("")) for at, c in enumerate(draft.blanked()) if c in new)


def _filled_in(draft: Draft, choices: dict[Span | None, Draft], link: bool) -> Draft:
    """With terms and choices in the target language, and each other mark linked as one word."""
    edits = []
    for mark in draft.marks:
        if mark.origin is None:
            continue
        if mark.kind == "choice":
            content = choices[mark.origin]
        else:
            text = mark.content.text if mark.content else draft.text[mark.start : mark.end]
            kept = (Mark(0, len(text), "kept", mark.origin),) if mark.kind == "kept" else ()
            content = Draft(text, kept, (Link(mark.origin, (0, len(text)), 1),) if link else ())
        edits.append((mark.start, mark.end, content))
    return draft.splice(edits)
