"""The entries of an Xcode string catalogue. Of each, only the target language's part is kept."""

import json
from collections.abc import Iterator

from tolka.formats.entries.entry import Catalogue, Entry
from tolka.formats.entries.marking import filled_in
from tolka.formats.locales.apple import xcstrings
from tolka.formats.locales.keys import child_key
from tolka.formats.syntax.json_tree import Value, parse
from tolka.formats.syntax.members import space_before


def _entries(text: str, language: str) -> Iterator[Entry]:
    filled = filled_in(xcstrings.read, text, language)  # which also checks the file
    root = parse(text)
    source_lang = json.loads(text)["sourceLanguage"]
    for each, after in zip(_strings(root), _strings(parse(filled)), strict=True):
        key = child_key("", each.key)
        sources = list(_texts(_localization(each, source_lang))) or [each.key]
        yield Entry(
            key=key,
            where=key,
            span=(each.start, each.end),
            text="\n".join(_texts(_localization(each, language))),
            passages=tuple(sources),
            source="\0".join(sources),
            is_unfinished=text[each.start : each.end] != filled[after.start : after.end],
        )


def _strings(root: Value) -> list[Value]:
    strings = root.get("strings")
    return strings.children if strings else []


def _localization(entry: Value, language: str) -> Value | None:
    known, tag = entry.get("localizations"), language.replace("_", "-").lower()
    return next((c for c in known.children if c.key.lower() == tag), None) if known else None


def _texts(value: Value | None) -> Iterator[str]:
    for child in value.children if value else ():
        if child.text is None:
            yield from _texts(child)
        elif child.key in ("value", ""):  # an item of `values` has no key
            yield child.text


def _carry_over(old: str, new: str, language: str) -> str:
    """Today's entry, with the old one's translation."""
    theirs, ours = parse(old), parse(new)
    member, known = _localization(theirs, language), theirs.get("localizations")
    if not member or not known:
        return new
    if present := ours.get("localizations"):
        return _put(new, present, old, known, member)
    return _put(new, ours, old, theirs, known)


def _put(new: str, parent: Value, old: str, old_parent: Value, member: Value) -> str:
    """Xcode sorts members by key."""
    text, space = old[slice(*member.member_span)], space_before(old, member.key_span[0])
    if present := parent.get(member.key):
        return new[: present.key_span[0]] + text + new[present.end :]
    if later := next((each for each in parent.children if each.key > member.key), None):
        return f"{new[: later.key_span[0]]}{text},{space}{new[later.key_span[0] :]}"
    if parent.children:
        end = parent.children[-1].end
        return f"{new[:end]},{space}{text}{new[end:]}"
    closing = old[old_parent.children[-1].end : old_parent.end]
    return new[: parent.start + 1] + space + text + closing + new[parent.end :]


CATALOGUE = Catalogue(_entries, _carry_over)
