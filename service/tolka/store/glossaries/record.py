"""A glossary that a user has stored, and the record that it is stored as."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from tolka.errors import TolkaError
from tolka.languages.router import is_auto
from tolka_model.checkpoints.tags import standard_tag

VERSION = 1

Pair = tuple[str, str]  # source and target, as `base_language` gives them
Terms = Mapping[str, str]


@dataclass(frozen=True)
class StoredGlossary:
    id: str
    name: str
    created: datetime
    dictionaries: Mapping[Pair, Terms]

    def summary(self) -> "GlossarySummary":
        sizes = {pair: len(terms) for pair, terms in self.dictionaries.items()}
        return GlossarySummary(self.id, self.name, self.created, sizes)

    def terms(self, source: str, target: str) -> Terms:
        """Codes are as the user wrote them. `auto` works if one dictionary has the target."""
        wanted = base_language(source), base_language(target)
        fitting = [
            terms
            for pair, terms in self.dictionaries.items()
            if pair == wanted or (is_auto(source) and pair[1] == wanted[1])
        ]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            message = "The glossary has terms for several source languages. Give `source_lang`."
        else:
            held = ", ".join(" to ".join(pair) for pair in self.dictionaries) or "none"
            message = f"The glossary has no terms for {source} to {target}. Its pairs: {held}."
        raise TolkaError(message, "glossary_mismatch")


@dataclass(frozen=True)
class GlossarySummary:
    """A glossary without its terms, so that a list of them is small."""

    id: str
    name: str
    created: datetime
    sizes: Mapping[Pair, int]


class Record(NamedTuple):
    """Two JSON texts, so that listing glossaries need not read their terms."""

    head: bytes  # the summary, with the version; different after every write
    body: bytes  # the terms of each dictionary, in the head's order


def base_language(code: str) -> str:
    """Terms are for a language in all its variants: `EN-US` gives `en`."""
    return (standard_tag(code) or code).partition("-")[0]


def pack(glossary: StoredGlossary) -> Record:
    head = {
        "version": VERSION,
        "revision": secrets.token_hex(8),
        "id": glossary.id,
        "name": glossary.name,
        "created": glossary.created.isoformat(),
        "dictionaries": [[*pair, len(terms)] for pair, terms in glossary.dictionaries.items()],
    }
    body = [dict(terms) for terms in glossary.dictionaries.values()]
    return Record(orjson.dumps(head), orjson.dumps(body))


def unpack_summary(head: bytes) -> GlossarySummary:
    fields: dict[str, Any] = orjson.loads(head)
    if fields["version"] != VERSION:
        message = (
            f"A glossary is stored in form {fields['version']}, and this Tolka reads form "
            f"{VERSION}. Upgrade it."
        )
        raise TolkaError(message, "glossary_too_new", 503)
    sizes = {(source, target): size for source, target, size in fields["dictionaries"]}
    return GlossarySummary(
        fields["id"], fields["name"], datetime.fromisoformat(fields["created"]), sizes
    )


def unpack(record: Record) -> StoredGlossary:
    summary = unpack_summary(record.head)
    dictionaries = dict(zip(summary.sizes, orjson.loads(record.body), strict=True))
    return StoredGlossary(summary.id, summary.name, summary.created, dictionaries)
