"""The OPUS-MT models on the hub, to and from English. docs/downloads.md has the reasons."""

from collections.abc import Iterator

from tolka.models.entry import Entry

APACHE, CC_BY = "apache-2.0", "cc-by-4.0"

# Each generation of models: what its names start with, its licence, and about its bytes.
_BASE = "Helsinki-NLP/opus-mt-", None, 300_000_000  # the licence varies
_TC_BASE = "Helsinki-NLP/opus-mt-tc-base-", CC_BY, None
_TC_BIG = "Helsinki-NLP/opus-mt-tc-big-", CC_BY, 470_000_000
_TC_2024 = "Helsinki-NLP/opus-mt-tc-bible-big-", APACHE, 960_000_000  # on all of OPUS, too
_FUGU = "staka/fugumt-", "cc-by-sa-4.0", None  # OPUS-MT has none that writes usable Japanese
_BASE_LICENCES = {
    **dict.fromkeys(["de-en", "en-ru", "en-zh"], APACHE),
    **dict.fromkeys(["en-de", "ru-en", "zh-en"], CC_BY),
}

_BOTH_WAYS = "af ar bg ca cs da de es et eu fi fr hi hu id is it mt nl ru sk sq sv uk vi"

# Best first: the generation, the rest of the name, and the languages.
_TO_ENGLISH = [
    (_TC_2024, "iir-en", "bn gu hi mr ur"),
    *((_BASE, f"{code}-en", code) for code in _BOTH_WAYS.split()),
    *((_BASE, f"{code}-en", code) for code in ("ja", "ko", "pl", "th", "tr")),
    (_BASE, "grk-en", "el"),
    (_BASE, "ROMANCE-en", "pt ro"),
    (_BASE, "roa-en", "gl"),
    (_BASE, "zh-en", "zh zh-Hant"),
    (_TC_BIG, "gmq-en", "da is nb nn sv"),
    (_TC_BIG, "he-en", "he"),
    (_TC_BIG, "lt-en", "lt"),
    (_TC_BIG, "lv-en", "lv"),
    (_TC_BIG, "zle-en", "be ru uk"),
    (_TC_BIG, "zls-en", "bg bs hr sl sr sr-Latn"),
    (_TC_2024, "dra-en", "kn ml ta te"),
    (_TC_2024, "ira-deu_eng_fra_por_spa", "fa"),
    (_FUGU, "ja-en", "ja"),
]
_FROM_ENGLISH = [
    (_TC_2024, "deu_eng_fra_por_spa-iir", "bn fa fa-AF gu hi mr ur"),
    *((_BASE, f"en-{code}", code) for code in _BOTH_WAYS.split()),
    *((_BASE, f"en-{code}", code) for code in ("el", "he", "ro")),
    (_BASE, "en-roa", "gl"),
    (_BASE, "en-zh", "zh zh-Hant"),
    (_BASE, "en-zlw", "pl"),
    (_TC_BASE, "en-sh", "bs hr sr sr-Latn"),
    (_TC_BIG, "en-gmq", "da is nb nn sv"),
    (_TC_BIG, "en-lt", "lt"),
    (_TC_BIG, "en-lv", "lv"),
    (_TC_BIG, "en-pt", "pt pt-BR"),
    (_TC_BIG, "en-tr", "tr"),
    (_TC_2024, "deu_eng_fra_por_spa-sla", "be bg cs hr pl ru sk sl sr uk"),
    (_FUGU, "en-ja", "ja"),
]


def _entries() -> Iterator[Entry]:
    for rows in (_TO_ENGLISH, _FROM_ENGLISH):
        for (start, licence, size), rest, codes in rows:
            pairs = [(c, "en") if rows is _TO_ENGLISH else ("en", c) for c in codes.split()]
            yield Entry(start + rest, tuple(pairs), licence or _BASE_LICENCES.get(rest), size)


ENTRIES = tuple(_entries())
