"""Notes on cells, and the threaded comments of newer versions."""

import re
from collections.abc import Iterator

from tolka.formats.document import Passage
from tolka.formats.office.runs import TextRun, read_runs
from tolka.formats.office.workbook.strings import decode, read_string, to_xml
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit, Part, Template, Translations, join
from tolka.text.words import OBJECT, has_letters


def read_notes(sheet: str, part: XmlPart, template: Template) -> Iterator[Edit]:
    """Excel begins a note with a run that names its author. That run stays."""
    authors = {f"{author.text}:" for author in part.find("author")}
    for comment in part.find("comment"):
        template.place = f"{sheet}!{comment.get('ref')}"
        for element in comment.children("text"):
            string, first = read_string(element), len(template.passages)
            runs = list(string.runs) or [TextRun(string.text, string.plain)]
            author = runs.pop(0) if runs[0].text.strip() in authors else None
            lead = author.format.open + to_xml(author.text) + author.format.close if author else ""
            new = join([lead, read_runs(runs, template, to_xml), string.tail])
            yield *element.inner_span, template.unless_unchanged(first, string.source, new)


def read_threads(sheet: str, part: XmlPart, template: Template) -> Iterator[Edit]:
    for comment in part.find("threadedComment"):
        template.place = f"{sheet}!{comment.get('ref')}"
        if (text := comment.child("text")) and has_letters(text.text):
            yield from _read_thread_text(text, list(descendants(comment, "mention")), template)


def _read_thread_text(
    element: Element, mentions: list[Element], template: Template
) -> Iterator[Edit]:
    """A mention, such as `@Ana Silva`, is kept. It says where it is, in UTF-16 code units."""
    units = decode(element.text).encode("utf-16-le")
    text, done = "", 0
    kept: list[tuple[Element, int, str]] = []  # with its offset in the passage, and its words
    for start, length, mention in sorted(_spans(mentions), key=lambda span: span[0]):
        if done <= start < start + length <= len(units):
            text += units[done:start].decode("utf-16-le", "replace")
            done = start + length
            kept.append((mention, len(text), units[start:done].decode("utf-16-le", "replace")))
            text += OBJECT
    text += units[done:].decode("utf-16-le", "replace")
    spans = tuple((offset, offset + 1) for _, offset, _ in kept)
    index = template.add(Passage(text, spans), [words for _, _, words in kept])

    def written(translations: Translations, end: int | None = None) -> str:
        """The translation up to an offset, with its mentions."""
        translated = translations[index]
        pieces = list(translated.text)
        for (start, _), (_, _, words) in zip(translated.kept, kept, strict=True):
            pieces[start] = words
        return "".join(pieces[:end])

    def moved(number: int, tag: str) -> Part:
        def render(translations: Translations) -> str:
            before = written(translations, translations[index].kept[number][0])
            return with_attribute(tag, "startIndex", str(len(before.encode("utf-16-le")) // 2))

        return render

    new = template.unless_unchanged(index, element.inner, lambda each: to_xml(written(each)))
    yield *element.inner_span, new
    for number, (mention, _, _) in enumerate(kept):
        yield *mention.open_span, moved(number, mention.open)


def _spans(mentions: list[Element]) -> Iterator[tuple[int, int, Element]]:
    """In bytes of UTF-16."""
    for each in mentions:
        start, length = each.get("startIndex"), each.get("length")
        if all(re.fullmatch("[0-9]{1,9}", number) for number in (start, length)):
            yield 2 * int(start), 2 * int(length), each
