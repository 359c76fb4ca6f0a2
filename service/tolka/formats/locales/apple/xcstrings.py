"""Xcode's string catalogues, which hold every language. The target's missing strings are added."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tolka.errors import TolkaError
from tolka.formats.document import Unit
from tolka.formats.locales import message
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import target_tag
from tolka.formats.locales.plurals import example_counts, plural_sources
from tolka.formats.syntax import json_tree
from tolka.formats.syntax.json_tree import Value
from tolka.formats.syntax.members import space_before
from tolka.formats.template import Edit, Part, Template, Translations, splice

Object = dict[str, Any]  # in a new one, a text may be a `Part`


def read(source: str, template: Template) -> Part:
    root = json_tree.parse(source)
    language, strings = root.get("sourceLanguage"), root.get("strings")
    if not language or not language.text or not strings or strings.sign != "{":
        raise TolkaError('A string catalogue needs "sourceLanguage" and "strings".', "bad_document")
    layout = _Layout(source, root, strings)
    edits: list[Edit] = []
    template.units, template.is_bilingual = [], True
    for entry in strings.children:
        try:
            fields = json.loads(source[entry.start : entry.end])
            with template.reading_section(note=str(fields.get("comment", ""))):
                new = list(_edits(entry, fields, language.text, layout, template))
                template.units.append(_unit(entry, fields, language.text, template, new))
            edits += new
        except (AttributeError, KeyError, TypeError, ValueError):
            key = child_key("", entry.key)
            raise TolkaError(
                f"The entry “{key}” is not as Xcode writes it.", "bad_document"
            ) from None
    return splice(source, edits)


def carry_over(old: str, new: str, language: str) -> str:
    """Today's entry, with the old one's translation."""
    theirs, ours = json_tree.parse(old), json_tree.parse(new)
    known = theirs.get("localizations")
    member = next((c for c in known.children if _names(c.key, language)), None) if known else None
    if not member or not known:
        return new
    present = ours.get("localizations")
    parent, old_parent, member = (present, known, member) if present else (ours, theirs, known)
    closing = old[old_parent.children[-1].end : old_parent.end - 1]
    space = space_before(old, member.key_span[0])
    start, end, before, after = _slot(parent, member.key, space, closing)
    return new[:start] + before + old[slice(*member.member_span)] + after + new[end:]


def _slot(parent: Value, name: str, space: str, closing: str) -> tuple[int, int, str, str]:
    """The span that a member takes, and what goes before and after it. Xcode sorts them by key."""
    if present := parent.get(name):
        return *present.member_span, "", ""
    if later := next((each for each in parent.children if each.key > name), None):
        return later.key_span[0], later.key_span[0], "", f",{space}"
    if parent.children:
        return parent.children[-1].end, parent.children[-1].end, f",{space}", ""
    return parent.start + 1, parent.end - 1, space, closing


def _unit(
    entry: Value, fields: Object, source_lang: str, template: Template, edits: list[Edit]
) -> Unit:
    def localization(language: str) -> object:
        known = fields.get("localizations", {})
        return next((each for name, each in known.items() if _names(name, language)), {})

    key, language = child_key("", entry.key), template.target_lang
    sources = tuple(_strings(localization(source_lang), "value")) or (entry.key,)
    target = "\n".join(_strings(localization(language), "value"))
    is_sure = set(_strings(localization(language), "state")) <= {"translated"}
    return Unit(
        key,
        key,
        "\n".join(sources),
        target,
        "untranslated" if not target else "translated" if is_sure else "fuzzy",
        template.hints.note,
        languages=(source_lang, language),
        passages=sources,
        is_open=bool(edits),
        span=(entry.start, entry.end),
        text=target,
        basis="\0".join(sources),
    )


def _names(key: str, language: str) -> bool:
    return key.lower() == language.replace("_", "-").lower()


def _strings(value: object, name: str, key: str = "") -> Iterator[str]:
    """Those under this name, at any depth. An item of `values` counts as a `value`."""
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _strings(inner, name, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, name, "value")
    elif isinstance(value, str) and key == name:
        yield value


def _edits(
    entry: Value, fields: Object, language: str, layout: "_Layout", template: Template
) -> Iterator[Edit]:
    tag = target_tag(template)
    known = fields.get("localizations", {})
    original = known.get(language) or {"stringUnit": {"value": entry.key}}
    if fields.get("shouldTranslate") is False or tag == language:
        return
    old = known.get(tag, {})
    template.has_translations |= bool(old)
    new = _localization(original, old, child_key("", entry.key), template)
    if new == old:
        return
    if localizations := entry.get("localizations"):
        yield layout.put(localizations, tag, new, 4)
    else:
        yield layout.put(entry, "localizations", {tag: new}, 3)


def _localization(original: Object, old: Object, key: str, template: Template) -> Object:
    """`old`, with what it lacks. A translator may have varied it in another way than the source."""
    if _is_done(old, original) or (
        "variations" in old and old["variations"].keys() != original.get("variations", {}).keys()
    ):
        return old
    new = original | old
    if "variations" in original:
        new.pop("stringUnit", None)
        new["variations"] = {
            kind: _variants(kind, variants, old.get("variations", {}).get(kind, {}), key, template)
            for kind, variants in original["variations"].items()
        }
    if "stringUnit" in original:
        if not original["stringUnit"]["value"].strip():
            return old
        value = _text(original["stringUnit"]["value"], key, template)
        new["stringUnit"] = {"state": "needs_review", "value": value}
    if "stringSet" in original:
        texts = enumerate(original["stringSet"]["values"])
        values = [_text(text, item_key(key, index), template) for index, text in texts]
        new["stringSet"] = {"state": "needs_review", "values": values}
    if "substitutions" in original:
        known = old.get("substitutions", {})
        new["substitutions"] = {
            name: _localization(each, known.get(name, {}), child_key(key, name), template)
            for name, each in original["substitutions"].items()
        }
    return new


def _is_done(old: Object, original: Object) -> bool:
    unit = old.get("stringUnit") or old.get("stringSet") or {}
    if unit == {"state": "new", "value": original.get("stringUnit", {}).get("value")}:
        return False  # a copy of the source
    return bool(unit.get("value") or unit.get("values")) or unit.get("state") == "translated"


def _variants(kind: str, variants: Object, old: Object, key: str, template: Template) -> Object:
    if kind == "plural" and all(each.keys() == {"stringUnit"} for each in variants.values()):
        texts = {name: each["stringUnit"]["value"] for name, each in variants.items()}
        sources = plural_sources(texts, target_tag(template))
        variants = {name: {"stringUnit": {"value": text}} for name, text in sources.items()}
    new = {}
    with template.reading_printf(kind == "plural" or None):  # even a form that shows no count
        for name, each in variants.items():
            counts = example_counts(target_tag(template), name) if kind == "plural" else ()
            with template.reading_section(counts=counts):
                new[name] = _localization(each, old.get(name, {}), item_key(key, name), template)
    return old | {name: each for name, each in new.items() if each}


def _text(text: str, key: str, template: Template) -> Part:
    return message.read_keyed(key, text, text, str, template)


class _Layout:
    """Writes new members as the file's own are written."""

    def __init__(self, source: str, root: Value, member: Value) -> None:
        self.source = source
        space = space_before(source, root.children[0].key_span[0])
        self._newline = space.rstrip(" \t")
        self._indent = space.lstrip("\r\n")[:8] if self._newline else ""
        self._colon = re.sub(r"\s+", " ", source[member.key_span[1] : member.start])

    def put(self, parent: Value, name: str, value: Object, depth: int) -> Edit:
        line = self._newline + self._indent * depth
        start, end, before, after = _slot(parent, name, line, line.removesuffix(self._indent))

        def render(translations: Translations) -> str:
            text = json.dumps(
                value,
                ensure_ascii=False,
                indent=self._indent if self._newline else None,
                separators=(",", self._colon),
                sort_keys=True,
                default=lambda part: part(translations),
            )
            text = re.sub("[\ud800-\udfff]", lambda half: ascii(half[0])[1:-1], text)
            return before + json.dumps(name) + self._colon + text.replace("\n", line) + after

        return start, end, render
