"""Messages and their translations by people, from compiled gettext catalogues."""

import random
import re
from pathlib import Path

from babel.messages.mofile import read_mo

_MNEMONIC = re.compile(r"(?<!\w)[_~&](?=\w)|(?<=\w)[~&](?=\w)")


def read_messages(path: Path, shortest: int = 1, longest: int = 30) -> list[tuple[str, str]]:
    """Translated one-line messages of so many words, with no mnemonic, in a seeded order."""
    with path.open("rb") as file:
        pairs = {
            message.id.strip(): message.string.strip()
            for message in read_mo(file)
            if isinstance(message.id, str) and isinstance(message.string, str)
        }
    kept = sorted(
        (source, target)
        for source, target in pairs.items()
        if shortest <= len(source.split()) <= longest
        and source != target
        and not ("\n" in source or _MNEMONIC.search(source))
    )
    random.Random(0).shuffle(kept)
    return kept
