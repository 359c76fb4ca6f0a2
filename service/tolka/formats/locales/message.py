"""One string of a user interface, from any string file. It may hold tags."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tolka.formats import txt
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Break, Kept, Node, Text, literal, split_text, verbatim
from tolka.formats.inline.run import Style
from tolka.formats.locales.icu import with_plural_forms
from tolka.formats.locales.language import target_tag
from tolka.formats.locales.message_syntax import (
    find_forms,
    find_links,
    find_markdown,
    form_counts,
    with_links_apart,
)
from tolka.formats.locales.plurals import some_counts
from tolka.formats.syntax.inline_codes import tag_pattern
from tolka.formats.template import Part, Template, fill, splice, then
from tolka.text.marking.icu import has_choice
from tolka.text.printf import is_format_string
from tolka.text.words import has_letters

_MARKUP = re.compile(
    r"<(?:code|kbd)>[^<]*+</(?:code|kbd)>|&#?\w{1,32};|" + tag_pattern(r"\w[\w:-]*+")
)
_BREAKS = frozenset({"br", "div", "h1", "h2", "h3", "hr", "li", "ol", "p", "ul"})
_STYLE = Style(lambda text: re.sub(r"<(?=[\w/!])", "&lt;", text))
_EXAMPLE = re.compile(r'\sexample="[^"<]*+"')  # of <xliff:g>, which may be "50%"
_SURROGATE = re.compile("[\ud800-\udfff]")
_DO_NOT_TRANSLATE = re.compile(r"\W*+(?:do[ _-]not[ _-]translate|noi18n)\W*+", re.IGNORECASE)


def read(source: str, template: Template, is_keyed: bool = False) -> Part:
    with template.reading_printf(is_format_string(source)):
        part = _read(source, template, is_keyed)
    links = find_links(source)
    return then(part, partial(with_links_apart, source, links)) if links else part


def _read(source: str, template: Template, is_keyed: bool) -> Part:
    # gettext has plurals of its own, and its bars are mostly those of a command's usage.
    forms = [] if has_choice(source) else find_forms(source, needs_counts=not is_keyed)
    if not forms or template.is_known(source):
        return _read_form(source, template)
    edits = []
    for span, counts in zip(forms, form_counts(source, forms), strict=True):
        with template.reading_section(counts=some_counts(counts)):
            edits.append((*span, _read_form(source[slice(*span)], template)))
    return splice(source, edits)


def _read_form(source: str, template: Template) -> Part:
    is_icu, markdown = has_choice(source), list(find_markdown(source))
    # In an ICU message a tag belongs to its branch, so the pipeline protects it where it is.
    closed = set() if is_icu else set(re.findall(r"</([\w:-]+)", source))
    is_whole = not closed and not markdown
    if (is_whole and has_letters(source)) or template.is_known(source):
        return txt.read(source, template)
    if is_whole:
        return source

    def node(match: re.Match[str]) -> Node:
        raw, name = match[0], match["name"]
        if name in _BREAKS:
            return Break(raw)
        if name not in closed or raw.endswith("/>"):
            return Kept(raw)
        return Close(raw, name) if match["slash"] else Open(raw, name)

    def between(text: str) -> list[Node]:
        return split_text(text, _MARKUP, node) if closed else literal(text)

    nodes: list[Node] = []
    done = 0
    for (start, end), delimiter in markdown:
        nodes += *between(source[done:start]), Kept(delimiter.part) if is_icu else delimiter
        done = end
    return Flow(nodes + between(source[done:]), template).styled(_STYLE if closed else Style(str))


def keep(key: str, text: str, raw: str, template: Template) -> Part:
    """A string that the model does not get. It is a unit, so a person's version of it stays."""
    template.place = key
    return template.unless_unchanged(len(template.passages), raw, raw, text)


def read_keyed(
    key: str,
    text: str,
    raw: str | None,
    write: Callable[[str], str],
    template: Template,
    *,
    note: str = "",
    is_flutter: bool = False,
) -> Part:
    """A string that a file has under a key. `write` spells a text in the file's syntax.

    `raw` is how the file spells this text, which stays if the translation is the same.
    """
    with template.reading_section(key=key, note=note):
        return _read_text(key, text, raw, write, template, is_flutter)


def _read_text(
    key: str,
    text: str,
    raw: str | None,
    write: Callable[[str], str],
    template: Template,
    is_flutter: bool = False,
) -> Part:
    template.place = key
    if _SURROGATE.search(text):
        template.warn("untranslated", f"{text[:60]!r} holds half of a character.")
        return raw or write(_SURROGATE.sub("\ufffd", text))
    first = len(template.passages)
    completed = with_plural_forms(text, target_tag(template), is_flutter)
    part = read(completed, template, is_keyed=True)
    if raw is None or completed != text:
        raw = write(completed)
    return template.unless_unchanged(first, raw, then(part, write), text)


def read_content(
    key: str, content: Sequence[str | Node], escape: Callable[[str], str], template: Template
) -> Part:
    """The same for an XML element's content: its decoded text, and the markup between.

    The caller opens the section with the string's hints, and makes the unit within it.
    """
    if all(isinstance(each, str) for each in content):
        return _read_text(key, spelled(content), None, escape, template)
    template.place = key
    source = spelled(content)
    is_icu = has_choice(source)
    nodes: list[Node] = []
    for each in content:
        if isinstance(each, str):
            pieces = literal(_SURROGATE.sub("\ufffd", each))
            nodes += [Text(escape(p.plain), p.plain) for p in pieces if isinstance(p, Text)]
        elif is_icu and isinstance(each, Open | Close | Break):
            nodes.append(Kept(each.part))
        else:
            nodes.append(each)
    with template.reading_printf(has_format_string([source])):
        return Flow(nodes, template).styled(Style(escape))


def has_format_string(texts: Iterable[str]) -> bool:
    """The forms of a plural are all formatted if one is. They may be spelled with their markup."""
    return any(is_format_string(_EXAMPLE.sub("", text)) for text in texts)


def spelled(content: Iterable[str | Node]) -> str:
    return "".join(
        each if isinstance(each, str) else fill(verbatim([each]), []) for each in content
    )


def joined_surrogates(text: str) -> str:
    """Escapes spell an emoji as two halves."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def forbids_translation(comment: str) -> bool:
    """Only a comment that says nothing else: "Do not translate the name" is about one word."""
    return bool(_DO_NOT_TRANSLATE.fullmatch(comment))
