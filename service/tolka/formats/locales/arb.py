"""Flutter's ARB: JSON with ICU messages, in which a key that starts with `@` holds metadata."""

from functools import partial

from tolka.errors import TolkaError
from tolka.formats.locales import message
from tolka.formats.locales.json import JsonReader
from tolka.formats.locales.keys import child_key
from tolka.formats.locales.language import target_tag
from tolka.formats.syntax import json_tree
from tolka.formats.template import Edit, Part, Template, splice


def read(source: str, template: Template) -> Part:
    root, reader = json_tree.parse(source), JsonReader(source, template)
    if root.sign != "{":
        raise TolkaError("An ARB file must be a JSON object of messages.", "bad_document")
    types = {each.key: kind.text for each in root.children if (kind := each.get("type"))}
    notes = {each.key: about.text for each in root.children if (about := each.get("description"))}

    edits: list[Edit] = []
    for member in root.children:
        start, end, text = member.start, member.end, member.text
        is_text = types.get(f"@{member.key}") not in ("image", "css")
        if member.key == "@@locale" and template.target_lang:
            edits.append((start, end, reader.write(target_tag(template, "_"))))
        elif text is not None and is_text and not member.key.startswith("@"):
            key, raw = child_key("", member.key), source[start:end]
            note = notes.get(f"@{member.key}") or ""
            write = partial(reader.write_message, text)
            part = message.read_keyed(key, text, raw, write, template, note=note, is_flutter=True)
            edits.append((start, end, part))
    return splice(source, edits)
