"""How a job is stored: a small head, and parts that are read only when they are needed.

Part       Until the job ends                          Afterwards
request    JSON: the options and the glossaries' terms
source     the uploaded file
segments   the model's answers so far
reserve    zeros, which keep room for the result
warnings                                               JSON
sentences                                              JSON, if they were asked for
result                                                 the translated file
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import orjson
from pydantic import TypeAdapter

from tolka.errors import TolkaError
from tolka.pipeline.compute import compute
from tolka.pipeline.options import Options
from tolka.results import Correction, TranslatedFile, TranslatedSentence, TranslationWarning
from tolka.store.records import CHUNK_BYTES, Kind, Record

Status = Literal["queued", "running", "done", "failed"]
Part = Literal["request", "source", "segments", "reserve", "warnings", "sentences", "result"]

JOBS = Kind(
    name="jobs",
    singular="job",
    # 2 lacks the options `context`, `formality`, `corrections` and `bilingual`. 1 also lacks
    # `reserve`, `ttl` and `used_models`.
    version=3,
    parts=get_args(Part),
    unavailable_code="jobs_unavailable",
    unsafe_code="jobs_unsafe",
    too_new_code="job_too_new",
    reserve="reserve",
)
RESULT_PARTS: tuple[Part, ...] = ("warnings", "sentences", "result")

_STORED_OPTIONS = (
    *("target_lang", "source_lang", "format", "model", "beam_size", "length_penalty"),
    *("glossary", "raw", "sentences", "skip_lines", "cache", "cache_scope", "prefer_models"),
    *("context", "formality", "corrections", "bilingual"),
)
_HEAD_COST = 20  # characters that take as long to prepare as a head takes to read
_SMALLEST_RESULT = 1000  # bytes, for a few warnings
_LENGTHS = struct.Struct("<II")  # of a segment's key, and of its entry
_WARNINGS = TypeAdapter(tuple[TranslationWarning, ...])
_SENTENCES: TypeAdapter[tuple[TranslatedSentence, ...] | None] = TypeAdapter(
    tuple[TranslatedSentence, ...] | None
)


@dataclass(frozen=True)
class Head:
    """Times are in seconds since 1970."""

    id: str
    owner: str
    token: str  # a secret, for protocols that fetch a job without an API key
    filename: str
    source_lang: str  # as it was asked for, so perhaps `auto`
    target_lang: str
    models: str  # those of its service for its pair, since several services may share a store
    created: float
    size: int  # bytes of all the parts
    status: Status = "queued"
    done: int = 0  # sentences
    total: int = 0  # 0 until the file has been read
    revision: int = 0  # grows with each write, so it stands still once the worker is dead
    worker: str = ""  # the one that runs the job, or that ended it
    ttl: int | None = None  # seconds from its end until it expires, if not `job_ttl`
    # These are set when the job ends.
    expires: float | None = None
    characters: int = 0  # that were added to the key's usage
    confidence: float | None = None
    warning_count: int = 0
    used_models: str = ""  # their names, each on a line
    error_code: str | None = None
    error_message: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("done", "failed")


@dataclass(frozen=True)
class JobRequest:
    """Glossaries are copied, so that a job does not depend on them. A memory is too large."""

    options: Options  # without a memory or stored glossaries
    glossaries: Sequence[Mapping[str, str]] = ()  # the first one counts most
    memory_id: str | None = None


@dataclass(frozen=True)
class Ending:
    """A translated file, as it is stored."""

    fields: Mapping[str, Any]  # of the head
    parts: Mapping[Part, bytes]


def lost() -> TolkaError:
    message = (
        "The store has lost a part of this job, as Redis does under an `allkeys` "
        "maxmemory-policy. Send the file again."
    )
    return TolkaError(message, "job_lost", 500)


def pack_head(head: Head) -> Record:
    return Record(head.id, head.owner, JOBS.pack(vars(head)), head.revision, head.expires)


def unpack_head(record: Record) -> Head:
    fields = JOBS.unpack(record.head)
    fields.pop("crashes", None)  # earlier releases stored it
    return replace(Head(**fields), revision=record.revision)


async def unpack_heads(records: Sequence[Record]) -> list[Head]:
    """Oldest first. Those of a later release are left to its gateways."""

    def unpack_all() -> list[Head]:
        heads = []
        for each in records:
            with suppress(TolkaError):
                heads.append(unpack_head(each))
        return sorted(heads, key=lambda head: head.created)

    return await compute(_HEAD_COST * len(records), unpack_all)


def pack_request(request: JobRequest) -> bytes:
    options = {name: getattr(request.options, name) for name in _STORED_OPTIONS}
    return orjson.dumps(vars(request) | {"options": options})


def unpack_request(packed: bytes) -> JobRequest:
    fields: dict[str, Any] = orjson.loads(packed)
    options = fields.pop("options")
    corrections = tuple(Correction(**each) for each in options.pop("corrections", ()))
    return JobRequest(Options(**options, corrections=corrections), **fields)


def reserve_for(size: int, characters: int, options: Options) -> list[bytes]:
    """Zeros for a file of `size` bytes. In another script, a character may take three bytes.

    `sentences` repeat the source and the translation, with their places and confidences.
    """
    room = size + characters * (12 if options.sentences else 2) + _SMALLEST_RESULT
    whole, rest = divmod(room, CHUNK_BYTES)
    return [bytes(CHUNK_BYTES)] * whole + [bytes(rest)]


def pack_segment(key: str, entry: bytes) -> bytes:
    """The key and the entry are those of `cache_entry.py`. Segments are stored end to end."""
    return _LENGTHS.pack(len(key), len(entry)) + key.encode("ascii") + entry


def unpack_segments(packed: bytes) -> Iterator[tuple[str, bytes]]:
    end = 0
    while end < len(packed):
        key_length, entry_length = _LENGTHS.unpack_from(packed, end)
        middle = end + _LENGTHS.size + key_length
        end = middle + entry_length
        yield packed[middle - key_length : middle].decode("ascii"), packed[middle:end]


def pack_ending(file: TranslatedFile, characters: int) -> Ending:
    warnings, sentences = orjson.dumps(file.warnings), orjson.dumps(file.sentences)
    counts = {"characters": characters, "warning_count": len(file.warnings)}
    return Ending(
        counts | {"confidence": file.confidence, "used_models": "\n".join(file.models)},
        {"warnings": warnings, "sentences": sentences, "result": file.content},
    )


def unpack_warnings(packed: bytes) -> tuple[TranslationWarning, ...]:
    return _WARNINGS.validate_json(packed)


def unpack_file(head: Head, parts: Mapping[Part, bytes]) -> TranslatedFile:
    sentences = _SENTENCES.validate_json(parts["sentences"])
    warnings = unpack_warnings(parts["warnings"])
    return TranslatedFile(
        parts["result"], warnings, head.confidence, sentences, tuple(head.used_models.splitlines())
    )
