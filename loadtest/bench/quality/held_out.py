"""Splits gettext catalogues into messages to train on, and unseen ones to test with.

python -m loadtest.bench.quality.held_out FOLDER CATALOGUE... --to de [--reverse] [--count 300]

It writes FOLDER/train.csv and FOLDER/test.csv. Test messages have one line of 4 to 30 English
words. It also scores the translation of each one's nearest training message, as a baseline.
"""

import argparse
import csv
import random
from pathlib import Path

from rapidfuzz import fuzz, process

from loadtest.bench.catalogues import read_messages
from tolka.evaluation.comparison import compare
from tolka.evaluation.messages import Message, distinct_messages
from tolka.evaluation.systems import Output
from tolka.memory.reading import read_parallel_text


def main() -> None:
    parser = argparse.ArgumentParser(description="Messages to train on, and unseen ones.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("catalogues", type=Path, nargs="+", help=".mo files")
    parser.add_argument("--to", required=True, help="the catalogues' language")
    parser.add_argument("--reverse", action="store_true", help="from that language to English")
    parser.add_argument("--count", type=int, default=300)
    arguments = parser.parse_args()

    text = read_parallel_text([str(path) for path in arguments.catalogues], "en", arguments.to)
    messages = distinct_messages(text.pairs)
    fitting = {s for path in arguments.catalogues for s, _ in read_messages(path, shortest=4)}
    test = random.Random(0).sample([m for m in messages if m.source in fitting], arguments.count)
    # Neither side of a test message is seen in training, in any letter case.
    unseen = {side.casefold() for message in test for side in message}
    train = [m for m in messages if unseen.isdisjoint(side.casefold() for side in m)]
    languages = ("en", arguments.to)
    if arguments.reverse:
        train, test = ([Message(t, s) for s, t in part] for part in (train, test))
        languages = languages[::-1]

    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, part in (("train", train), ("test", test)):
        with (arguments.folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([languages, *part])

    sources = [message.source for message in train]
    similarity = process.cdist([message.source for message in test], sources, scorer=fuzz.ratio)
    nearest = Output("nearest", [train[index].target for index in similarity.argmax(1)])
    [scores] = compare(test, [nearest], languages[1]).systems
    print(f"{len(train):,} to train on, and {len(test)} to test with.")
    print(f"The nearest earlier translation: chrF {scores.chrf:.1f}, BLEU {scores.bleu:.1f}")


if __name__ == "__main__":
    main()
