"""A model that a catalogue offers."""

from dataclasses import dataclass

from tolka_model.checkpoints.prompts import Pair


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    pairs: tuple[Pair, ...]
    licence: str | None = None  # None if only its model card tells
    bytes: int | None = None  # roughly what it takes on the disk
    registry: str | None = None  # the address of the Firefox registry that lists it
