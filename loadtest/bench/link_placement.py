"""How often does a link around one word land on that word's translation?

    python -m loadtest.bench.link_placement NTREX_FOLDER --to de

The right answer does not come from attention. A word's partner is the word that stands in the
human references wherever it stands in the sources. A sentence is usable when it has such a word
once, and the model's plain translation has its partner once. Words that stay the same, such as
names, are left out as too easy. Odd lines are for tuning, and even lines for reporting.
"""

import argparse
import html
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from loadtest.corpus import read_corpus
from tolka.translator import Translator

WORD = re.compile(r"\w+(?:-\w+)*")
MIN_COUNT = 4  # sentence pairs that hold both words
MIN_DICE = 0.5
MIN_LEAD = 1.2  # over the next best partner of either word, so that fixed phrases are left out


@dataclass(frozen=True)
class Case:
    sentence: str
    span: tuple[int, int]
    expected: str

    @property
    def markup(self) -> str:
        start, end = self.span
        pieces = self.sentence[:start], self.sentence[start:end], self.sentence[end:]
        return '<p>{}<a href="/">{}</a>{}</p>'.format(*(html.escape(p, False) for p in pieces))


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def learn_dictionary(sources: Sequence[str], references: Sequence[str]) -> dict[str, str]:
    """Words that are each other's best partner by the Dice coefficient."""
    sides = [[set(words(line)) for line in lines] for lines in (sources, references)]
    left, right = (Counter(word for line in side for word in line) for side in sides)
    together = Counter(pair for lines in zip(*sides, strict=True) for pair in product(*lines))
    dice = {
        (a, b): 2 * n / (left[a] + right[b]) for (a, b), n in together.items() if n >= MIN_COUNT
    }

    rivals: dict[tuple[int, str], list[float]] = {}
    for pair, score in dice.items():
        for key in enumerate(pair):
            rivals.setdefault(key, [0.0]).append(score)
    runner_up = {key: sorted(scores)[-2] for key, scores in rivals.items()}
    return {
        a: b
        for (a, b), score in dice.items()
        if score >= max(MIN_DICE, MIN_LEAD * runner_up[0, a], MIN_LEAD * runner_up[1, b])
        and a != b
        and len(a) > 3
    }


def usable(sentence: str, translation: str, dictionary: Mapping[str, str]) -> Iterator[Case]:
    source, target = Counter(words(sentence)), Counter(words(translation))
    for match in WORD.finditer(sentence):
        word = match[0].lower()
        if word in dictionary and source[word] == target[dictionary[word]] == 1:
            yield Case(sentence, match.span(), dictionary[word])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds en.txt and the target's, line for line")
    parser.add_argument("--to", default="de")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--sentences", type=int, default=200)
    parser.add_argument("--tuning", action="store_true", help="use the odd lines")
    parser.add_argument("--misses", action="store_true", help="print them")
    args = parser.parse_args()

    sources, references = (read_corpus(args.folder / f"{code}.txt") for code in ("en", args.to))
    dictionary = learn_dictionary(sources, references)
    rng = random.Random(0)
    lines = sources[0 if args.tuning else 1 :: 2]
    rng.shuffle(lines)

    cases: list[Case] = []
    with Translator(model=[args.model]) as translator:
        while lines and len(cases) < args.sentences:
            batch, lines = lines[:64], lines[64:]
            plain = translator.translate(batch, args.to, source_lang="en")
            for sentence, translation in zip(batch, plain, strict=True):
                if options := list(usable(sentence, translation.text, dictionary)):
                    cases.append(rng.choice(options))
        cases = cases[: args.sentences]
        markup = [case.markup for case in cases]
        results = translator.translate(markup, args.to, source_lang="en", format="html")

    exact = wider = 0
    for case, result in zip(cases, results, strict=True):
        linked = words(html.unescape(re.findall("<a [^>]*>(.*)</a>", result.text)[0]))
        exact += linked == [case.expected]
        wider += case.expected in linked and len(linked) == 2
        if args.misses and linked != [case.expected]:
            print(f"{case.sentence[slice(*case.span)]} -> {case.expected}: {result.text}")
    print(
        f"{args.model}, en to {args.to}, {len(cases)} sentences: on exactly the word "
        f"{exact / len(cases):.1%}, on it and one neighbour {wider / len(cases):.1%}"
    )


if __name__ == "__main__":
    main()
