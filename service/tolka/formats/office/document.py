"""A package as a `Document`, so that the pipeline treats it like any other file."""

from collections.abc import Callable, Mapping, Sequence

from tolka.formats.limits import check_size
from tolka.formats.office.package import Package
from tolka.formats.office.runs import without_markers
from tolka.formats.template import Part, Template, Translations, join

# Gives the new source of each part that has text, by its name.
PackageReader = Callable[[Package, Template], Mapping[str, Part]]

_END_OF_PART = "\0"  # no XML has it


class PackageDocument(Template):
    """It renders as its changed parts, end to end. `encode` puts them back into the archive."""

    is_file = True

    def __init__(self, read: PackageReader, content: bytes, target_lang: str) -> None:
        self._package = Package(content)
        self._names: list[str] = []
        check_size(self._package.measure().characters, what="The document's text")

        def read_parts(_: str, template: Template) -> Part:
            parts = read(self._package, template)
            self._names += parts
            return join(piece for part in parts.values() for piece in (part, _END_OF_PART))

        super().__init__(read_parts, "", target_lang=target_lang)
        check_size(sum(len(each.text) for each in self.passages), what="The document's text")

    def kept_texts(self, index: int, translated: Translations) -> Sequence[str]:
        return [without_markers(text) for text in super().kept_texts(index, translated)]

    def encode(self, rendered: str) -> bytes:
        sources = rendered.split(_END_OF_PART)[:-1]
        return self._package.write(dict(zip(self._names, sources, strict=True)))
