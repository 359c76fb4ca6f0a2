"""The errors that the stores of glossaries, memories and jobs share."""

from dataclasses import dataclass

from tolka.errors import TolkaError


@dataclass(frozen=True)
class Contents:
    """What a store holds, and its error codes."""

    name: str
    unavailable_code: str
    unsafe_code: str

    def unavailable(self, cause: str) -> TolkaError:
        message = f"{self.name.title()} cannot be read or stored just now: {cause}."
        return TolkaError(message, self.unavailable_code, 503)


GLOSSARIES = Contents("glossaries", "glossaries_unavailable", "glossaries_unsafe")
MEMORIES = Contents("memories", "memories_unavailable", "memories_unsafe")
JOBS = Contents("jobs", "jobs_unavailable", "jobs_unsafe")
