"""Languages and scripts as office programs see them.

They choose a spelling checker by the language. And they keep bold, italics and size apart for
groups of scripts: Latin and its like, East Asian ones, and *complex* ones such as Arabic and Thai.
"""

from dataclasses import dataclass
from functools import lru_cache

import regex
from babel import Locale, UnknownLocaleError
from langcodes import Language, tag_is_valid

_FROM_RIGHT = ("Arab", "Hebr", "Nkoo", "Syrc", "Thaa")
_COMPLEX = (
    *_FROM_RIGHT,
    *("Beng", "Deva", "Gujr", "Guru", "Khmr", "Knda", "Laoo", "Mlym", "Mymr", "Orya", "Sinh"),
    *("Taml", "Telu", "Thai", "Tibt"),
)
_EAST_ASIAN = ("Hang", "Hani", "Hira", "Kana")


@dataclass(frozen=True)
class ProofingLanguage:
    tag: str  # with a region, as in de-DE: Word has no dictionary for a bare de
    is_right_to_left: bool
    is_east_asian: bool
    is_complex: bool


@lru_cache(maxsize=256)
def proofing_language(target_lang: str) -> ProofingLanguage | None:
    if not target_lang or not tag_is_valid(target_lang):
        return None
    full = Language.get(target_lang).maximize()
    script = full.script if full.language in ("az", "bs", "sr", "uz") else None  # they have two
    tag = "-".join(filter(None, [full.language, script, full.territory]))
    try:
        is_right_to_left = Locale.parse(f"{full.language}_{full.script}").text_direction == "rtl"
    except (ValueError, UnknownLocaleError):
        is_right_to_left = False
    is_complex = is_right_to_left or full.script in _COMPLEX
    return ProofingLanguage(tag, is_right_to_left, full.language in ("ja", "ko", "zh"), is_complex)


def is_written_from_right(text: str) -> bool:
    return _is_mostly(text, _FROM_RIGHT)


def is_complex(text: str) -> bool:
    return _is_mostly(text, _COMPLEX)


def is_east_asian(text: str) -> bool:
    return _is_mostly(text, _EAST_ASIAN)


def _is_mostly(text: str, scripts: tuple[str, ...]) -> bool:
    letters = regex.sub(r"\P{L}+", "", text)
    others = regex.sub("[" + "".join(rf"\p{{{each}}}" for each in scripts) + "]+", "", letters)
    return 2 * len(others) < len(letters)
