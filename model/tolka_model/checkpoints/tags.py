"""One spelling for each language, whatever a model or a person calls it."""

import re
from functools import lru_cache

import langcodes

SHAPE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,4}")
ALIASES = {
    "no": "nb",  # Bokmål, in practice
    "ns": "nso",  # M2M-100's own code
    "pob": "pt-BR",  # OPUS-MT's
    "pb": "pt-BR",  # LibreTranslate's
    "zt": "zh-Hant",
    "zh-chs": "zh-Hans",  # Microsoft's
    "zh-cht": "zh-Hant",
    "fuv": "ff",  # the members that stand for these languages in NLLB
    "pbt": "ps",
    "quy": "qu",
}


def standard_tag(code: str) -> str | None:
    """The shortest BCP 47 tag that means the same: `zho_Hans` is `zh`, and `iw` is `he`.

    A script stays only if it is not the language's usual one: `zh-TW` is `zh-Hant-TW`.
    None if the code names no language.
    """
    code = code.strip().lower().replace("_", "-")
    return _standardise(code) if SHAPE.fullmatch(code) else None


@lru_cache(maxsize=1024)  # every request asks
def _standardise(code: str) -> str | None:
    try:
        parsed = langcodes.Language.get(ALIASES.get(code, code)).prefer_macrolanguage()
    except ValueError:
        return None
    if parsed.language in ALIASES:
        parsed = parsed.update(langcodes.Language.get(ALIASES[parsed.language]))
    language = langcodes.Language.make(parsed.language)
    if not parsed.language or parsed.extlangs or not language.is_valid():
        return None

    script = parsed.script
    if not script and parsed.language == "zh":  # the region tells which Chinese script is meant
        script = parsed.maximize().script
    if script == language.maximize().script or (parsed.language, script) == ("ko", "Hang"):
        script = None
    return "-".join(filter(None, (parsed.language, script, parsed.territory)))


def without_region(tag: str) -> str:
    language, *rest = tag.split("-")
    return "-".join([language, *(subtag for subtag in rest if len(subtag) == 4)])


def english_name(tag: str) -> str:
    return langcodes.Language.get(tag).display_name()


def is_group(tag: str) -> bool:
    """Such as `gem`, the Germanic languages, or `mul`."""
    return len(tag) == 3 and english_name(tag).lower().endswith("languages")
