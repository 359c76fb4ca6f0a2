import os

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


@pytest.mark.parametrize("cache", ["whole", "cut short", "empty", "unwritable"])
def test_the_cached_tables_give_the_same_answers(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = NgramModel().rank("Die Katze schläft.", 1e-9)
    [file] = (tmp_path / "tolka" / "detector").iterdir()
    size = file.stat().st_size
    if cache == "whole":
        monkeypatch.delattr("py3langid.modelio.load_model")
    elif cache == "unwritable":
        monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    else:
        os.truncate(file, size // 2 if cache == "cut short" else 0)
    assert NgramModel().rank("Die Katze schläft.", 1e-9) == expected
    assert file.stat().st_size == size
