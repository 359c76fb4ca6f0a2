"""gettext's catalogues, as text (PO) or compiled (MO)."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from tolka.formats.encoding import decode
from tolka.formats.locales import po
from tolka.formats.locales.plurals import has_more_placeholders, stated_rule, with_count
from tolka.formats.syntax import po_syntax
from tolka.languages.detector import shared_detector
from tolka.memory.reading.parallel_text import (
    FUZZY,
    SYSTEM_DEPENDENT,
    ParallelText,
    bad_data,
    closeness,
    locale_code,
)

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}  # by an MO file's first bytes


@dataclass(frozen=True)
class Message:
    context: str
    sources: list[str]  # the singular, and the plural if there is one
    forms: list[str]
    is_fuzzy: bool = False


def read(content: bytes, name: PurePath, text: ParallelText) -> None:
    header, messages = read_messages(content, name)
    stated = dict(re.findall(r"^(Language|Plural-Forms): *+(.*)", header, re.MULTILINE))
    language = locale_code(stated.get("Language", ""))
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
    rule = stated_rule(stated.get("Plural-Forms", ""))
    for message in messages:
        pairs = [(message.sources[-1], message.forms[-1])]
        singular = rule.singular if rule else 0
        if len(message.sources) > 1 and singular is not None and singular < len(message.forms):
            source, target = message.sources[0], message.forms[singular]
            if has_more_placeholders(target, source):  # `%d файл` for `One file`, and for 21
                source = with_count(source, message.sources[-1])
            pairs.insert(0, (source, target))
        for pair in pairs:
            source, target = pair[::-1] if into_english else pair
            text.add(source, target, FUZZY if message.is_fuzzy else None)


def _is_english_instead_of(source_lang: str, messages: list[Message]) -> bool:
    """No header names the language of the msgids, and `en_GB.po` is no translation from Chinese."""
    if source_lang == "auto" or closeness("en", source_lang):
        return False
    sample, detector = " ".join(message.sources[0] for message in messages), shared_detector()
    return detector.rules_out(sample, source_lang) and not detector.rules_out(sample, "en")


def read_messages(content: bytes, name: PurePath) -> tuple[str, list[Message]]:
    """The header, and the messages."""
    found = list(_read_mo(content) if name.suffix.lower() == ".mo" else _read_po(content))
    header = next((message.forms[0] for message in found if not message.sources[0]), "")
    return header, [message for message in found if message.sources[0]]


def _read_po(content: bytes) -> Iterator[Message]:
    source = decode(content, po.declared_charset(content))[0]
    for entry in po_syntax.entries(source):
        strings = entry.strings
        yield Message(
            strings.get("msgctxt", ""),
            [strings[keyword] for keyword in ("msgid", "msgid_plural") if keyword in strings],
            [strings[form] for form in entry.forms],
            entry.flags is not None and "fuzzy" in source[slice(*entry.flags)],
        )


def _count_system_dependent(content: bytes) -> int:
    """MO files of revision 1 keep these apart, in pieces that the C library puts together."""
    if (order := _BYTE_ORDERS.get(content[:4])) is None or len(content) < 40:
        return 0
    revision, count = struct.unpack_from(f"{order}I28xI", content, 4)
    return int(count) if revision & 0xFFFF else 0


def _read_mo(content: bytes) -> Iterator[Message]:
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
        yield Message(strings(context)[0], strings(sources), strings(value))
