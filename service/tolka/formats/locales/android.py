"""Android's string resources: strings, arrays of them, and plurals."""

import re
from collections.abc import Collection, Iterator

from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Kept, Mark, Node
from tolka.formats.locales import message, not_prose, notes
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import target_tag
from tolka.formats.locales.plurals import CATEGORIES, plural_sources, replacements
from tolka.formats.markup import tags
from tolka.formats.syntax.members import replace_members, space_before
from tolka.formats.syntax.xml_tree import Element, Opaque, with_attribute
from tolka.formats.template import Edit, Part, Template, join, splice, then
from tolka.text.printf import count_unnamed

_SYNTAX = re.compile(r'\\u([0-9a-fA-F]{4})|\\(.)|(")|([ \t\n]++)', re.DOTALL)
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\t": r"\t"})
_REFERENCE = re.compile(r"\s*+[@?]\S++\s*+")  # to another resource
_LINE_TAGS = frozenset({"br", "div", "li", "ol", "p", "ul"})


def is_resources(root: Element) -> bool:
    """Other XML may have a root of this name, but does not name each of its texts."""
    return root.name == "resources" and all(
        each.get("name") or not each.content for each in root.children()
    )


def read(resources: Element, template: Template) -> Part:
    edits: list[Edit] = []
    for each in resources.children():
        if _is_translatable(resources) and _is_translatable(each):
            edits += _edits(each, template)
        elif template.target_lang:  # a copy would hide later changes to the default resource
            edits.append((each.start - len(space_before(each.source, each.start)), each.end, ""))
    return splice(resources.source, edits)


def _is_translatable(element: Element) -> bool:
    return element.get("translatable").lower() != "false"


def _edits(resource: Element, template: Template) -> Iterator[Edit]:
    key = child_key("", resource.get("name"))
    if product := resource.get("product"):
        key = item_key(key, product)
    kind = resource.get("type") if resource.name == "item" else resource.name
    note = notes.in_xml_above(resource.source, resource.start)
    if kind == "string":
        yield *resource.inner_span, _string(resource, key, template, note)
    elif kind == "string-array":
        items = resource.children("item")
        texts = [message.spelled(_content(item)) for item in items]
        own = [text for text in texts if not _REFERENCE.fullmatch(text)]
        stays = not_prose.leaves_values(key, own, template)
        for index, (item, text) in enumerate(zip(items, texts, strict=True)):
            place = item_key(key, index)
            if stays and not _REFERENCE.fullmatch(text):
                yield *item.inner_span, message.keep(place, text, item.inner, template)
            else:
                yield *item.inner_span, _string(item, place, template, note)
    elif kind == "plurals":
        yield from _plurals(resource, key, template, note)


def _plurals(resource: Element, key: str, template: Template, note: str) -> Iterator[Edit]:
    items = resource.children()
    indexes = {item.get("quantity"): index for index, item in enumerate(items)}
    forms = {name: items[index] for name, index in indexes.items() if name in CATEGORIES}
    texts = {name: message.spelled(_content(item)) for name, item in forms.items()}

    def write(model: str, name: str, text: str) -> Part:
        item, place = forms[model], item_key(key, name)
        if text == texts[model] or not item.close:
            body = _string(item, place, template, note)
        elif all(isinstance(each, str) for each in item.content + forms["other"].content):
            body = _string(item, place, template, note, text)
        else:  # the count cannot be put into the singular without the markup around it
            body = _string(forms["other"], place, template, note)
        return join([with_attribute(item.open, "quantity", name), body, item.close])

    sources = plural_sources(texts, target_tag(template), keeps_zero=False)
    with template.reading_printf(_is_printf(resource, texts.values())):
        parts = replacements(forms, sources, write, template)
    new = {indexes[name]: each for name, each in parts.items()}
    return replace_members(resource.source, [(item.start, item.end) for item in items], new)


def _string(
    element: Element, key: str, template: Template, note: str, text: str | None = None
) -> Part:
    raw = element.inner
    is_reference = _REFERENCE.fullmatch(element.text) and not element.children()
    if is_reference or not _is_translatable(element):
        return raw
    content = _content(element) if text is None else [text]
    is_cdata = "<![CDATA[" in raw and all(isinstance(each, str) for each in content)

    def write(text: str) -> str:
        text = re.sub(r"[\0-\x1f\ufffe\uffff]|(?<= ) ", _by_number, text.translate(_ESCAPES))
        return text.replace("]]>", "]]]]><![CDATA[>") if is_cdata else tags.escape(text)

    def finish(written: str) -> str:
        """Spaces at the ends would be dropped, and a first `@` or `?` would start a reference."""
        written = re.sub(r"\A | \Z", _by_number, written)
        written = re.sub(r"\A((?:<[^<>]*+>| )*+)(?=[@?])", r"\1\\", written)
        return f"<![CDATA[{written}]]>" if is_cdata else written

    raw = raw if text is None else finish(write(text))
    first, source = len(template.passages), message.spelled(content)
    is_printf = _is_printf(element, [source])
    with template.reading_section(key=key, note=note), template.reading_printf(is_printf):
        part = message.read_content(key, content, write, template)
        return template.unless_unchanged(first, raw, then(part, finish), source)


def _is_printf(element: Element, texts: Collection[str]) -> bool:
    """aapt demands `formatted="false"` of `%s of %s`, so there it does not mean what it says."""
    if element.get("formatted") == "false" and all(count_unnamed(text) < 2 for text in texts):
        return False
    return message.has_format_string(texts)


def _by_number(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04X}"


def _content(string: Element) -> list[str | Node]:
    """As the app shows it: outside double quotes, white space is one space, and none at an end."""
    is_quoted = False

    def decode(match: re.Match[str]) -> str:
        nonlocal is_quoted
        number, letter, quote, space = match.groups()
        if quote:
            is_quoted = not is_quoted
            return ""
        if space:
            return space if is_quoted else " "
        return chr(int(number, 16)) if number else {"n": "\n", "t": "\t"}.get(letter, letter)

    def read(content: list[Element | Opaque | str]) -> Iterator[str | Node]:
        for each in content:
            if isinstance(each, str):
                yield message.joined_surrogates(_SYNTAX.sub(decode, each))
            elif isinstance(each, Opaque):
                yield Kept(each.raw) if each.raw.startswith("&") else Mark(each.raw)
            elif each.name in _LINE_TAGS:
                yield from (Break(each.open), *read(each.content), Break(each.close))
            elif each.name == "g" or not each.content:  # <xliff:g> marks what must stay
                yield Kept(_with_escaped_apostrophes(each.raw))
            else:
                yield from (Open(each.open, each.name), *read(each.content))
                yield Close(each.close, each.name)

    content = list(string.content)
    if content and isinstance(content[0], str):
        content[0] = content[0].lstrip(" \t\n")
    if content and isinstance(content[-1], str) and not content[-1].endswith("\\ "):
        content[-1] = content[-1].rstrip(" \t\n")
    return list(read(content))


def _with_escaped_apostrophes(raw: str) -> str:
    """An element that stood in double quotes may have an apostrophe that now needs its escape."""
    return re.sub(r"(<[^<>]*+>|\\.)|'", lambda match: match[1] or r"\'", raw)
