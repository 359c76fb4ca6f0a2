"""How long a translation usually is. Our own models are measured for that, and a chat model not."""

# By `length_in_letters`, to English, in the translations of NTREX-128. Others count as 1.1.
_LANGUAGES = {
    0.7: "am ti",
    0.8: "he",
    0.9: "ar ff sd yue zh",
    1.0: "ba be bn bs ckb cs da dz ee en et fa fo gu hr ig ku ky lt mn nb ne nn om pa ps si sk sl "
    "sr sv te th tt ur wo zu",
    1.2: "bo de dv el es fil fj fr ga id it km ml nd nl nso ro rw sn so ss tk ty uz ve",
    1.3: "hmn ja ko mg my ta tn to ug yo",
}
_LENGTHS = {code: length for length, codes in _LANGUAGES.items() for code in codes.split()}


def usual_ratio(source_lang: str, target_lang: str) -> float:
    """Of the length of a translation to that of its source."""
    source, target = (
        _LENGTHS.get(tag.partition("-")[0], 1.1) for tag in (source_lang, target_lang)
    )
    return target / source
