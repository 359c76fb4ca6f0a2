"""gettext's catalogues, as text (PO) or compiled (MO)."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from tolka import formats
from tolka.formats.document import Unit
from tolka.formats.locales import po
from tolka.languages.detector import shared_detector
from tolka.memory.reading.parallel_text import (
    MAX_FILE_SIZE,
    SYSTEM_DEPENDENT,
    ParallelText,
    bad_data,
    closeness,
    locale_code,
)

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}  # by an MO file's first bytes


def read(content: bytes, name: PurePath, text: ParallelText) -> None:
    units = read_units(content, name)
    messages = [unit for unit in units if unit.state != "header"]
    language = locale_code(units[-1].languages[1]) if units else ""
    if not language and name.parent.name == "LC_MESSAGES":
        language = locale_code(name.parent.parent.name)
    # By custom the messages are English, so a catalogue also serves from its language into that.
    into_english = closeness("en", text.target_lang) and not closeness(language, text.target_lang)
    wanted = text.source_lang if into_english else text.target_lang
    if language and wanted != "auto" and not closeness(language, wanted):
        text.skip_languages([language], len(messages))
        return
    if not into_english and _is_english_instead_of(text.source_lang, messages):
        text.skip_languages(["en", language], len(messages))
        return
    text.skip(SYSTEM_DEPENDENT, _count_system_dependent(content))
    for unit in messages:
        text.add_unit(unit, backwards=bool(into_english))


def _is_english_instead_of(source_lang: str, messages: list[Unit]) -> bool:
    """No header names the language of the msgids, and `en_GB.po` is no translation from Chinese."""
    if source_lang == "auto" or closeness("en", source_lang):
        return False
    sample, detector = " ".join(unit.source for unit in messages), shared_detector()
    return detector.rules_out(sample, source_lang) and not detector.rules_out(sample, "en")


def read_units(content: bytes, name: PurePath) -> Sequence[Unit]:
    """Of a file that holds translations."""
    if name.suffix.lower() == ".mo":
        return list(po.message_units(list(_read_mo(content))))
    return formats.read(content, name.name, max_size=MAX_FILE_SIZE).units


def _count_system_dependent(content: bytes) -> int:
    """MO files of revision 1 keep these apart, in pieces that the C library puts together."""
    if (order := _BYTE_ORDERS.get(content[:4])) is None or len(content) < 40:
        return 0
    revision, count = struct.unpack_from(f"{order}I28xI", content, 4)
    return int(count) if revision & 0xFFFF else 0


def _read_mo(content: bytes) -> Iterator[po.Message]:
    """Libraries copy strings that overlap, so that a small file could fill the memory."""
    try:
        order = _BYTE_ORDERS[content[:4]]
        count, *starts = struct.unpack_from(f"{order}3I", content, 8)
        tables = [struct.unpack_from(f"{order}{2 * count}I", content, start) for start in starts]
    except (KeyError, struct.error):
        raise bad_data("The file is no MO file, or it is cut short.") from None
    places = [list(zip(table[::2], table[1::2], strict=True)) for table in tables]  # size, start
    if sum(size for side in places for size, _ in side) > len(content) or any(
        start + size > len(content) for side in places for size, start in side
    ):
        raise bad_data("The MO file is damaged or cut short.")
    keys, values = ([content[start : start + size] for size, start in side] for side in places)
    charset = po.declared_charset(values[0]) if keys and not keys[0] else None

    def strings(joined: bytes) -> list[str]:
        try:
            return joined.decode(charset or "utf-8").split("\0")
        except (LookupError, UnicodeError):
            raise bad_data(f"The MO file is not in its charset, {charset or 'UTF-8'}.") from None

    for key, value in zip(keys, values, strict=True):
        context, _, sources = key.rpartition(b"\4")
        yield po.Message(strings(context)[0] or None, strings(sources), strings(value))
