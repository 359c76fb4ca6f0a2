"""JSON locale files. Strings that are values are translated where they stand."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from tolka.formats.locales import message, not_prose
from tolka.formats.locales.icu import without_quoting
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import target_tag
from tolka.formats.locales.plurals import CATEGORIES, plural_sources, replacements
from tolka.formats.syntax import json_tree
from tolka.formats.syntax.json_tree import Value
from tolka.formats.syntax.members import replace_members
from tolka.formats.template import Edit, Part, Template, join, splice

_COUNT = re.compile(r"\{\{-?\s*+count\b")


def read(source: str, template: Template) -> Part:
    root = json_tree.parse(source)
    return splice(source, JsonReader(source, template, _has_notes(root)).edits(root, ""))


def _has_notes(root: Value) -> bool:
    """Whether most entries are objects that hold one string, as a browser extension's are."""
    entries = [[member.key for member in entry.children] for entry in root.children]
    return sum(bool(not_prose.text_key(names)) for names in entries) * 2 > len(entries)


def _note_in(about: Value) -> str:
    """A string is a note itself, and an object has notes among its members."""
    members = (each for each in about.children if not_prose.NOTE_MEMBER.fullmatch(each.key))
    return about.text or "\n".join(each.text for each in members if each.text)


class JsonReader:
    def __init__(self, source: str, template: Template, has_notes: bool = False) -> None:
        self._source = source
        self._has_notes = has_notes
        self._has_warned = False
        self._template = template
        self._in_ascii = source.isascii() and "\\u" in source  # it was written so on purpose

    def write(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self._in_ascii)

    def write_message(self, original: str, text: str) -> str:
        return self.write(without_quoting(text, original))

    def edits(self, value: Value, key: str, note: str = "") -> Iterator[Edit]:
        if value.text is not None:
            yield value.start, value.end, self._string(value, key, value.text, note)
        elif value.sign == "[":
            items = [child.text or "" for child in value.children]
            read = self._kept if not_prose.leaves_dates(key, items, self._template) else self.edits
            for index, child in enumerate(value.children):
                yield from read(child, item_key(key, index))
        elif text_key := self._text_key(value.children, key):
            for member in value.children:
                own = child_key(key, member.key)
                if member.key == text_key:
                    yield from self.edits(member, own, _note_in(value))
                else:
                    yield from self._kept(member, own)
        else:
            yield from self._object(value.children, key)

    def _text_key(self, members: list[Value], key: str) -> str | None:
        """The member to translate, if the others are notes about it."""
        names = [member.key for member in members]
        found = not_prose.text_key(names)
        if not found or len(names) == 1 or not_prose.is_surely_one_string(names):
            return found
        if not self._has_notes:
            return None
        if not self._has_warned:
            self._has_warned = True
            note = child_key(key, next(name for name in names if name != found))
            warning = (
                f"Here and below, what stands beside “{found}” is taken for a note, and stays."
            )
            not_prose.warn(note, warning, self._template)
        return found

    def _kept(self, value: Value, key: str) -> Iterator[Edit]:
        if value.text is not None:
            raw = self._source[value.start : value.end]
            yield value.start, value.end, message.keep(key, value.text, raw, self._template)
        for index, child in enumerate(value.children):
            own = item_key(key, index) if value.sign == "[" else child_key(key, child.key)
            yield from self._kept(child, own)

    def _object(self, members: list[Value], key: str) -> Iterator[Edit]:
        by_name = {member.key: member for member in members}
        names = set(by_name)
        plurals = {i: forms for forms in _i18next_plurals(members) for i in forms.values()}
        new: dict[int, list[Part]] = {}
        for index, member in enumerate(members):
            if index not in plurals:
                own = child_key(key, member.key)
                if not_prose.leaves_note(member.key, names, own, self._template):
                    yield from self._kept(member, own)
                else:
                    about = by_name.get(f"@{member.key}") or by_name.get(f"_{member.key}.comment")
                    yield from self.edits(member, own, _note_in(about) if about else "")
            elif index not in new:
                forms = {name: members[i] for name, i in plurals[index].items()}
                parts = self._plural(forms, key, names)
                new |= {i: parts[name] for name, i in plurals[index].items()}
        yield from replace_members(self._source, [each.member_span for each in members], new, ",")

    def _plural(self, forms: dict[str, Value], key: str, names: set[str]) -> dict[str, list[Part]]:
        stem = forms["other"].key.removesuffix("_other")
        ordinal = stem.endswith("_ordinal")

        def write(model: str, name: str, text: str) -> Part:
            form, full_name = forms[model], f"{stem}_{name}"
            start, end = form.key_span
            label = self._source[start:end] if name == model else self.write(full_name)
            value = self._string(form, child_key(key, full_name), text)
            return join([label, self._source[end : form.start], value])

        sources = plural_sources(
            {name: form.text or "" for name, form in forms.items()},
            target_tag(self._template),
            exact=[1] if stem in names else [],  # i18next falls back on the key with no suffix
            ordinal=ordinal,
        )
        return replacements(forms, sources, write, self._template, ordinal)

    def _string(self, value: Value, key: str, text: str, note: str = "") -> Part:
        raw = self._source[value.start : value.end] if text == value.text else None
        write = partial(self.write_message, text)
        return message.read_keyed(key or "line 1", text, raw, write, self._template, note=note)


def _i18next_plurals(members: list[Value]) -> Iterator[dict[str, int]]:
    """Keys such as `file_one` and `file_other`, as their indexes by category."""
    stems: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for index, member in enumerate(members):
        stem, _, suffix = member.key.rpartition("_")
        if stem and suffix in CATEGORIES:
            stems[stem][suffix] = index
    for forms in stems.values():
        texts = [members[index].text for index in forms.values()]
        # `gender_other` is no plural, and neither are `step_one`, `step_two` and `step_other`.
        counts = any(_COUNT.search(text or "") for text in texts)
        is_pair = forms.keys() - {"zero"} == {"one", "other"}
        if "other" in forms and None not in texts and (counts or is_pair):
            yield forms
