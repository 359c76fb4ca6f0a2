"""Updates a zipped document, which is kept or translated anew as a whole.

A person's corrections cannot be merged into a new translation, so such a file is never replaced.
"""

import hashlib
from typing import NamedTuple

from tolka.project.lock import Fact, Record


class Standing(NamedTuple):
    """What the lock says of a translated file."""

    source: str  # the digest of what it was translated from
    is_corrected: bool


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def standing(records: list[Record], source: bytes, translation: bytes) -> Standing:
    """A file that the lock does not know counts as a person's, and as current."""
    facts = [fact for record in records for fact in record.facts]
    current, text = file_digest(source), file_digest(translation)
    known = [fact for fact in facts if fact.text == text]
    if own := [fact for fact in known if fact.author == "tolka"]:
        return Standing(own[-1].source, is_corrected=False)
    # After a kill or a merge it may come from any of several sources, so it counts as stale.
    sources = (fact.source for fact in known or facts if fact.source != current)
    return Standing(next(sources, current), is_corrected=True)


def record_of(name: str, standing: Standing, translation: bytes) -> Record:
    text = file_digest(translation)
    fact = Fact(None, standing.source, text, "", "person" if standing.is_corrected else "tolka")
    return Record(name, [fact])
