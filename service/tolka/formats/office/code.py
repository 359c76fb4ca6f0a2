"""Which text of an Office file is code: that in a style for code, or in a fixed-width font."""

import re
from collections.abc import Iterable

from tolka.formats.template import Template
from tolka.text.words import has_letters, pattern

# As Word, LibreOffice and pandoc name them, and as writers name their own.
_CODE_STYLE = re.compile(
    r"HTML(?:Code|Preformatted)|SourceText|\w+Tok"
    r"|(?i:(?:source|inline|block|program|computer)?(?:code|verbatim)"
    r"(?:block|inline|line|listing|sample|snippet|text)?(?:char|zchn)?\d*)"
)
_TEXT_FILE_STYLES = ("plaintext", "preformattedtext")  # any .txt file or e-mail gets these
_FIXED_WIDTH = re.compile(
    r"mono\b|\b(?:monospaced?|code|consolas?|courier\w*|menlo|monaco|inconsolata|cousine"
    r"|lucida console|fixedsys|iosevka)\b",
    re.IGNORECASE,
)
_SENTENCES = pattern(r"""
    (?! .* (?: [=_{}<>\\|\#] | \w\( | // ) ) \p{Pi}?["']? [\p{Lu}\p{Lo}] .* [.!?…。！？] \p{P}?
""")


def is_code_style(name: str) -> bool:
    return bool(_CODE_STYLE.fullmatch(_bare(name)))


def is_fixed_width(font: str) -> bool:
    return bool(_FIXED_WIDTH.search(font))


def has_fixed_width(styles: Iterable[tuple[str, str]]) -> bool:
    """From the name and the font of a style, and of each that it inherits from."""
    for name, font in styles:
        if _bare(name).lower() in _TEXT_FILE_STYLES:
            return False
        if font:
            return is_fixed_width(font)
    return False


def may_be_code(text: str) -> bool:
    """For text in a fixed-width font. Letters and screenplays are typed in such fonts too."""
    return has_letters(text) and not _SENTENCES.fullmatch(" ".join(text.split()))


def warn_of_code(text: str, template: Template) -> None:
    start = " ".join(text.split())[:60]
    template.warn("untranslated", f"“{start}” is in a fixed-width font, so it is left as code.")


def _bare(name: str) -> str:
    """OpenDocument writes a space in a name as `_20_`, and Word's ids leave it out."""
    return re.sub("_(?:20_)?|[ -]", "", name)
