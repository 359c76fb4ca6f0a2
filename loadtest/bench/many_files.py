"""What it costs `tolka translate` that a text comes in many small files, and not in one.

python -m loadtest.bench.many_files SENTENCES.txt --files 500 --rounds 5
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median


def measure(folder: Path, *arguments: str) -> tuple[float, int]:
    """The CPU seconds and the peak megabytes of one command."""
    command = [sys.executable, "-m", "tolka", "translate", "--from", "en", "--to", "de", *arguments]
    command += ["--model", "google-t5/t5-small"]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def run(name: str, texts: list[str], *arguments: str) -> float:
    """Translates the texts, as the files of a new folder. Gives the CPU seconds."""
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary, "in")).mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.md").write_text(text, "utf-8")
        seconds, megabytes = measure(folder.parent, *arguments)
        line = f"{name:<28}{seconds:>8.1f} s{megabytes:>7} MB"
        if "--update" in arguments:
            line += "; again: {:.1f} s, {} MB".format(*measure(folder.parent, *arguments))
    print(line, flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="English, one on each line")
    parser.add_argument("--files", type=int, default=500)
    parser.add_argument("--paragraphs", type=int, default=2, help="in each file")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    lines = cycle(filter(str.strip, given.sentences.read_text("utf-8").splitlines()))
    pages = ["\n\n".join(islice(lines, given.paragraphs)) + "\n" for _ in range(given.files)]

    one, many = ("in/0.md", "-o", "out.md"), ("in", "-o", "{lang}/{path}")
    run("start-up: one small file", pages[:1], *one)
    speeds: dict[str, list[float]] = {"plain": [], "with --update": []}
    for _ in range(given.rounds):
        whole = run("their text in one file", ["\n".join(pages)], *one)
        for name, flags in zip(speeds, [(), ("--update",)], strict=True):
            speeds[name].append(whole / run(f"{given.files} files, {name}", pages, *many, *flags))
    for name, shares in speeds.items():
        spread = f"{min(shares):.0%} to {max(shares):.0%}"
        print(f"{name}: {median(shares):.0%} of the speed of one file ({spread})")


if __name__ == "__main__":
    main()
