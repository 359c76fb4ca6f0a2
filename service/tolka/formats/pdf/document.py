"""A PDF as a container: reads it once, and writes it with its translation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any

import orjson
import pikepdf

from tolka.formats.fitting.fonts import installed
from tolka.formats.limits import FileSize
from tolka.formats.pdf.embedding import embed
from tolka.formats.pdf.file import PdfFile, clear_errors, lookup, string_of, unpacked
from tolka.formats.pdf.reading import read_pages
from tolka.formats.pdf.rewriting import Resources, as_form, put_beside, rewrite
from tolka.formats.pdf.typesetting import Canvas

# The tags would lead a screen reader to the source, and the permissions rest on a signature.
_VOID_ENTRIES = {"/StructTreeRoot", "/MarkInfo", "/Perms"}
_CLAIMS = "{http://www.aiim.org/pdfa/ns/id/}", "{http://www.aiim.org/pdfua/ns/id/}"


@lru_cache(1)
def open_pdf(content: bytes) -> "Pdf":
    """It is kept until it is written, since measuring, reading and writing each ask for it."""
    return Pdf(content)


class Pdf:
    """Its one part is JSON: what to do to each page, the outline's titles, and the language."""

    def __init__(self, content: bytes) -> None:
        self._content, self._file = content, PdfFile(content)
        self.reading = read_pages(self._file)
        with clear_errors():
            self.titles = [string_of(each.get("/Title")) for each in _outline_items(self._file.pdf)]

    def measure(self) -> FileSize:
        blocks, characters, _ = self.reading
        lines = sum(len(each.lines) for each in blocks)
        return FileSize(characters + sum(map(len, self.titles)), lines + len(self.titles))

    def write(self, parts: Mapping[str, str]) -> bytes:
        """Into a new copy, so that the document can be written again."""
        open_pdf.cache_clear()
        changes, output = orjson.loads(parts["changes"]), BytesIO()
        canvases = {int(page): Canvas(**each) for page, each in changes["pages"].items()}
        with clear_errors(), pikepdf.open(BytesIO(self._content)) as pdf:
            resources = self._resources(pdf, canvases)
            for number, page in enumerate(list(pdf.pages), start=1):
                source = as_form(pdf, page) if changes["bilingual"] else None
                if number in canvases or source is not None:
                    self._change(pdf, page, canvases.get(number, Canvas()), resources)
                if source is not None:
                    put_beside(pdf, page, source)
            for item, title in zip(_outline_items(pdf), changes["outline"], strict=True):
                item.Title = title or item.get("/Title", "")
                if canvases and "/SE" in item:  # a way to the tags
                    del item.SE
            if changes["language"]:
                pdf.Root.Lang = changes["language"]
            if canvases:
                for name in pdf.Root.keys() & _VOID_ENTRIES:
                    del pdf.Root[name]
            _drop_claims(pdf)
            if pdf.is_encrypted:  # a file may leave this out, but qpdf needs it to write
                pdf.trailer.Encrypt.Length = 8 * len(pdf.encryption.encryption_key)
            pdf.save(
                output,
                object_stream_mode=pikepdf.ObjectStreamMode.generate,
                fix_metadata_version=False,
                encryption=pdf.is_encrypted,  # as it was, with what its author allows
                stream_decode_level=None if pdf.is_encrypted else pikepdf.StreamDecodeLevel.none,
                deterministic_id=not pdf.is_encrypted,
            )
        return output.getvalue()

    def _resources(self, pdf: pikepdf.Pdf, canvases: Mapping[int, Canvas]) -> Resources:
        used: dict[str, dict[int, str]] = defaultdict(dict)
        for canvas in canvases.values():
            for name, texts in canvas.glyphs.items():
                used[name] = {int(id): text for id, text in texts.items()} | used[name]
        faces = {name: installed()[int(name.removeprefix("/TolkaFont"))] for name in used}
        fonts = {name: ("/Font", embed(pdf, faces[name], texts)) for name, texts in used.items()}
        return fonts | {
            name: (kind, _in(pdf, value)) for name, (kind, value) in self._file.resources.items()
        }

    def _change(
        self, pdf: pikepdf.Pdf, page: pikepdf.Page, canvas: Canvas, resources: Resources
    ) -> None:
        cuts = (cut for number in canvas.replaced for cut in self.reading.blocks[number].cuts)
        rewrite(pdf, page, cuts, "\n".join(canvas.operators), resources)
        for number, area in canvas.links.items():
            link = page.obj.Annots[int(number)]
            link.Rect = pikepdf.Array(area)
            if "/QuadPoints" in link:
                del link.QuadPoints


def _drop_claims(pdf: pikepdf.Pdf) -> None:
    """Nobody has checked that the translation is PDF/A or PDF/UA, so it must not say so."""
    stream = pdf.Root.get("/Metadata")
    with suppress(pikepdf.PdfError, pikepdf.DataDecodingError):
        if isinstance(stream, pikepdf.Stream) and b"www.aiim.org/pdf" in unpacked(stream):
            with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
                for key in {each for each in metadata if each.startswith(_CLAIMS)}:
                    del metadata[key]


def _outline_items(pdf: pikepdf.Pdf) -> Iterator[Any]:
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
