"""The input and the output of `tolka translate`. None stands for the standard stream."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tolka.cli.terminal import say
from tolka.errors import TolkaError
from tolka.project.files import DAYS, Backups, read_file


def read_input(file: Path | None) -> bytes:
    from tolka.formats.limits import MAX_PACKAGE_SIZE

    if file:
        return read_file(file)
    try:
        return sys.stdin.buffer.read(
            MAX_PACKAGE_SIZE + 1
        )  # one byte more, so that the parser refuses it
    except OSError as error:
        raise TolkaError(f"Cannot read standard input: {error.strerror}.", "bad_file") from None


def check_output(output: Path, file: Path | None, flag: str = "-o") -> None:
    source = file or Path("/dev/stdin")  # which may be redirected from the same file
    if output.is_file() and source.exists() and output.samefile(source):
        raise TolkaError(f"{output} is the input. Give {flag} another name.", "bad_output")
    if output.is_dir():
        raise TolkaError(f"{output} is a folder. Give {flag} the name of a file.", "bad_output")
    if not output.parent.is_dir():
        raise TolkaError(f"The folder {output.parent} does not exist.", "bad_output")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise TolkaError(f"Cannot write {output}: permission denied.", "bad_output")


def check_report(report: Path, file: Path | None, output: Path | None) -> None:
    from tolka.project.report import check_report_name

    check_report_name(report)
    check_output(report, file, "--report")
    target = output or Path("/dev/stdout")  # which may be redirected to the same file
    if report.resolve() == target.resolve():
        raise TolkaError(f"{report} is the output. Give --report another name.", "bad_output")


@contextmanager
def keeping_replaced_files() -> Iterator[Backups]:
    """Says in one line where they are, even if the command fails."""
    backups = Backups()
    try:
        yield backups
    finally:
        if len(backups.copies) == 1:
            say(f"The replaced file is kept for up to {DAYS} days: {backups.copies[0]}")
        elif count := len(backups.copies):
            say(f"The {count:,} replaced files are kept for up to {DAYS} days: {backups.folder}")
        backups.prune()


def write_output(content: bytes, output: Path | None, backups: Backups) -> None:
    if output is None:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    else:
        backups.replace(output, content)
