"""The first stage: from a text or a document to its sentences, and the models that they need."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from tolka.errors import TolkaError
from tolka.formats import count_elements, is_package
from tolka.formats.document import Document, Passage
from tolka.formats.limits import MAX_SIZE
from tolka.languages.router import Route, Router, is_auto
from tolka.pipeline.compute import cancellable
from tolka.pipeline.context import Context
from tolka.pipeline.options import Options
from tolka.pipeline.remembered import remembered_span
from tolka.results import Span
from tolka.text.digests import line_digests
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.sentences import split_paragraphs, split_sentences
from tolka.text.words import OBJECT

OVERHEAD = 100  # what a text, an element or a term costs to prepare, in characters


@dataclass(slots=True)
class Sentence:
    index: int  # among the sentences of its text
    draft: Draft
    offset: int  # where it starts in its passage
    align: bool  # its words are to be linked to those of its translation
    route: Route
    glossary: Glossary
    context: Context


@dataclass(slots=True)
class PassagePlan:
    passage: Passage
    draft: Draft  # the passage, with every span that the model must not touch
    spans: list[Span]  # of its sentences
    routes: list[Route]  # of each of them
    align: bool


@dataclass(slots=True)
class Plan:
    source: str | Document
    options: Options
    route: Route  # for the language of most of the text
    glossary: Glossary
    passages: list[PassagePlan]

    @property
    def characters(self) -> int:
        return sum(len(each.draft.text) for each in self.passages)

    @property
    def sentence_count(self) -> int:
        return sum(len(each.spans) for each in self.passages)

    def sentences(self) -> Iterator[Sentence]:
        indexes, passages = count(), [each.passage for each in self.passages]
        title = "" if isinstance(self.source, str) else self.source.title
        for number, each in enumerate(self.passages):
            for span, route in zip(each.spans, each.routes, strict=True):
                context = Context(passages, number, span, title, route.target_lang)
                draft, index = each.draft.cut(*span), next(indexes)
                yield Sentence(index, draft, span[0], each.align, route, self.glossary, context)


def reading_size(sources: Sequence[str | bytes], format: str) -> int:
    """What parsing will cost, in characters."""
    if is_package(format):
        return MAX_SIZE  # a small archive may hold any amount
    parts = sum(1 + count_elements(each, format) for each in sources)
    if format == "text":
        parts += sum(each.count("</") for each in sources if isinstance(each, str))
    return sum(map(len, sources)) + OVERHEAD * parts


def planning_size(sources: Sequence[str | bytes], format: str, options: Options) -> int:
    return reading_size(sources, format) + sum(OVERHEAD + len(term) for term in options.glossary)


def find_markup(texts: Sequence[str], options: Options) -> list[str]:
    """The texts that are to be parsed."""
    return [text for text in cancellable(texts) if _is_markup(text, options)]


def _is_markup(text: str, options: Options) -> bool:
    """Paired tags in plain text count too, unless the text is needed whole, as it was sent."""
    is_plain = options.format == "text"
    if is_plain and (options.raw or options.alignment or options.skip_lines or "</" not in text):
        return False
    _check_unicode(text)
    return not is_plain or options.memory is None or options.memory.find(Draft(text)) is None


def plan_texts(sources: Iterable[str | Document], router: Router, options: Options) -> list[Plan]:
    _check_unicode("".join(options.glossary.values()), "glossary")
    _check_unicode(options.context, "context")
    glossary = Glossary(options.glossary, *options.stored_glossaries)
    return [_plan(source, router, options, glossary) for source in cancellable(sources)]


def _plan(source: str | Document, router: Router, options: Options, glossary: Glossary) -> Plan:
    passages = [Passage(source)] if isinstance(source, str) else source.passages
    sample = "\n".join(passage.text for passage in passages).replace(OBJECT, " ")
    _check_unicode(sample)
    route = router.route(sample, options.source_lang, options.target_lang, options.model)

    def route_of(paragraph: str) -> Route:
        if not is_auto(options.source_lang) or len(paragraph) == len(sample.strip()):
            return route
        return router.route_part(paragraph.replace(OBJECT, " "), route, options.model)

    language = route.source_lang
    skipped = set(options.skip_lines.split())

    def is_skipped(text: str) -> bool:
        return bool(skipped) and line_digests(text) <= skipped

    planned = [
        _plan_passage(each, language, route_of, is_skipped, options, glossary)
        for each in cancellable(passages)
    ]
    return Plan(source, options, route, glossary, planned)


def _plan_passage(
    passage: Passage,
    language: str,
    route_of: Callable[[str], Route],
    is_skipped: Callable[[str], bool],
    options: Options,
    glossary: Glossary,
) -> PassagePlan:
    text, align = passage.text, options.alignment or passage.align
    draft = Draft(text, tuple(ProtectedSpan(*span, "kept", origin=span) for span in passage.kept))
    if not text.strip() or is_skipped(text):
        return PassagePlan(passage, draft, [], [], align)
    if options.raw:
        route = route_of(text.strip())
        if route.legs and passage.kept:
            raise TolkaError("raw cannot keep this file's markup.", "invalid_request")
        return PassagePlan(passage, draft, [(0, len(text))], [route], align)
    draft, spans, routes = mark_passage(draft, 0, glossary, language), [], []
    memory = options.memory
    if memory and (span := remembered_span(memory, draft, 0, len(text))):
        return PassagePlan(passage, draft, [span], [route_of(text.strip())], align)
    for start, end in cancellable(split_paragraphs(draft, options.split)):
        if is_skipped(text[start:end]):
            continue
        route = route_of(text[start:end])
        sentences = split_sentences(draft.cut(start, end), route.source_lang, options.split)
        if memory and len(sentences) > 1 and remembered_span(memory, draft, start, end):
            sentences = [(0, end - start)]
        spans += [(start + first, start + last) for first, last in sentences]
        routes += [route] * len(sentences)
    return PassagePlan(passage, draft, spans, routes, align)


def _check_unicode(text: str, name: str = "text") -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TolkaError(
            f"The {name} has half a surrogate pair, {text[error.start]!r}. Send valid Unicode.",
            "invalid_request",
        ) from None
