"""The OPUS-MT models on the hub, to and from English."""

from tolka.models.entry import Entry

_SYMMETRIC = "af ar bg ca cs da de es et fi fr hi hu id is it nl ru sk sv uk vi"
_PAIRS = {
    **{f"{code}-en": f"{code}:en" for code in _SYMMETRIC.split()},
    **{f"en-{code}": f"en:{code}" for code in _SYMMETRIC.split()},
    "grk-en": "el:en",
    "en-el": "en:el",
    "tc-big-he-en": "he:en",
    "en-he": "en:he",
    "pl-en": "pl:en",
    "en-zlw": "en:pl",
    "ROMANCE-en": "pt:en ro:en",
    "tc-big-en-pt": "en:pt en:pt-BR",
    "en-ro": "en:ro",
    "tr-en": "tr:en",
    "tc-big-en-tr": "en:tr",
    "zh-en": "zh:en zh-Hant:en",
    "en-zh": "en:zh en:zh-Hant",
}

ENTRIES = tuple(
    Entry(f"Helsinki-NLP/opus-mt-{name}", tuple(p.partition(":")[::2] for p in pairs.split()))
    for name, pairs in _PAIRS.items()
)
