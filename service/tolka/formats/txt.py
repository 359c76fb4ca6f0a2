"""Plain text is one passage: the pipeline keeps its lines and indentation."""

from tolka.formats.passage import Passage
from tolka.formats.places import line_places
from tolka.formats.template import Part, Template


def read(source: str, template: Template) -> Part:
    index = template.add(Passage(source, places=tuple(line_places(source, template.place))))
    return lambda translations: translations[index].text
