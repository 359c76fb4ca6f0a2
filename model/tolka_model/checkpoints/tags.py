"""One spelling for each language, whatever a model or a person calls it."""

import langcodes

# `no` is Bokmål in practice. The others are the private codes of M2M-100 and OPUS-MT.
ALIASES = {"no": "nb", "ns": "nso", "pob": "pt-BR"}


def standard_tag(code: str) -> str | None:
    """The shortest BCP 47 tag that means the same: `zho_Hans` is `zh`, and `iw` is `he`.

    A script stays only if it is not the language's usual one: `zh-TW` is `zh-Hant-TW`.
    None if the code names no language.
    """
    try:
        parsed = langcodes.Language.get(code).prefer_macrolanguage()
    except ValueError:
        return None
    if parsed.language in ALIASES:
        parsed = parsed.update(langcodes.Language.get(ALIASES[parsed.language]))
    language = langcodes.Language.make(parsed.language)
    if not parsed.language or parsed.language.startswith("x-") or not language.is_valid():
        return None

    script = parsed.script
    if not script and parsed.language == "zh":  # the region tells which Chinese script is meant
        script = parsed.maximize().script
    if script == language.maximize().script or (parsed.language, script) == ("ko", "Hang"):
        script = None
    region = parsed.territory if parsed.territory != "XX" else None  # mBART's `en_XX`
    return "-".join(filter(None, (parsed.language, script, region)))


def without_region(tag: str) -> str:
    language, *rest = tag.split("-")
    return "-".join([language, *(subtag for subtag in rest if len(subtag) == 4)])


def english_name(tag: str) -> str:
    return langcodes.Language.get(tag).display_name()
