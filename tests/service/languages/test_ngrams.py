import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from tolka.languages.ngrams import NgramModel

TEXTS = [
    "",
    "a",
    "\0\0 42",
    "Hello",
    "THE MEETING IS CANCELLED",
    "Die Sitzung wurde auf nächste Woche verschoben, weil der Raum belegt ist.",
    "Le cafe\u0301 est ferme\u0301 le dimanche.",
    "Sastanak je odložen za sledeću nedelju. Састанак је одложен.",
    "会议推迟到下周。",
    "बैठक अगले सप्ताह तक स्थगित कर दी गई है।",
    "half a pair \ud83d",
    "again and " * 500,
]


def test_the_probabilities_are_py3langids_own():
    ours = NgramModel()
    theirs = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    for text in TEXTS:
        assert dict(ours.rank(text, 0)) == pytest.approx(dict(theirs.rank(text)), abs=1e-4), text
    for text in TEXTS[3:7]:
        assert ours.best(text) == ours.rank(text, 1e-6)[0][0] == theirs.classify(text)[0]
