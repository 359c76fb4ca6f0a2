"""A language's name for itself, as a menu of languages shows it, is never translated."""

import langcodes

from tolka.languages.detector import shared_detector

_LONGEST = 24  # characters


def is_autonym(text: str, source_lang: str) -> bool:
    """`Français` is one in an English text. `English` and `Hindi` are ordinary words there."""
    if len(text) > _LONGEST:
        return False
    try:
        language = langcodes.find(text)
    except LookupError:
        return False
    return (
        language.language in shared_detector().languages  # many short words name a rare language
        and language.autonym().casefold() == text.casefold()
        and language.display_name(source_lang).casefold() != text.casefold()
    )
