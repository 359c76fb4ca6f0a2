"""What it costs `tolka translate` that a text comes in many small files, and not in one.

python -m loadtest.bench.many_files SENTENCES.txt --files 500 5000
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path


def measure(folder: Path, *arguments: str) -> tuple[float, int]:
    """The CPU seconds and the peak megabytes of one command."""
    command = [sys.executable, "-m", "tolka", "translate", "--from", "en", "--to", "de", *arguments]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="English, one on each line")
    parser.add_argument("--files", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--paragraphs", type=int, default=2, help="in each file")
    given = parser.parse_args()
    lines = [line for line in given.sentences.read_text("utf-8").splitlines() if line.strip()]

    def report(name: str, texts: list[str], *arguments: str) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            (folder := Path(temporary, "in")).mkdir()
            for number, text in enumerate(texts):
                (folder / f"{number}.md").write_text(text, "utf-8")
            for run in [name, "  and again, with nothing to do"][: 1 + ("--update" in arguments)]:
                seconds, megabytes = measure(folder.parent, *arguments)
                print(f"{run:<34}{seconds:>8.1f} s{megabytes:>7} MB", flush=True)

    def pages(count: int) -> list[str]:
        text = cycle(lines)
        return ["\n\n".join(islice(text, given.paragraphs)) + "\n" for _ in range(count)]

    one, many = ("in/0.md", "-o", "out.md"), ("in", "-o", "{lang}/{path}", "--update")
    report("start-up: one small file", pages(1), *one)
    report(f"{given.files[0]} files' text in one", ["\n".join(pages(given.files[0]))], *one)
    report(f"{given.files[0]} files", pages(given.files[0]), *many[:-1])
    for count in given.files:
        report(f"{count} files, with --update", pages(count), *many)


if __name__ == "__main__":
    main()
