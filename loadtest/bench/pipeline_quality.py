"""Compares the full pipeline with `raw` on NTREX: quality, speed and how often it warns.

    python -m loadtest.bench.pipeline_quality FOLDER [--every 4] [--targets de fr ro]

FOLDER holds NTREX-128 (Federmann, Kocmi and Xin, 2022) as en.txt, de.txt and so on. Speed is the
CPU time of this process, engine included. The two modes take turns, so that noise hits both alike.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from loadtest.bench.workload import Workload
from loadtest.corpus import read_corpus
from tolka.results import Translation
from tolka.translator import Translator

CHUNK_LINES = 250  # the two modes alternate after so many


@dataclass
class Run:
    translations: list[Translation] = field(default_factory=list)
    seconds: float = 0


def compare(translator: Translator, sources: list[str], target: str) -> tuple[Run, Run]:
    raw, full = Run(), Run()
    for start in range(0, len(sources), CHUNK_LINES):
        for run in (raw, full):
            began = time.process_time()
            run.translations += translator.translate(
                sources[start : start + CHUNK_LINES], target, source_lang="en", raw=run is raw
            )
            run.seconds += time.process_time() - began
    return raw, full


def main() -> None:
    parser = argparse.ArgumentParser(description="The full pipeline against raw, on NTREX.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every n-th line")
    parser.add_argument("--targets", nargs="+", default=["de", "fr", "ro"])
    arguments = parser.parse_args()

    def read(language: str) -> list[str]:
        return read_corpus(arguments.folder / f"{language}.txt")[:: arguments.every]

    sources = read("en")
    print(f"{len(sources)} lines\n")
    print("| Target | chrF, raw | chrF, full | Speed, full / raw | Lines with a warning | Codes |")
    print("| --- | --- | --- | --- | --- | --- |")
    with Translator(model="google-t5/t5-small") as translator:
        translator.translate(sources[:8], arguments.targets[0], source_lang="en")  # warm up
        for target in arguments.targets:
            raw, full = compare(translator, sources, target)
            work = Workload(sources, read(target), target)
            chrf = [work.chrf([each.text for each in run.translations]) for run in (raw, full)]
            warned = sum(bool(each.warnings) for each in full.translations) / len(sources)
            codes = Counter(w.code for each in full.translations for w in each.warnings)
            print(
                f"| {target} | {chrf[0]:.2f} | {chrf[1]:.2f} "
                f"| {raw.seconds / full.seconds:.0%} | {warned:.1%} "
                f"| {', '.join(f'{code} {count}' for code, count in codes.most_common())} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
