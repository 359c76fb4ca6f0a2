"""The target language as office programs name it. They choose a spelling checker by that."""

from dataclasses import dataclass
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from langcodes import Language, tag_is_valid


@dataclass(frozen=True)
class ProofingLanguage:
    tag: str  # with a region, as in de-DE: Word has no dictionary for a bare de
    is_right_to_left: bool
    is_east_asian: bool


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
    return ProofingLanguage(tag, is_right_to_left, full.language in ("ja", "ko", "zh"))
