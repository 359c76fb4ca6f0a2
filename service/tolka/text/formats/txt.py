"""Plain text is one passage: the pipeline keeps its lines and indentation."""

from tolka.text.formats.template import Part, Template
from tolka.text.passage import Passage


def read(source: str, template: Template) -> Part:
    index = template.add(Passage(source))
    return lambda translations: translations[index].text
