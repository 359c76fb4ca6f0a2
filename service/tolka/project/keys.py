"""The strings that the user does not want translated: copied ones, and ones that are left out."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from tolka.formats import encode, format_row
from tolka.formats.document import Document, Unit
from tolka.formats.template import fill, splice

_ITEM_OR_FORM = re.compile(r"\[.*|[._](?:zero|one|two|few|many|other)$")


class Keys(NamedTuple):
    """Globs."""

    skipped: Sequence[str] = ()
    omitted: Sequence[str] = ()

    def omits(self, unit: Unit) -> bool:
        """A key also names all that is below it, unless keys may be sentences."""
        endings = ("", ".*", "[*") if unit.target is None else ("",)
        return _matches(unit, [glob + ending for glob in self.omitted for ending in endings])

    def exempts(self, unit: Unit) -> bool:
        return _matches(unit, self.skipped) or self.omits(unit)


def without_omitted(source: Document, keys: Keys, staying: Collection[str | None]) -> bytes | None:
    """The file without the omitted strings that are not `staying`. None if there are none.

    A list or the forms of a plural go only together.
    """

    def group(key: str | None) -> str | None:
        return key if key is None or source.format == "po" else _ITEM_OR_FORM.sub("", key)

    held = {group(unit.key) for unit in source.units if not keys.omits(unit)}
    held.update(map(group, staying))
    if not (spans := {unit.span for unit in source.units if group(unit.key) not in held}):
        return None
    edits = format_row(source.format).remove(source.text, spans)
    return encode(source, fill(splice(source.text, edits), []))


def _matches(unit: Unit, globs: Sequence[str]) -> bool:
    """A key's brackets, as in `items[0]`, are no character class."""
    is_string = unit.key is not None and unit.state != "header"
    return is_string and any(fnmatchcase(unit.place or "", g.replace("[", "[[]")) for g in globs)
