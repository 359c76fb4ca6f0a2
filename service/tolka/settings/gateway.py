from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from platformdirs import user_data_path
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from tolka.settings.fields import CommaList
from tolka.settings.hosts import host_name
from tolka_model.engine.checks import MAX_BEAMS


def key_history(key: str, replaced: Sequence[str]) -> list[str]:
    """The key, the one that it replaced, and so on. A key may itself have a colon."""
    history = [key]
    for _ in replaced:
        ending = f":{history[-1]}"
        older = (each.removesuffix(ending) for each in replaced if each.endswith(ending))
        history += [old for old in older if old][:1]
    return history


class GatewaySettings(BaseModel):
    # Limits on one request
    max_body_bytes: int = Field(default=2 << 20, ge=1, description="Bytes in a request's body.")
    max_file_bytes: int = Field(
        default=1 << 20, ge=1, description="Bytes in an uploaded text file."
    )
    max_document_bytes: int = Field(
        default=30 << 20, ge=1, description="Bytes in an uploaded Office file, EPUB or PDF."
    )
    max_document_characters: int = Field(
        default=2_000_000, ge=1, description="Characters of text in such a document."
    )
    max_memory_bytes: int = Field(
        default=100 << 20, ge=1, description="Bytes in the upload of a translation memory."
    )
    max_texts: int = Field(default=2000, ge=1, description="Texts in a request.")
    max_characters: int = Field(
        default=200_000, ge=1, description="Characters in all the texts of a request."
    )
    max_elements: int = Field(
        default=100_000,
        ge=1,
        description="Lines and markup signs in a file, or in a request's markup.",
    )
    max_glossary_entries: int = Field(default=5000, ge=0, description="Terms in a glossary.")
    max_beams: int = Field(
        default=MAX_BEAMS, ge=1, le=MAX_BEAMS, description="Beams that a request may ask for."
    )
    request_timeout: float = Field(
        default=300, gt=0, allow_inf_nan=False, description="Seconds until a request gets a 504."
    )
    max_queued_characters: int = Field(
        default=60_000,
        ge=1,
        description="Queued work in each gateway, in characters, past which requests get a 503.",
    )

    # The processes that read and write files
    file_workers: int = Field(
        default=4, ge=1, description="Processes in which each gateway reads and writes files."
    )
    file_timeout: float = Field(
        default=120,
        gt=0,
        allow_inf_nan=False,
        description="Seconds that such a process may take to read a file, and again to write it.",
    )
    file_memory_mb: int = Field(
        default=2048, ge=128, description="Memory that such a process may take, on Linux."
    )
    inspect_timeout: float = Field(
        default=60, gt=0, allow_inf_nan=False, description="Seconds that an inspection may take."
    )
    inspect_memory_mb: int = Field(
        default=3072,
        ge=0,
        description="Memory for the process in which each gateway inspects. 0 refuses every model.",
    )

    # Access
    api_keys: CommaList = Field(
        default=[],
        repr=False,
        description="Keys for clients. They turn keys on.",
    )
    replaced_keys: CommaList = Field(
        default=[],
        repr=False,
        description="Entries `OLD:NEW`, by which a new key owns what an old one stored. "
        "With `:NEW`, it owns what was stored without keys.",
    )
    admin_key: str | None = Field(
        default=None,
        repr=False,
        description="The operator's key, which manages keys and reads usage. It turns keys on.",
    )
    requests_per_minute: int | None = Field(
        default=None, ge=1, description="Requests that a key may send in a minute, by default."
    )
    characters_per_minute: int | None = Field(
        default=None, ge=1, description="Characters that a key may send in a minute, by default."
    )
    allowed_hosts: CommaList = Field(
        default=[],
        description="Names that clients may call the service by, beside loopback's, or `*`. With "
        "none, a service on loopback accepts no others, and one on another address accepts any.",
    )
    cors_origins: CommaList = Field(
        default=[], description="Origins whose web pages may call the service, or `*`."
    )
    access_log: bool = Field(default=True, description="Log one JSON line for each request.")

    # What is stored
    redis_url: str | None = Field(
        default=None,
        repr=False,
        description="Redis, where gateways share the cache, limits, usage and what users store.",
    )
    redis_timeout: float = Field(
        default=0.25,
        gt=0,
        allow_inf_nan=False,
        description="Seconds to wait for Redis before going on without it.",
    )
    redis_is_durable: bool = Field(
        default=False,
        description="Vouch that Redis loses no confirmed write, "
        "though it shows no append-only file.",
    )
    cache_ttl: int = Field(
        default=7 * 24 * 3600, ge=1, description="Seconds for which a cached sentence is kept."
    )
    cache_mb: int = Field(
        default=32, ge=0, description="Each gateway's own cache, used when there is no Redis URL."
    )
    share_cache: bool = Field(
        default=False,
        description="Let all keys share cached sentences. Each has its own by default.",
    )
    data_dir: Path = Field(
        default_factory=lambda: user_data_path("tolka"),
        description="What users store, without Redis. The user's data folder by default.",
    )

    @property
    def needs_keys(self) -> bool:
        return bool(self.api_keys or self.admin_key)

    @field_validator("admin_key")
    @classmethod
    def _is_no_clients_key(cls, key: str | None, info: ValidationInfo) -> str | None:
        if key in info.data.get("api_keys", []):
            raise ValueError("it is also in `api_keys`, so a client could manage all keys")
        return key

    @field_validator("replaced_keys")
    @classmethod
    def _lead_to_keys(cls, replaced: list[str], info: ValidationInfo) -> list[str]:
        """A mistyped entry would silently leave a key without what it owns."""
        keys = info.data.get("api_keys", [])
        histories = [key_history(key, replaced) for key in keys]
        used = {f"{old}:{new}" for history in histories for new, old in pairwise(history)}
        used |= {f":{key}" for history in histories for key in history}
        for number, entry in enumerate(replaced, start=1):
            if keys and entry not in used:
                raise ValueError(f"entry {number} is not the one OLD:NEW for a key in `api_keys`")
        return replaced

    @field_validator("allowed_hosts")
    @classmethod
    def _are_hosts(cls, hosts: list[str]) -> list[str]:
        for host in hosts:
            if not host_name(host):
                raise ValueError(f"expected a host such as tolka.example or [fd00::1], not {host}")
        return [host.lower() for host in hosts]

    @field_validator("redis_url")
    @classmethod
    def _is_a_redis_url(cls, url: str | None) -> str | None:
        if url is not None:
            from redis.asyncio.connection import parse_url  # slow to import, and seldom needed

            try:
                parse_url(url)
            except ValueError:  # its message may quote a password
                raise ValueError("expected redis://HOST:PORT, rediss://... or unix://...") from None
        return url
