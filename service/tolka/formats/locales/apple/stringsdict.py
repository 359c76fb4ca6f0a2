"""Apple's `.stringsdict`: a property list of format strings and their plural forms."""

from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.document import place_after
from tolka.formats.locales import message
from tolka.formats.locales.keys import child_key
from tolka.formats.locales.language import target_tag
from tolka.formats.locales.plurals import CATEGORIES, plural_sources, replacements
from tolka.formats.markup import tags
from tolka.formats.syntax.members import replace_members
from tolka.formats.syntax.xml_tree import Element, check_root, parse
from tolka.formats.template import Edit, Part, Template, join, splice

_SETTINGS = ("NSStringFormatSpecTypeKey", "NSStringFormatValueTypeKey")
_FORMAT = "NSStringLocalizedFormatKey"


def read(source: str, template: Template) -> Part:
    plist = parse(source)
    check_root(source, plist.name, "plist", "a property list in XML")
    root = plist.child("dict")
    return splice(source, _edits(root, "", template) if root else [])


def _edits(mapping: Element, key: str, template: Template) -> Iterator[Edit]:
    source, members = mapping.source, _members(mapping)
    strings = {label.text: i for i, (label, value) in enumerate(members) if value.name == "string"}
    is_plural = any(value.text == "NSStringPluralRuleType" for _, value in members)
    forms = {name: index for name, index in strings.items() if is_plural and name in CATEGORIES}
    for label, value in members:
        place = key if label.text == _FORMAT else child_key(key, label.text)
        if value.name == "dict":
            yield from _edits(value, place, template)
        elif value.name == "string" and label.text not in (*_SETTINGS, *forms):
            yield *value.inner_span, _string(value, place, value.text, template)

    def write(model: str, name: str, text: str) -> Part:
        label, value = members[forms[model]]
        between = source[label.inner_span[1] : value.inner_span[0]]
        body = _string(value, child_key(key, name), text, template)
        return join([label.open, name, between, body, value.close])

    texts = {name: members[index][1].text for name, index in forms.items()}
    with template.reading_printf(True):  # a form is formatted even if it shows no count
        parts = replacements(forms, plural_sources(texts, target_tag(template)), write, template)
    spans = [(label.start, value.end) for label, value in members]
    yield from replace_members(source, spans, {forms[name]: parts[name] for name in forms})


def _members(mapping: Element) -> list[tuple[Element, Element]]:
    children = mapping.children()
    for index, child in enumerate(children):
        is_key = child.name == "key"
        if is_key != (index % 2 == 0) or (is_key and child is children[-1]):
            line = place_after(1, mapping.source[: child.start])
            raise TolkaError(
                f"The property list is not valid at line {line}: each <key> needs one value.",
                "bad_document",
            )
    return list(zip(children[::2], children[1::2], strict=True))


def _string(value: Element, key: str, text: str, template: Template) -> Part:
    raw = value.inner if text == value.text else None
    return message.read_keyed(key, text, raw, tags.escape, template) if value.close else ""
