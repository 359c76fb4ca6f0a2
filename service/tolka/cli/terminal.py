"""All that the commands say goes through here, so that no file or server can drive a terminal."""

import json
import logging
import re
import sys

# Control characters, what breaks or reorders a line, and a name's undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with the escapes of JSON, so that a line of JSON keeps its meaning."""
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def say(*lines: str) -> None:
    """On standard error."""
    sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))


def print_lines(*lines: str) -> None:
    """On standard output."""
    print(*map(printable, lines), sep="\n", flush=True)


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))
