"""Plain text is one passage: the pipeline keeps its lines and indentation."""

from tolka.formats.passage import Passage
from tolka.formats.template import Part, Template


def read(source: str, template: Template) -> Part:
    index = template.add(Passage(source))
    return lambda translations: translations[index].text
