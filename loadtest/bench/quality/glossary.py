"""Translates catalogue messages with a glossary that is taken from their human translations.

    python -m loadtest.bench.quality.glossary CATALOGUE.mo... --to de [--against CHECKOUT]

CHECKOUT is a folder with another version of Tolka, which translates the same messages. The terms
are chosen and counted without the product's own matching, so that it does not judge itself.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loadtest.bench.catalogues import read_messages
from loadtest.bench.workload import Workload

_WORD = re.compile(r"(?<![\w%\-/.<=])[^\W\d_]{3,}(?![\w\-/>=])")
_NOUN = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Tt]his) ([a-z]{3,})(?=$|[.,:]| (?:of|is|to|in|for)\b)")
_LEAST_DICE, _FEWEST_MESSAGES = 0.5, 4

# Uses only the public API, so that any version can run it.
_PROGRAM = """
import json, sys, tolka
from concurrent.futures import ThreadPoolExecutor
language, cases = json.load(sys.stdin)
with tolka.Translator(model="google-t5/t5-small") as translator, ThreadPoolExecutor(32) as pool:
    run = lambda case: translator.translate(case[0], language, source_lang="en", glossary=case[1])
    json.dump([[each.text, bool(each.warnings)] for each in pool.map(run, cases)], sys.stdout)
"""


@dataclass(frozen=True)
class Case:
    source: str
    reference: str
    glossary: dict[str, str]


def extract_terms(messages: list[tuple[str, str]]) -> dict[str, str]:
    """Each English noun, with the word that most often shares its messages (Dice's coefficient)."""
    nouns = {noun for source, _ in messages for noun in _NOUN.findall(source)}
    sources: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    together: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for source, target in messages:
        words = sorted(set(_WORD.findall(target)))
        targets.update(words)
        for noun in nouns.intersection(_WORD.findall(source.lower())):
            sources[noun] += 1
            together[noun].update(words)
    terms = {}
    for noun, counts in sorted(together.items()):
        dice = {word: 2 * n / (sources[noun] + targets[word]) for word, n in counts.items()}
        best = max(dice, key=lambda word: dice[word], default="")
        is_plural = noun.endswith("s") and noun[:-1] in sources
        if counts[best] >= _FEWEST_MESSAGES and dice[best] >= _LEAST_DICE and not is_plural:
            terms[noun] = best
    return terms


def read_cases(catalogue: Path, count: int) -> list[Case]:
    """Messages of 4 to 30 words, each with the terms that its translator used in it."""
    terms, cases = extract_terms(read_messages(catalogue)), []
    for source, reference in read_messages(catalogue, shortest=4):
        words = set(_WORD.findall(source.lower()))
        glossary = {
            noun: term
            for noun, term in terms.items()
            if words & {noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies"} and has(reference, term)
        }
        if glossary:
            cases.append(Case(source, reference, glossary))
    return cases[:count]


def has(text: str, term: str) -> bool:
    """With any ending, in a compound, and with other accents: `Einträge` has `Eintrag`."""
    text, term = (
        "".join(c for c in unicodedata.normalize("NFD", each) if not unicodedata.combining(c))
        for each in (text.lower(), term.lower())
    )
    return term in text


def translate(cases: list[Case], language: str, checkout: Path) -> list[tuple[str, bool]]:
    """Each translation, and whether it has a warning."""
    paths = os.pathsep.join(str(checkout.resolve() / part) for part in ("model", "service"))
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM],
        input=json.dumps([language, [(case.source, case.glossary) for case in cases]]).encode(),
        env=os.environ | {"PYTHONPATH": paths},
        stdout=subprocess.PIPE,
        check=True,
    )
    return [(text, warned) for text, warned in json.loads(done.stdout)]


def chrf(cases: list[Case], texts: Sequence[str], part: Sequence[int], language: str) -> str:
    work = Workload([cases[i].source for i in part], [cases[i].reference for i in part], language)
    return f"{work.chrf([texts[i] for i in part]):.2f}" if part else ""


def main() -> None:
    parser = argparse.ArgumentParser(description="Glossaries, on gettext catalogues.")
    parser.add_argument("catalogues", type=Path, nargs="+")
    parser.add_argument("--to", required=True, help="the language of the catalogues")
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    parser.add_argument("--messages", type=int, default=80, help="from each catalogue")
    parser.add_argument("--save", type=Path, help="write every translation to this JSON file")
    arguments = parser.parse_args()

    cases = [case for path in arguments.catalogues for case in read_cases(path, arguments.messages)]
    here, bare = Path(__file__).parents[3], [Case(c.source, c.reference, {}) for c in cases]
    runs = {"No glossary": (bare, here), "Glossary": (cases, here)}
    if arguments.against:
        runs["Glossary, the other version"] = cases, arguments.against
    print(f"{len(cases)} messages, {sum(len(case.glossary) for case in cases)} terms\n")
    print("| Run | chrF | chrF where the model chose another word | All terms | Warned of |")
    print("| --- | --- | --- | --- | --- |")
    saved, overruled = [vars(case).copy() for case in cases], None
    for name, (given, checkout) in runs.items():
        texts, warned = zip(*translate(given, arguments.to, checkout), strict=True)
        lacking = []
        for index, (case, text) in enumerate(zip(cases, texts, strict=True)):
            saved[index][name] = text
            if not all(has(text, term) for term in case.glossary.values()):
                lacking.append(index)
        overruled = lacking if overruled is None else overruled  # those of the first run
        scores = (chrf(cases, texts, part, arguments.to) for part in (range(len(cases)), overruled))
        shares = f"{1 - len(lacking) / len(cases):.1%} | {sum(warned) / len(cases):.1%}"
        print(f"| {name} | {' | '.join(scores)} | {shares} |", flush=True)
    if arguments.save:
        arguments.save.write_text(json.dumps(saved, ensure_ascii=False, indent=1), "utf-8")


if __name__ == "__main__":
    main()
