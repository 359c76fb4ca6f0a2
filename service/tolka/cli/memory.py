"""`--memory`: the user's earlier translations, for this process or for a server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tolka
from tolka.cli.files import check_output
from tolka.cli.terminal import say
from tolka.errors import TolkaError
from tolka.interface import Interface
from tolka.memory.memory import LONGEST_ENTRY, Memory
from tolka.memory.reading import data_files, read_parallel_text


def check_not_overwritten(data: Sequence[str], output: Path | None, flag: str) -> None:
    if output:
        for file in data_files(data):
            check_output(output, file, flag)


def read_memory(data: Sequence[str], source_lang: str, target_lang: str) -> Memory:
    return Memory(read_memory_pairs(data, source_lang, target_lang), source_lang, target_lang)


def read_memory_pairs(
    data: Sequence[str], source_lang: str, target_lang: str
) -> list[tuple[str, str]]:
    text = read_parallel_text(data, source_lang, target_lang)
    text.drop_longer_than(LONGEST_ENTRY)
    say(f"Memory: {text.summary()}")
    return text.pairs


@contextmanager
def memory_options(translator: Interface, memory: Memory | None) -> Iterator[dict[str, Any]]:
    """The options that use the memory. A server stores a copy until the block ends."""
    if memory is None or not isinstance(translator, tolka.Client):
        yield {"memory": memory}
        return
    name = "tolka translate --memory"
    try:
        memory_id = translator.store_memory(memory, name, temporary=True)
    except TolkaError as error:
        if error.code != "unknown_field":  # which a server of an older release answers
            raise
        memory_id = translator.store_memory(memory, name)
    try:
        yield {"memory_id": memory_id}
    finally:
        with suppress(TolkaError):  # which would hide the translation, or why it failed
            translator.delete_memory(memory_id)
