"""ODT and ODP. Their text is in `content.xml`, and headers, footers and masters in `styles.xml`."""

from tolka.formats.office.language import proofing_language
from tolka.formats.office.opendocument.styles import (
    SourceLayout,
    Styles,
    direction_edits,
    text_style_edits,
)
from tolka.formats.office.opendocument.text import TextReader
from tolka.formats.office.package import Package, damaged, encrypted
from tolka.formats.office.xml_parts import XmlPart, descendants, read_tree, stated_title
from tolka.formats.template import Part, Template, splice

_MEDIA_TYPE = "application/vnd.oasis.opendocument."
_OLE_OBJECT = "application/vnd.sun.star.oleobject"
_MAIN_KINDS = ("text", "presentation")
_EMBEDDED_KINDS = ("chart", "text", "graphics")  # a spreadsheet computes with its texts


def read(package: Package, template: Template) -> dict[str, Part]:
    manifest = read_tree(package, "META-INF/manifest.xml")
    if next(descendants(manifest, "encryption-data"), None):
        raise encrypted()
    kinds = {
        entry.get("manifest:full-path"): entry.get("manifest:media-type").removeprefix(_MEDIA_TYPE)
        for entry in manifest.children("file-entry")
    }
    content = XmlPart(package, "content.xml")
    body = next(content.find(tags=(*_MAIN_KINDS, "spreadsheet", "drawing", "database")), None)
    if not body or body.name not in _MAIN_KINDS:
        raise damaged("it holds no text document or presentation")

    source = SourceLayout.read(content, body.name == "presentation")
    named = XmlPart(package, "styles.xml") if "styles.xml" in package else None
    parts = {"content.xml": _read_part(content, "", template, source, named)}
    template.title = template.title or stated_title(package, "meta.xml")
    if named:
        place = "header or footer" if body.name == "text" else "slide master"
        parts["styles.xml"] = _read_part(named, place, template, source)
    if "meta.xml" in package and (language := proofing_language(template.target_lang)):
        meta = XmlPart(package, "meta.xml")
        stated = (each.inner_span for each in meta.find("language") if each.close)
        parts["meta.xml"] = splice(meta.source, ((*span, language.tag) for span in stated))
    for folder, kind in kinds.items():
        for name in (f"{folder}content.xml".lower(), f"{folder}styles.xml".lower()):
            if kind in _EMBEDDED_KINDS and name in package and name not in parts:
                parts[name] = _read_part(XmlPart(package, name), kind, template, source)
        if kind == "spreadsheet":
            template.place = folder.strip("/")
            template.warn("untranslated", "An embedded spreadsheet was left as it is.")
        elif kind == _OLE_OBJECT:
            template.place = folder.strip("/")
            template.warn("untranslated", "An embedded object was left as it is.")
    return parts


def _read_part(
    part: XmlPart,
    place: str,
    template: Template,
    source: SourceLayout,
    named: XmlPart | None = None,
) -> Part:
    with template.reading_section():
        edits = [*TextReader(Styles(part, source.suffix, named), template, place).read(part)]
    if language := proofing_language(template.target_lang):
        edits += text_style_edits(part, language, source.suffix)
        edits += direction_edits(part, language, source)
    return splice(part.source, edits)
