"""The OPUS-MT checkpoints that `--languages` picks from."""

from tolka_model.checkpoints.prompts import Pair

PIVOT = "en"

_SYMMETRIC = "af ar bg ca cs da de es et fi fr hi hu id is it nl ru sk sv uk vi zh"
_TO_AND_FROM_ENGLISH = {
    **{code: (f"{code}-en", f"en-{code}") for code in _SYMMETRIC.split()},
    "el": ("grk-en", "en-el"),
    "he": ("tc-big-he-en", "en-he"),
    "pl": ("pl-en", "en-zlw"),
    "pt": ("ROMANCE-en", "tc-big-en-pt"),
    "ro": ("ROMANCE-en", "en-ro"),
    "tr": ("tr-en", "tc-big-en-tr"),
    "zh-Hant": ("zh-en", "en-zh"),
}

LANGUAGES = tuple(sorted(_TO_AND_FROM_ENGLISH))
CATALOGUE: dict[Pair, str] = {
    pair: f"Helsinki-NLP/opus-mt-{name}"
    for code, names in _TO_AND_FROM_ENGLISH.items()
    for pair, name in zip(((code, PIVOT), (PIVOT, code)), names, strict=True)
}
