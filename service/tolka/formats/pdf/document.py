"""A PDF as a container: measures it, and writes it with its translation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import Any

import orjson
import pikepdf

from tolka.formats.fitting.fonts import installed
from tolka.formats.limits import FileSize
from tolka.formats.pdf.content import read_page
from tolka.formats.pdf.embedding import embed
from tolka.formats.pdf.file import PdfFile, clear_errors, lookup
from tolka.formats.pdf.rewriting import as_form, put_beside, rewrite
from tolka.formats.pdf.text_blocks import (
    TextBlock,
)
from tolka.formats.pdf.typesetting import Canvas

_OWN_NAME = re.compile(r"/Tolka\w+")


class Pdf:
    """Its one part is JSON: what to do to each page, the outline's titles, and the language."""

    def __init__(self, content: bytes) -> None:
        self.file = PdfFile(content)
        self.blocks: list[TextBlock] = []
        self._content = content

    def measure(self) -> FileSize:
        with clear_errors():
            pages = (read_page(self.file, n + 1) for n in range(len(self.file.pdf.pages)))
            sizes = [
                (
                    sum(len(p.text) + p.has_space for p in each.pieces),
                    len({p.baseline for p in each.pieces}),
                )
                for each in pages
            ]
        return FileSize(sum(size for size, _ in sizes), sum(lines for _, lines in sizes))

    def write(self, parts: Mapping[str, str]) -> bytes:
        """Into a new copy, so that the document can be written again."""
        changes, output = orjson.loads(parts["changes"]), BytesIO()
        canvases = {int(page): Canvas(**each) for page, each in changes["pages"].items()}
        with clear_errors(), pikepdf.open(BytesIO(self._content)) as pdf:
            resources = self._resources(pdf, canvases)
            for number, page in enumerate(pdf.pages, start=1):
                source = as_form(pdf, page) if changes["bilingual"] else None
                if number in canvases or source is not None:
                    self._change(pdf, page, canvases.get(number, Canvas()), resources)
                if source is not None:
                    put_beside(pdf, page, source)
            for item, title in zip(outline_items(pdf), changes["outline"], strict=True):
                item.Title = title
            if changes["language"]:
                pdf.Root.Lang = changes["language"]
            # The tags would lead a screen reader to where the source was.
            for name in pdf.Root.keys() & {"/StructTreeRoot", "/MarkInfo"} if canvases else ():
                del pdf.Root[name]
            pdf.save(
                output,
                stream_decode_level=pikepdf.StreamDecodeLevel.none,
                object_stream_mode=pikepdf.ObjectStreamMode.generate,
                fix_metadata_version=False,
                deterministic_id=not pdf.is_encrypted,
            )
        return output.getvalue()

    def _resources(
        self, pdf: pikepdf.Pdf, canvases: Mapping[int, Canvas]
    ) -> dict[str, tuple[str, Any]]:
        used: dict[str, dict[int, str]] = defaultdict(dict)
        for canvas in canvases.values():
            for name, texts in canvas.glyphs.items():
                used[name] = {int(id): text for id, text in texts.items()} | used[name]
        faces = {name: installed()[int(name.removeprefix("/TolkaFont"))] for name in used}
        fonts = {name: ("/Font", embed(pdf, faces[name], texts)) for name, texts in used.items()}
        return fonts | {
            name: (kind, _in(pdf, value)) for name, (kind, value) in self.file.resources.items()
        }

    def _change(
        self,
        pdf: pikepdf.Pdf,
        page: pikepdf.Page,
        canvas: Canvas,
        resources: Mapping[str, tuple[str, Any]],
    ) -> None:
        drawn = "\n".join(canvas.operators)
        cuts = (cut for number in canvas.replaced for cut in self.blocks[number].cuts)
        rewrite(
            pdf,
            page,
            cuts,
            drawn,
            {name: resources[name] for name in sorted(set(_OWN_NAME.findall(drawn)))},
        )
        for number, area in canvas.links.items():
            link = page.obj.Annots[int(number)]
            link.Rect = pikepdf.Array(area)
            if "/QuadPoints" in link:
                del link.QuadPoints


def outline_items(pdf: pikepdf.Pdf) -> Iterator[Any]:
    """Each item once, even if they lead in a circle."""
    waiting, seen = [lookup(pdf.Root, "/Outlines", "/First")], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, pikepdf.Dictionary) and item.objgen not in seen:
            seen.add(item.objgen)
            yield item
            waiting += item.get("/Next"), item.get("/First")


def _in(pdf: pikepdf.Pdf, value: Any) -> Any:
    """The same object in another opening of its file."""
    if isinstance(value, pikepdf.Object) and value.is_indirect:
        return pdf.get_object(value.objgen)
    if isinstance(value, pikepdf.Dictionary):
        return pikepdf.Dictionary({key: _in(pdf, each) for key, each in value.items()})
    return (
        pikepdf.Array([_in(pdf, each) for each in value])
        if isinstance(value, pikepdf.Array)
        else value
    )
