"""YAML locale files, with the language key and the plural forms of Rails."""

from collections.abc import Iterator
from functools import partial

from tolka.errors import TolkaError
from tolka.formats.locales import message, not_prose, notes
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import is_language, target_tag
from tolka.formats.locales.plurals import CATEGORIES, plural_sources, replacements
from tolka.formats.syntax import yaml_tree
from tolka.formats.syntax.members import replace_members
from tolka.formats.syntax.yaml_tree import Value
from tolka.formats.template import Edit, Part, Template, join, splice


def read(source: str, template: Template) -> Part:
    edits: list[Edit] = []
    for index, root in enumerate(yaml_tree.parse(source)):
        if language := _language_key(root):
            if tag := target_tag(template):
                edits.append((language.start, language.end, yaml_tree.write(language, source, tag)))
            root = root.children[1]
        edits += _edits(root, f"document {index + 1}" if index else "", source, template)
    return splice(source, edits)


def _language_key(root: Value) -> Value | None:
    """The `en` that a Rails file starts with. It is no part of a string's key."""
    members = root.members if root.kind == "mapping" else []
    if not members or not all(is_language(k.text) and v.kind == "mapping" for k, v in members):
        return None
    if len(members) > 1:
        names = ", ".join(label.text for label, _ in members[:10])
        raise TolkaError(
            f"The file holds several languages ({names}). Give each a file of its own.",
            "bad_document",
        )
    return members[0][0]


def _edits(
    value: Value, key: str, source: str, template: Template, note: str = ""
) -> Iterator[Edit]:
    items = [item.text for item in value.children] if value.kind == "sequence" else []
    if not_prose.leaves_setting(key, template) or not_prose.leaves_dates(key, items, template):
        yield from _kept(value, key, source, template)
    elif value.is_string:
        yield value.start, value.end, _string(value, key, value.text, source, template, note)
    elif value.kind == "sequence":
        for index, item in enumerate(value.children):
            yield from _edits(item, item_key(key, index), source, template, note)
    elif _is_plural(value):
        yield from _plural(value, key, source, template, note)
    else:
        names = {label.text for label, _ in value.members}
        for label, child in value.members:
            own, above = child_key(key, label.text), notes.in_lines_above(source, label.start)
            if message.forbids_translation(above.rpartition("\n")[2]):
                continue
            if not_prose.leaves_note(label.text, names, own, template):
                yield from _kept(child, own, source, template)
            else:
                yield from _edits(child, own, source, template, above)


def _kept(value: Value, key: str, source: str, template: Template) -> Iterator[Edit]:
    if value.is_string:
        raw = source[value.start : value.end]
        yield value.start, value.end, message.keep(key, value.text, raw, template)
    elif value.kind == "sequence":
        for index, item in enumerate(value.children):
            yield from _kept(item, item_key(key, index), source, template)
    else:
        for label, child in value.members:
            yield from _kept(child, child_key(key, label.text), source, template)


def _is_plural(mapping: Value) -> bool:
    names = [label.text for label, _ in mapping.members]
    return (
        {"other"} <= set(names) <= set(CATEGORIES)
        and ("one" in names or any("%{count}" in value.text for _, value in mapping.members))
        and len(set(names)) == len(names)
        # A form with an anchor can be neither copied nor left out.
        and all(each.is_string and not each.has_anchor for each in mapping.children)
    )


def _plural(mapping: Value, key: str, source: str, template: Template, note: str) -> Iterator[Edit]:
    forms = {label.text: (label, value) for label, value in mapping.members}

    def write(model: str, name: str, text: str) -> Part:
        label, value = forms[model]
        before = source[label.start : value.start].replace(model, name, 1)
        return join([before, _string(value, child_key(key, name), text, source, template, note)])

    texts = {name: value.text for name, (_, value) in forms.items()}
    sources = plural_sources(texts, target_tag(template), needs_one=True)
    parts = replacements(forms, sources, write, template)
    spans = [(label.start, value.end) for label, value in forms.values()]
    return replace_members(source, spans, dict(enumerate(parts.values())), "," * mapping.is_flow)


def _string(value: Value, key: str, text: str, source: str, template: Template, note: str) -> Part:
    raw = source[value.start : value.end] if text == value.text else None
    write = partial(yaml_tree.write, value, source)
    return message.read_keyed(key or "line 1", text, raw, write, template, note=note)
