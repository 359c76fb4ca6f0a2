"""Recovers letters that a model knows how to use but has no token for.

T5 was trained on `Öffnen` and `cœur` with an unknown token in place of one letter, and writes them
that way. Few words of a language have each such letter, so the letters around the hole tell which.
"""

from tolka.text.words import HOLE, WORD

# The missing letter is in brackets, and ^ and $ are the ends of the word.
_STEMS = {
    "de": """
        ^[Ä]nd ^[Ä]rzt ^[Ä]rg ^[Ä]rm ^[Ä]ra$ ^[Ä]gy ^[Ä]gä ^[Ä]gi ^[Ä]th ^[Ä]tz ^[Ä]tna ^[Ä]hn
        ^[Ä]hr ^[Ä]uß ^[Ä]uss ^[Ä]lte ^[Ä]mt ^[Ä]pf ^[Ä]qu ^[Ä]ng ^[Ä]ste$ ^[Ä]sten$ ^[Ä]sth
        ^[Ä]cht ^[Ä]cker ^[Ä]xt ^[Ä]on ^[Ö]ff ^[Ö]st ^[Ö]l ^[Ö]k ^[Ö]rt ^[Ö]f ^[Ö]d ^[Ö]z
        ^[Ö]se ^[Ü]b
    """,
    "fr": """
        ^[À]$ ^[Ç]a$ ^[Ê]tre ^[Ê]tes ^[Î]le ^[Â]g ^[Â]me [œ]uvr c[œ]ur s[œ]ur h[œ]ur
        m[œ]urs [œ]uf v[œ]u n[œ]ud [œ]illet ^[œ]il f[œ]t ^[œ]so ^[œ]stro ^[œ]cum ^[œ]dè ranc[œ]u
        na[ï]f na[ï]v ha[ï]t ha[ï]r ma[ï]s la[ï]c la[ï]q a[ï]land a[ï]wan a[ï]que a[ï]ne a[ï]da
        a[ï]djan a[ï]en o[ï]d o[ï]n o[ï]q o[ï]s e[ï]t ba[ï]$ ha[ï]$ wa[ï] sa[ï]d ou[ï]e ou[ï]g
        no[ë]l ra[ë]l ha[ë]l cano[ë] citro[ë]n igu[ë] igu[ï]t
    """,
    "ro": """
        ^[Ș]i$ ^[Ș]ti ^[Ș]te ^[Ș]ef ^[Ș]ed ^[Ș]co ^[Ș]ase ^[Ș]apte ^[Ș]ans ^[Ș]o ^[Ș]ir ^[Ș]erb
        ^[Ș]a ^[Ț]ar ^[Ț]ăr ^[Ț]in ^[Ț]ig ^[Ț]es ^[Î]n ^[Î]m ^[Î]i ^[Î]l$ ^[Î]ș ^[Î]ț ^[Ă]s ^[Ă]l
    """,
}
_BY_LANGUAGE = {  # longest first, as (the stem with its hole, the letter)
    language: sorted(
        (
            (f"{before}{HOLE}{after}", letter)
            for stem in stems.split()
            for before, letter, after in [stem.replace("]", "[").split("[")]
        ),
        key=lambda entry: -len(entry[0]),
    )
    for language, stems in _STEMS.items()
}


def fill_holes(text: str, language: str) -> str:
    """The text at the same length, with a letter in each hole that has only one answer."""
    if HOLE not in text:
        return text
    stems = _BY_LANGUAGE.get(language.partition("-")[0], [])

    def filled(word: str) -> str:
        if word.count(HOLE) == 1:
            whole = f"^{word.lower()}$"
            for stem, letter in stems:
                if stem in whole:
                    return word.replace(HOLE, letter)
        return word

    return WORD.sub(lambda word: filled(word[0]), text)
