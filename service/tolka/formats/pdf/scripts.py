"""Which scripts a PDF can be read from and written in, and whether there is a font for one."""

from collections import Counter

from babel import Locale

from tolka.errors import TolkaError
from tolka.formats.fitting.fonts import FontStyle, script_of, typeface
from tolka.text.words import pattern

_COMMON, _MORE, _CJK = "fonts-liberation", "fonts-noto-core", "fonts-noto-cjk"
# Their letters stand one after the other, each with one glyph: some of them, and a font's package.
_WRITTEN = {
    "Latn": ("aé", _COMMON),
    "Cyrl": ("ж", _COMMON),
    "Grek": ("λ", _COMMON),
    "Armn": ("ա", _MORE),
    "Geor": ("ა", _MORE),
    "Ethi": ("ሀ", _MORE),
    "Hans": ("这", _CJK),
    "Hant": ("這", _CJK),
    "Jpan": ("の語", _CJK),
    "Kore": ("한", _CJK),
}
# In a PDF their glyphs are in the order of seeing, which is not that of reading.
_REORDERED = (
    *("Arab", "Hebr", "Syrc", "Thaa", "Deva", "Beng", "Guru", "Gujr"),
    *("Orya", "Taml", "Telu", "Knda", "Mlym", "Sinh", "Khmr", "Mymr"),
)
_REORDERED_LETTER = pattern("|".join(rf"(?P<{script}>\p{{sc={script}}})" for script in _REORDERED))


def check_target(language: str) -> None:
    script = script_of(language) or "Latn"
    if script not in _WRITTEN:
        raise _unsupported("write", script)
    letters, package = _WRITTEN[script]
    fonts = typeface(FontStyle(""), language)
    for needed, name in (letters, package), ("a1.", _COMMON):
        if not all(map(fonts.glyph, needed)):
            message = (
                f"A PDF in {_name(script)} script needs a font that this machine lacks. Install "
                f"one, such as the Debian package {name}, and restart any service."
            )
            raise TolkaError(message, "missing_font")


def reordered_scripts(text: str) -> Counter[str]:
    letters = () if text.isascii() else _REORDERED_LETTER.finditer(text)
    return Counter(str(each.lastgroup) for each in letters)


def unreadable(script: str) -> TolkaError:
    return _unsupported("read", script)


def _unsupported(verb: str, script: str) -> TolkaError:
    message = (
        f"Tolka cannot {verb} {_name(script)} script in a PDF. Translate the document that the PDF "
        "was made from, such as a Word file."
    )
    return TolkaError(message, "unsupported_script")


def _name(script: str) -> str:
    return str(Locale("en").scripts.get(script, script))
