"""Which language a text is in: py3langid's evidence, weighed by what we expect to be sent."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

import langcodes

from tolka.languages.ngrams import NgramModel
from tolka_model.checkpoints.tags import standard_tag, without_region

SAMPLE = 300  # characters, from each of a long text's start, middle and end
NEGLIGIBLE = 1e-6  # a probability that no expectation could make up for
FEWEST_LETTERS = 12  # that can rule a language out
EXPECTED_ODDS = 20.0
RULED_OUT = 0.05
NOT_PROSE = re.compile(
    r"(?:https?://|www\.)[!-\u024f]+|(?<![!-~])[!-~]+@[!-~]+"  # addresses
    r"|</?[a-zA-Z][^<>]*>|\{[^{}\s]*\}|%\(\w+\)\w|`[^`]*`"  # tags, placeholders and code
    r"|[\d_\ufffc\ud800-\udfff]+",
    re.ASCII,
)
# Short text in the standard language is often taken for one of these.
VARIETIES = {"wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "hbo": "he", "grc": "el"}


class Detector:
    """Immutable, and a second's work to load, so `shared_detector` makes just one."""

    def __init__(self) -> None:
        self._model = NgramModel()
        labels = self._model.labels - {"zxx"}  # "no language"
        self._tags = {label: tag for label in labels if (tag := standard_tag(label))}
        self.languages = frozenset(self._tags.values()) | {"zh-Hant"}
        described = {tag: langcodes.Language.get(tag) for tag in self._tags.values()}
        # The model takes every language for equally likely. Those with more writers are likelier.
        self._prior = {t: max(d.writing_population(), 1e6) ** 0.5 for t, d in described.items()}
        self._latin = {t for t, d in described.items() if d.maximize().script == "Latn"} | {"sr"}

    def rank(self, text: str, odds: Mapping[str, float]) -> list[tuple[str, float]]:
        """Languages and their probabilities, best first.

        `odds` says how many times likelier than usual some languages are. That decides for a
        word or two, and counts for little against a whole sentence.
        """
        prose = NOT_PROSE.sub(" ", _sample(text))
        ranking = self._rank(prose, odds)
        best_odds = odds.get(ranking[0][0], 1.0)
        has_rival = any(odds.get(tag, 1.0) > best_odds for tag, _ in ranking)
        if has_rival and (plain := _without_accents(prose)) != prose:
            # A few borrowed words, as in "The café serves crème brûlée", are no proof.
            # Taking accents away is a favour already, so this second look leans less.
            second = self._rank(plain, {tag: value**0.5 for tag, value in odds.items()})
            ranking = second if odds.get(second[0][0], 1.0) > best_odds else ranking
        return ranking

    def rules_out(self, text: str, tag: str) -> bool:
        """Whether a text that should be in this language is plainly in another."""
        language = without_region(tag)
        if language not in self.languages or self._tags.get(self._model.best(text)) == language:
            return False
        if sum(map(str.isalpha, text)) < FEWEST_LETTERS:
            return False
        ranking = self._rank(NOT_PROSE.sub(" ", _sample(text)), {language: EXPECTED_ODDS})
        base = language.partition("-")[0]
        own = sum(share for other, share in ranking if other.partition("-")[0] == base)
        return own < RULED_OUT and ranking[0][1] > 0.5

    def _rank(self, prose: str, odds: Mapping[str, float]) -> list[tuple[str, float]]:
        scores: dict[str, float] = defaultdict(float)
        is_ascii = prose.isascii()
        for label, probability in self._model.rank(prose, NEGLIGIBLE):
            if tag := self._tags.get(label):
                fits_script = 1.0 if tag in self._latin or not is_ascii else 1e-4
                language = tag if tag in odds else VARIETIES.get(tag, tag)
                scores[language] += probability * self._prior[tag] * fits_script
        if "zh" in scores and _is_traditional(prose):
            scores["zh-Hant"] = scores.pop("zh")
        weighed = {language: score * odds.get(language, 1.0) for language, score in scores.items()}
        total = sum(weighed.values())
        if not total:  # certainly no language at all
            return self._rank("", odds)
        return sorted(((tag, w / total) for tag, w in weighed.items()), key=lambda item: -item[1])


@cache
def shared_detector() -> Detector:
    return Detector()


def _sample(text: str) -> str:
    text = text.strip()
    if len(text) <= 3 * SAMPLE:
        return text
    middle = (len(text) - SAMPLE) // 2
    return " ".join((text[:SAMPLE], text[middle : middle + SAMPLE], text[-SAMPLE:]))


def _without_accents(text: str) -> str:
    bare = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)


def _is_traditional(text: str) -> bool:
    """Each script has an old encoding, which lacks the characters peculiar to the other."""
    han = "".join(re.findall("[\u4e00-\u9fff]+", text))
    return len(han.encode("big5", "ignore")) > len(han.encode("gb2312", "ignore"))
