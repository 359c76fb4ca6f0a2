"""Short fingerprints of text. `tolka.lock` stores them, so they must never change."""

import hashlib
import re

_SPACE = re.compile(r"[ \t\r\n]+")


def digest(text: str) -> str:
    """The same for a text that is only wrapped, indented or saved with other line ends."""
    plain = _SPACE.sub(" ", text).strip(" ")
    return hashlib.sha256(plain.encode(errors="surrogatepass")).hexdigest()[:12]


def line_digests(text: str) -> set[str]:
    return {digest(line.strip()) for line in text.splitlines() if line.strip()}
