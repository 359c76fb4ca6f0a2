"""ODT and ODP. Their text is in `content.xml`, and headers, footers and masters in `styles.xml`."""

from tolka.formats.office.opendocument.styles import Styles, language_edits
from tolka.formats.office.opendocument.text import TextReader
from tolka.formats.office.package import Package
from tolka.formats.office.refusals import damaged, encrypted
from tolka.formats.office.trees import read_tree
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.template import Part, Template, splice_all

_MEDIA_TYPE = "application/vnd.oasis.opendocument."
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

    parts = {"content.xml": _read_part(content, "", template)}
    for folder, kind in {"": "", **kinds}.items():
        if not folder or (folder != "/" and kind in _EMBEDDED_KINDS):
            for name in (f"{folder}content.xml", f"{folder}styles.xml"):
                if name in package and name not in parts:
                    place = kind or "header or footer"
                    parts[name] = _read_part(XmlPart(package, name), place, template)
        elif kind == "spreadsheet":
            template.place = folder.strip("/")
            template.warn("untranslated", "An embedded spreadsheet was left as it is.")
    return parts


def _read_part(part: XmlPart, place: str, template: Template) -> Part:
    edits = TextReader(Styles(part), template, place).read(part)
    return splice_all(part.source, [*edits, *language_edits(part, template.target_lang)])
