"""How often detection is right, on a folder with one file of sentences a language, as `de.txt`.

python -m loadtest.bench.detection FOLDER
"""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

import typer

from loadtest.corpus import read_corpus
from tolka.languages.detector import shared_detector
from tolka.languages.router import SOURCE_ODDS


def first_words(sentence: str, language: str) -> str:
    """Three. Chinese has no spaces, and about five characters to three words."""
    return sentence[:5] if language == "zh" else " ".join(sentence.split()[:3])


def accuracy(texts: Sequence[str], language: str, served: Iterable[str]) -> str:
    odds = dict.fromkeys(served, SOURCE_ODDS)
    found = (shared_detector().rank(text, odds)[0][0] for text in texts)
    return f"{mean(tag == language for tag in found):.1%}"


def main(folder: Path) -> None:
    corpus = {path.stem: read_corpus(path) for path in folder.glob("*.txt")}
    shared_detector()
    print("language | sentences: all served, English served | first words: the same | CPU ms")
    for language, sentences in sorted(corpus.items()):
        started = time.process_time()
        whole = [accuracy(sentences, language, served) for served in (corpus, ["en"])]
        milliseconds = 1000 * (time.process_time() - started) / (2 * len(sentences))
        beginnings = [first_words(sentence, language) for sentence in sentences]
        short = [accuracy(beginnings, language, served) for served in (corpus, ["en"])]
        print(" | ".join([language, *whole, *short, f"{milliseconds:.2f}"]))


if __name__ == "__main__":
    typer.run(main)
