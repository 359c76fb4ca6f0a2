"""A font of the source file: what its codes mean, how wide they are, and what it looks like."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, count
from statistics import median
from typing import Any, NamedTuple

import pikepdf
from pdfminer.cmapdb import CMapDB
from pdfminer.pdffont import PDFCIDFont, PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.pdftypes import PDFStream
from pdfminer.psparser import LIT

from tolka.errors import TolkaError
from tolka.formats.fitting.fonts import FontStyle, is_serif
from tolka.formats.office.code import is_fixed_width
from tolka.formats.pdf.file import PdfFile, lookup, unpacked
from tolka.text.words import HOLE

logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of what any viewer forgives

_MATH = re.compile(
    r"math|^symbol|opensymbol|dings|dingbats|awesome|^(?:cm|r?[tpn]x|newtx|newpx)b?(?:mi|sy|ex)"
    r"|^(?:msam|msbm|eu[frse][mbx]|rsfs|stmary|wasy|lasy|bbm|dsrom|mt(?:mi|sy|ex|2)|mt-?extra)",
    re.IGNORECASE,
)
_TYPEWRITER = re.compile(
    r"mono?(?![a-z])|monl|courier|consol|typewriter|^(?:cm|sf|ec|t1?x)\w*tt", re.I
)
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|[-,]bd|^(?:cm|sf|ec)\w*bx|^cmb\d|TB$", re.I)
_ITALIC = re.compile(r"(?i:ital|obli|slant|^(?:cm|sf|ec)\w*(?:ti|sl|si|bi)\d)|It$|TI$")
_SERIF_FLAG, _ITALIC_FLAG = 2, 64
_BOLD_WEIGHTS = 600, 700, 800, 900, "Bold"
_USUAL_WIDTH = 0.52  # of a letter, in ems
_UNUSED = ("/CharProcs", "/Resources", "/FontFile3", "/CIDToGIDMap", "/CIDSet", "/Metadata")
_DEEPEST, _MOST_OBJECTS = 6, 500_000
_NARROW, _WIDE = set("ilI"), set("mwMWDNO")
_TEX_GLYPH = re.compile(r"/a\d+")
_OT1_LIGATURES = {11: "ff", 12: "fi", 13: "fl", 14: "ffi", 15: "ffl"}
_T1_LIGATURES = {code + 16: text for code, text in _OT1_LIGATURES.items()}
_OT1 = _OT1_LIGATURES | {25: "ß", 34: "”", 92: "“", 123: "–", 124: "—"}
_T1 = _T1_LIGATURES | {16: "“", 17: "”", 18: "„", 19: "«", 20: "»", 21: "–", 22: "—"}
_T1 |= {code: chr(code) for code in range(192, 255)} | {215: "Œ", 247: "œ", 255: "ß"}
_LONGEST_CODE = 4  # bytes
_CID_SECTION = re.compile(rb"begincid(?:range|char)([\s\w<>]*?)endcid")
_CID_RANGE = re.compile(rb"<(\w+)>\s*(?:<(\w+)>\s*)?(\d+)")
_BASE_CMAP = re.compile(rb"/([\w-]+)\s+usecmap")


class Code(NamedTuple):
    text: str  # HOLE if the font does not say
    width: float  # for a size of 1
    raw: bytes


class SourceFont:
    def __init__(self, dictionary: pikepdf.Object, resource: str) -> None:
        self.resource = resource  # its name, for drawing with it again
        spec = _for_pdfminer(dictionary, count())
        name = re.sub(r"^[A-Z]{6}\+", "", getattr(spec.get("BaseFont"), "name", ""))
        if "Widths" in spec:
            spec["BaseFont"] = LIT("own")  # or pdfminer prefers a standard font's widths
        self._font: PDFFont = PDFResourceManager().get_font(None, spec)
        self._codes: dict[bytes, Code | None] = {}
        self._has_map = isinstance(dictionary.get("/ToUnicode"), pikepdf.Stream)
        self._ranges: list[tuple[bytes, bytes, int]] = []  # codes, with the first one's CID
        encoding = lookup(dictionary, "/Encoding")
        if isinstance(self._font, PDFCIDFont) and isinstance(encoding, pikepdf.Stream):
            cmap = unpacked(encoding)  # pdfminer reads only those that have a standard name
            if base := _BASE_CMAP.search(cmap):
                self._font.cmap = CMapDB.get_cmap(base[1].decode())
            self._ranges = [
                (bytes.fromhex(low.decode()), bytes.fromhex((high or low).decode()), int(cid))
                for section in _CID_SECTION.findall(cmap)
                for low, high, cid in _CID_RANGE.findall(section)
            ]
        descriptor, flags = self._font.descriptor, self._font.flags
        serif = is_serif(name)
        self.is_math = bool(_MATH.search(name))
        mode = encoding.get("/WMode") if isinstance(encoding, pikepdf.Stream) else 0
        self.is_vertical = self._font.is_vertical() or mode == 1
        self.style = FontStyle(
            family=re.split("[-,]", name)[0],
            is_bold=bool(_BOLD.search(name)) or descriptor.get("FontWeight") in _BOLD_WEIGHTS,
            is_italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
            is_fixed_width=bool(_TYPEWRITER.search(name))
            or is_fixed_width(name)
            or self._has_one_width(),
            is_serif=bool(flags & _SERIF_FLAG) if serif is None else serif,
        )
        self.em = 1.0  # its real size, for a size of 1
        if dictionary.get("/Subtype") == "/Type3":  # it may be drawn in any unit
            widths = [abs(w * self._font.hscale) for w in self._font.widths.values() if w]
            em = median(widths or [_USUAL_WIDTH]) / _USUAL_WIDTH
            self.em = 1.0 if 0.4 < em < 2.5 else em
            if any(_TEX_GLYPH.fullmatch(each) for each in lookup(dictionary, "/CharProcs") or ()):
                self.style = self.style._replace(is_serif=True)
                self._name_tex_glyphs()

    def _has_one_width(self) -> bool:
        """A narrow letter and a wide one show it, whatever the font's name."""
        if isinstance(self._font, PDFCIDFont):
            return False
        codes = [code for byte in range(256) if (code := self._code(bytes([byte]))) and code.width]
        narrow, wide = ({c.width for c in codes if c.text in each} for each in (_NARROW, _WIDE))
        return bool(narrow) and narrow == wide

    def _name_tex_glyphs(self) -> None:
        """TeX's bitmap fonts only number their glyphs. The ligatures tell its encodings apart."""
        used = {code for code, width in self._font.widths.items() if width}
        table = _OT1 if used & {*_OT1_LIGATURES} and not used & {*_T1_LIGATURES} else _T1
        for number, text in () if self._has_map else table.items():
            raw = bytes([number])
            self._codes[raw] = Code(text, self._font.char_width(number), raw)

    def decode(self, string: bytes) -> list[Code]:
        """A code has one to four bytes."""
        known, codes, start = self._codes, [], 0
        for end in range(1, len(string) + 1):
            raw = string[start:end]
            if code := known[raw] if raw in known else known.setdefault(raw, self._code(raw)):
                codes.append(code)
                start = end
            elif len(raw) == _LONGEST_CODE:
                raise ValueError("an unknown encoding")
        return codes

    def _code(self, raw: bytes) -> Code | None:
        """None if it is not a whole code."""
        number = int.from_bytes(raw)
        own = (
            first + number - int.from_bytes(low)
            for low, high, first in self._ranges
            if len(low) == len(raw) and low <= raw <= high
        )
        if (cid := next(chain(own, self._font.decode(raw)), None)) is None:
            return None
        try:
            text = self._font.to_unichr(number if self._has_map else cid)
        except PDFUnicodeNotDefined:
            text = HOLE
        if text.isspace():
            text = " "
        elif not text or any(unicodedata.category(each) in ("Cc", "Co", "Cs") for each in text):
            text = HOLE
        elif "\ufb00" <= text[0] <= "\ufb06" or "\u2e80" <= text[0] <= "\u2fdf":
            text = unicodedata.normalize("NFKC", text)  # a ligature, or a radical for its ideograph
        return Code(text, self._font.char_width(cid), raw)


def read_font(file: PdfFile, dictionary: Any) -> SourceFont | None:
    """None if it cannot be read."""
    name = file.resource("/Font", dictionary)
    if name not in file.fonts:
        try:
            file.fonts[name] = SourceFont(dictionary, name)
        except (MemoryError, TolkaError):
            raise
        except Exception:  # pdfminer has no one error for a broken font
            file.fonts[name] = None
    font: SourceFont | None = file.fonts[name]
    return font


def _for_pdfminer(value: object, seen: Iterator[int], depth: int = 0) -> Any:
    if next(seen) > _MOST_OBJECTS:
        raise ValueError("its objects hold each other")
    if depth > _DEEPEST:
        return None
    if isinstance(value, pikepdf.Dictionary | pikepdf.Stream):
        used = (key for key in value.keys() if key not in _UNUSED)  # noqa: SIM118
        fields = {key[1:]: _for_pdfminer(value[key], seen, depth + 1) for key in used}
        if isinstance(value, pikepdf.Dictionary):
            return fields
        fields.pop("Filter", None)
        return PDFStream(fields, unpacked(value))
    if isinstance(value, pikepdf.Array):
        return [_for_pdfminer(each, seen, depth + 1) for each in value]
    if isinstance(value, pikepdf.Name):
        return LIT(bytes(value)[1:].decode(errors="replace"))
    if isinstance(value, pikepdf.String):
        return bytes(value)
    return float(value) if isinstance(value, Decimal) else value
