"""Puts a subset of a system font into a PDF."""

import hashlib
import re
from collections.abc import Mapping

import pikepdf
import uharfbuzz as hb
from pikepdf import Dictionary, Name

from tolka.formats.fitting.fonts import Face

_SYMBOLIC = 4  # in a descriptor's flags: it has glyphs beyond Latin-1
_MOST_IN_A_SECTION = 100
_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""


def embed(pdf: pikepdf.Pdf, face: Face, texts: Mapping[int, str]) -> pikepdf.Object:
    """`texts` has the text of each glyph that is used. A glyph's id is its code."""
    request = hb.SubsetInput()
    request.glyph_set.update(hb.Set(texts))
    request.flags = hb.SubsetFlags.RETAIN_GIDS | hb.SubsetFlags.NO_LAYOUT_CLOSURE
    for tag in "GSUB", "GPOS", "GDEF", "BASE":
        request.drop_table_tag_set.add(int.from_bytes(tag.encode()))
    whole = face.font.face
    subset = hb.subset(whole, request)
    prefix = "".join(chr(65 + byte % 26) for byte in hashlib.sha256(subset.blob.data).digest()[:6])
    postscript = re.sub(r"[^\w-]", "", whole.get_name(hb.OTNameIdPredefined.POSTSCRIPT_NAME) or "")
    name = Name(f"/{prefix}+{postscript}")
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=name,
        Flags=_SYMBOLIC,
        FontBBox=[-200, -250, 1200, 950],
        ItalicAngle=-12 * face.is_italic,
        Ascent=800,
        Descent=-200,
        CapHeight=700,
        StemV=face.weight // 5,
    )
    widths = [item for id in sorted(texts) for item in (id, [round(1000 * face.advance(id), 2)])]
    font = Dictionary(
        Type=Name.Font,
        BaseFont=name,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
        FontDescriptor=(descriptor := pdf.make_indirect(descriptor)),
        W=widths,
    )
    if "glyf" in whole.table_tags:
        font.Subtype, font.CIDToGIDMap = Name.CIDFontType2, Name.Identity
        descriptor.FontFile2 = pdf.make_stream(subset.blob.data, Length1=len(subset.blob))
    else:
        font.Subtype = Name.CIDFontType0
        outlines = subset.reference_table("CFF ").data
        descriptor.FontFile3 = pdf.make_stream(outlines, Subtype=Name.CIDFontType0C)
    rows = [f"<{id:04x}> <{text.encode('utf-16-be').hex()}>" for id, text in sorted(texts.items())]
    sections = (
        rows[at : at + _MOST_IN_A_SECTION] for at in range(0, len(rows), _MOST_IN_A_SECTION)
    )
    mapping = "\n".join(
        "\n".join([f"{len(each)} beginbfchar", *each, "endbfchar"]) for each in sections
    )
    return pdf.make_indirect(
        Dictionary(
            Type=Name.Font,
            Subtype=Name.Type0,
            BaseFont=name,
            Encoding=Name("/Identity-H"),
            DescendantFonts=[pdf.make_indirect(font)],
            ToUnicode=pdf.make_stream(_CMAP.format(mapping).encode()),
        )
    )
