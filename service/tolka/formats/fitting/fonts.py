"""The system's fonts: which of them stands for a document's font, and how wide text is in it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import langcodes
import uharfbuzz as hb

_SERIF = ("Liberation Serif", "Tinos", "Times New Roman", "Noto Serif", "DejaVu Serif")
_SANS = ("Liberation Sans", "Arimo", "Arial", "Noto Sans", "DejaVu Sans")
_FIXED_WIDTH = ("Liberation Mono", "Cousine", "Courier New", "DejaVu Sans Mono")
_SAME_WIDTHS = {
    "arial": "Liberation Sans",
    "arialnarrow": "Liberation Sans Narrow",
    "helvetica": "Liberation Sans",
    "timesnewroman": "Liberation Serif",
    "times": "Liberation Serif",
    "calibri": "Carlito",
    "calibrilight": "Carlito",
    "cambria": "Caladea",
}
_REGIONS = {"Hant": "TC", "Jpan": "JP", "Kore": "KR"}  # each draws the same character its own way
_SERIF_NAME = re.compile(
    r"serif|times|roman|georgia|garamond|cambria|caladea|palatino|palladio|pagella|minion|antiqua"
    r"|bookman|century|schoolbook|baskerville|caslon|charter|libertine|utopia|termes|nimbusrom"
    r"|constantia|melior|song|simsun|ming|mincho|batang|^(?:cm|sf|ec)(?:r|bx|ti|sl|csc|b\d|cc)",
    re.IGNORECASE,
)
_SANS_NAME = re.compile(r"sans|helvet|arial|gothic|grotes|myriad|frutiger", re.IGNORECASE)
_NO_EMBEDDING = 2  # in `fsType`


class FontStyle(NamedTuple):
    family: str  # as the document names it
    is_bold: bool = False
    is_italic: bool = False
    is_fixed_width: bool = False
    is_serif: bool = False


@dataclass(frozen=True)
class Face:
    """One font of a file."""

    path: str
    index: int
    family: str
    weight: float
    is_italic: bool
    is_normal_width: bool

    @cached_property
    def font(self) -> hb.Font:
        return hb.Font(hb.Face(hb.Blob.from_file_path(self.path), self.index))

    def glyph(self, character: str) -> int | None:
        glyph: int | None = self.font.get_nominal_glyph(ord(character))
        return glyph

    def advance(self, glyph: int) -> float:
        """In ems."""
        return float(self.font.get_glyph_h_advance(glyph) / self.font.face.upem)


class Glyph(NamedTuple):
    face: Face
    id: int
    advance: float  # in ems


class Typeface:
    """Takes each character from the first font that has it: the document's, then one like it."""

    def __init__(self, style: FontStyle, language: str) -> None:
        region = _REGIONS.get(script_of(language), "SC")
        similar = _FIXED_WIDTH if style.is_fixed_width else _SERIF if style.is_serif else _SANS
        own = _bare(style.family)
        wanted = [own, _SAME_WIDTHS.get(own, ""), *similar]
        wanted += [f"Noto Serif CJK {region}"] * style.is_serif + [
            f"Noto Sans CJK {region}",
            *_SANS,
        ]
        ranks = {name: rank for rank, name in reversed(list(enumerate(map(_bare, wanted))))}

        def distance(face: Face) -> tuple[object, ...]:
            weight = abs(face.weight - (700 if style.is_bold else 400))
            rank = ranks.get(_bare(face.family), len(wanted))
            return rank, not face.is_normal_width, face.is_italic != style.is_italic, weight

        self._faces = sorted(installed(), key=distance)
        self._glyphs: dict[str, Glyph | None] = {}

    def glyph(self, character: str) -> Glyph | None:
        if character not in self._glyphs:
            found = ((face, face.glyph(character)) for face in self._faces)
            glyphs = (Glyph(face, id, face.advance(id)) for face, id in found if id)
            self._glyphs[character] = next(glyphs, None)
        return self._glyphs[character]

    def width(self, text: str) -> float:
        """In ems, without kerning. A character that no font has counts as one."""
        return sum(glyph.advance if glyph else 1 for glyph in map(self.glyph, text))


@lru_cache(256)
def typeface(style: FontStyle, language: str) -> Typeface:
    return Typeface(style, language)


def is_serif(family: str) -> bool | None:
    """None if the name does not tell."""
    return False if _SANS_NAME.search(family) else True if _SERIF_NAME.search(family) else None


def script_of(language: str) -> str:
    """As in `Latn`. Empty for what is no language's tag."""
    if not langcodes.tag_is_valid(language):
        return ""
    return langcodes.Language.get(language).maximize().script or ""


@cache
def installed() -> list[Face]:
    """Those whose outlines a PDF can hold, and whose licence allows that."""
    paths = {path for folder in _folders() for path in folder.rglob("*.[oOtT][tT][fFcC]")}
    return [face for path in sorted(paths) for face in _faces(path)]


def _folders() -> Iterator[Path]:
    home = Path(os.environ.get("HOME", "/"))
    shared = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    for folder in os.environ.get("XDG_DATA_HOME") or home / ".local/share", *shared:
        yield Path(folder, "fonts")
    yield from (home / ".fonts", home / "Library/Fonts")
    yield from map(Path, ("/Library/Fonts", "/System/Library/Fonts"))


def _faces(path: Path) -> Iterator[Face]:
    try:
        blob = hb.Blob.from_file_path(path)
    except hb.HarfBuzzError:  # a folder, a broken link, or a file that may not be read
        return
    for index in range(hb.Face(blob).count):
        face = hb.Face(blob, index)
        names = hb.OTNameIdPredefined.TYPOGRAPHIC_FAMILY, hb.OTNameIdPredefined.FONT_FAMILY
        family = next(filter(None, map(face.get_name, names)), "")
        tables, flags = set(face.table_tags), face.reference_table("OS/2").data[9:10]
        # A PDF finds a glyph of a large CFF font by its CID, which in Noto's is the glyph's id.
        has_outlines = "glyf" in tables or ("CFF " in tables and family.startswith("Noto"))
        if has_outlines and not tables & {"COLR", "sbix"} and flags != bytes([_NO_EMBEDDING]):
            value, tag = hb.Font(face).get_style_value, hb.StyleTag
            is_italic, is_normal_width = value(tag.ITALIC) > 0, value(tag.WIDTH) == 100
            yield Face(str(path), index, family, value(tag.WEIGHT), is_italic, is_normal_width)


@lru_cache(4096)
def _bare(family: str) -> str:
    """`TimesNewRomanPS` and `Times New Roman` are one."""
    return re.sub(r"\W|(?:PS)?(?:MT)?$", "", family).lower()
