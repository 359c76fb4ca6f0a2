"""A drop cap: the large first letter of a paragraph, which Word keeps in a paragraph of its own."""

import re
from dataclasses import replace

from tolka.formats.office.runs import Item, RangeEdge, TextRun, as_xml
from tolka.formats.template import Part, Translations, fill


class DropCap:
    """Its letter is translated with the next paragraph, and cut off that translation again."""

    def __init__(self, items: list[Item], run: TextRun) -> None:
        self._items = items
        self._run = run
        letters = rf"(?:&\w+;|[^<]){{1,{len(run.text)}}}"
        self._first_letters = re.compile(rf'(?<=:t xml:space="preserve">){letters}')
        self._paragraph: Part = ""

    def put_before(self, items: list[Item]) -> bool:
        """Adds its letter to the items of the next paragraph, if those begin with text."""
        for index, item in enumerate(items):
            if isinstance(item, TextRun) and not item.xml:
                items[index] = replace(item, text=self._run.text + item.text)
                return True
            if not isinstance(item, RangeEdge):
                break
        return False

    def cut_from(self, paragraph: Part) -> Part:
        self._paragraph = paragraph
        return lambda translations: self._first_letters.sub("", fill(paragraph, translations), 1)

    def render(self, translations: Translations) -> str:
        run = self._run
        if letters := self._first_letters.search(fill(self._paragraph, translations)):
            run = replace(run, xml=run.format.open + letters[0] + run.format.close)
        items = (run if each is self._run else each for each in self._items)
        return fill(as_xml(items), translations)
