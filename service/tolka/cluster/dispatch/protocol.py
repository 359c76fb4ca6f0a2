"""What a client sends to a replica, and what comes back: a list of outputs, or its models."""

from dataclasses import dataclass
from typing import Literal

from tolka_model.engine.messages import Encoded, Job, Update

StageName = Literal["encoder", "decoder"]


@dataclass(frozen=True, slots=True)
class Submit:
    jobs: list[Job]


@dataclass(frozen=True, slots=True)
class Cancel:
    ids: list[str]


@dataclass(frozen=True, slots=True)
class Ping:
    """A healthy replica answers with an empty list."""


@dataclass(frozen=True, slots=True)
class Models:
    """The names of a replica's loaded models. It sends them first, and whenever they change."""

    names: frozenset[str]


@dataclass(frozen=True, slots=True)
class Lost:
    """The job was in a replica that died, fell silent or failed on it."""

    id: str
    stage: StageName
    reason: str = "the replica was lost"


@dataclass(frozen=True, slots=True)
class Superseded:
    """An update has ended every replica of the job's edition in one of the stages."""

    id: str


Output = Encoded | Update | Lost | Superseded


def job_id(output: Output) -> str:
    return output.job.id if isinstance(output, Encoded) else output.id
