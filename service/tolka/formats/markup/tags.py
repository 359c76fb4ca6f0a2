"""What HTML and XML tags mean for translation. Markdown's embedded HTML goes through here too."""

import html
import re
from html.entities import html5

from tolka.formats.document import Place
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import (
    Break,
    Fold,
    Kept,
    Mark,
    Node,
    Text,
    split_text,
    verbatim,
)
from tolka.formats.inline.run import Style
from tolka.formats.limits import check_depth
from tolka.formats.markup.page_language import PageLanguage
from tolka.formats.template import Gap, Part, Template, Translations, fill, splice


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = name_set("""
    address article aside base blockquote body br caption center col colgroup datalist dd details
    dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6
    head header hgroup hr html legend li link main menu meta nav noscript ol optgroup option p pre
    search section select summary table tbody td template tfoot th thead title tr ul
""")
_XML_BLOCKS = _BLOCKS - {"address", "base", "dir", "link", "menu", "option"} | {"para", "note"}
_VOID = name_set("area base br col embed frame hr img input link meta param source track wbr")
CODE_ELEMENTS = name_set("code codeblock kbd math pre samp script style svg textarea tt var xmp")
_LABELLED = name_set("svg textarea")  # their content is kept, but their attributes are for people
_UNSEEN = name_set("area param script source style track wbr")
_OBJECTS = name_set("audio canvas embed iframe img input meter object progress video")
# HTML ends these elements by itself when one of the others begins.
_ENDED_BY = {
    "p": _BLOCKS - _VOID - {"noscript", "select", "template", "title"},
    "li": name_set("li"),
    "option": name_set("option optgroup"),
    "tr": name_set("tr"),
    **dict.fromkeys(("dd", "dt"), name_set("dd dt")),
    **dict.fromkeys(("td", "th"), name_set("td th tr")),
}
_TRANSLATED_ATTRIBUTES = name_set("""
    alt placeholder title aria-braillelabel aria-brailleroledescription aria-colindextext
    aria-description aria-label aria-placeholder aria-roledescription aria-rowindextext
    aria-valuetext
""")

_COMPONENT_ATTRIBUTES = name_set("caption description heading label subtitle summary text")
# By element: an attribute that is prose, and another one with the values that make it so.
_PROSE_WHEN = {
    "input": ("value", ("type",), name_set("button reset submit")),
    "meta": (
        "content",
        ("name", "property", "itemprop"),
        name_set("""
            description keywords og:description og:image:alt og:title twitter:description
            twitter:image:alt twitter:title
        """),
    ),
}
_WITH_LABEL = name_set("optgroup option track")
# In these fonts a word such as `delete` is drawn as a picture.
_ICON_FONT = re.compile(r"(?:material|google)-(?:icons?|symbols)(?:-[\w-]++)?")
_ICON_ELEMENTS = name_set("mat-icon md-icon v-icon")

EXPRESSION = r"\{[^{}]*+\}"  # of JavaScript, with up to eight levels of braces
for _ in range(7):
    EXPRESSION = rf"\{{(?:[^{{}}]++|{EXPRESSION})*+\}}"
_ATTRIBUTE = re.compile(
    rf"""(?P<name>[^\s/>=]++)(?:\s*+=\s*+(?:{EXPRESSION}|(?P<value>"[^"]*+"|'[^']*+'|[^\s>]*+)))?"""
)
# Template code is kept here if escaping or wrapping would harm it. The pipeline protects the rest.
TEMPLATE_CODE = r"\{%[^{}]{0,300}?%\}|\{\{(?=[^{}]{0,300}?[\s<>&|])[^{}]{1,300}+\}\}"
_TOKEN = re.compile(
    rf"(?P<code>{TEMPLATE_CODE}|<%[^<]{{0,300}}?%>)"
    r"|(?P<reference>&#?[\w.:-]{1,40};|&#?\w{2,8}(?![\w=]))"
    r"|(?P<space>[ \t\r\n\f]{2,}+|[\t\r\n\f])"
)
_ILLEGAL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML has no way to write them


def escape(text: str) -> str:
    return html.escape(_ILLEGAL.sub(" ", text), quote=False)


STYLE = Style(escape)


class TagReader:
    """Collects nodes from the tokens of a parser."""

    def __init__(self, template: Template, *, xml: bool = False) -> None:
        self.nodes: list[Node] = []
        self._template = template
        self._xml = xml
        rules = template.tag_rules
        self._kept_names = CODE_ELEMENTS | rules.ignored
        self._labelled = _LABELLED - rules.ignored
        self._blocks = ((_XML_BLOCKS if xml else _BLOCKS) | rules.splitting) - rules.non_splitting
        self._language = PageLanguage(template.target_lang)
        self._open: list[str] = []
        self._keeping: tuple[int, int] | None = None  # its place in `_open`, and in `nodes`

    @property
    def keeping(self) -> bool:
        """Inside an element that stays as it is."""
        return self._keeping is not None

    def text(self, raw: str) -> None:
        place = self._template.place
        self.nodes += [Text(raw, raw)] if self.keeping else read_text(raw, self._xml, place)

    def start(self, name: str, raw: str, *, empty: bool = False) -> None:
        if name in _BLOCKS and not self._xml:
            self._end_implied(name)
        attributes = list(_ATTRIBUTE.finditer(raw, len(name) + 1))
        refuses = any(map(_forbids_translation, attributes))
        names = {name.lower(), name.lower().rpartition(":")[2]}
        is_kept = refuses or not names.isdisjoint(self._kept_names) or _is_icon(name, attributes)
        is_labelled = name in self._labelled or _is_icon(name, attributes)
        stays = self.keeping or refuses or (is_kept and not is_labelled)
        part = raw if stays else self._with_attributes(name, raw, attributes)

        if empty or (name in _VOID and not self._xml):
            is_seen = self._xml or name in _OBJECTS or is_kept or name[0].isupper()
            is_object = is_seen and name not in _UNSEEN
            self.nodes.append(
                (Break if name in self._blocks else Kept if is_object else Mark)(part)
            )
            return
        if is_kept and not self.keeping:
            self._keeping = len(self._open), len(self.nodes)
        self._open.append(name)
        check_depth(len(self._open))
        if name in self._blocks and not self._xml:
            self.nodes.append(Break(part))
        else:
            self.nodes += [Open(part, name), *[Break("")] * (name in self._blocks)]

    def end(self, name: str, raw: str) -> None:
        depth = next((i for i in reversed(range(len(self._open))) if self._open[i] == name), None)
        if depth is not None:
            self._pop(depth + 1)
        last = self.nodes[-1] if self.nodes else None
        if name in self._blocks and not self._xml:
            self.nodes.append(Break(raw))
        elif isinstance(last, Open) and last.name == name and (self._xml or name in _OBJECTS):
            self.nodes[-1] = Kept(verbatim([last, Mark(raw)]))  # it stands for something
        else:
            self.nodes.append(Close(raw, name))
        if depth is not None:
            self._pop(depth)

    def take(self) -> list[Node]:
        """The nodes so far. Open elements stay open."""
        if self._keeping:
            self._seal(*self._keeping)
            self._keeping = self._keeping[0], 0
        nodes, self.nodes = self.nodes, []
        return nodes

    def _end_implied(self, name: str) -> None:
        for depth in reversed(range(len(self._open))):
            if name in _ENDED_BY.get(self._open[depth], ()):
                self._pop(depth)
            elif self._open[depth] in _BLOCKS or (self._keeping and self._keeping[0] == depth):
                return

    def _pop(self, depth: int) -> None:
        if self._keeping and depth <= self._keeping[0]:
            self._seal(*self._keeping)
            self._keeping = None
        del self._open[depth:]

    def _seal(self, depth: int, start: int) -> None:
        """Make one node of a kept element."""
        name = self._open[depth]
        kind = Break if name in self._blocks else Mark if name in _UNSEEN else Kept
        self.nodes[start:] = [kind(verbatim(self.nodes[start:]))]

    def _with_attributes(self, name: str, raw: str, attributes: list[re.Match[str]]) -> Part:
        prose = _prose_attributes(name, attributes)
        edits = [
            (*attribute.span("value"), self._attribute(attribute["value"]))
            for attribute in attributes
            if attribute["name"].lower() in prose and attribute["value"]
        ]
        if self._template.target_lang and not self._xml:
            edits += self._language.edits(name, attributes)
        return splice(raw, edits)

    def _attribute(self, value: str) -> Part:
        quoted = len(value) > 1 and value[0] == value[-1] in "\"'"
        quote, inner = (value[0], value[1:-1]) if quoted else ('"', value)
        reference = f"&#{ord(quote)};" if quote == "'" else "&quot;"
        style = Style(lambda text: escape(text).replace(quote, reference))
        with self._template.reading_section():
            part = Flow(read_text(inner, exact=True), self._template).styled(style)

        def render(translations: Translations) -> str:
            text = fill(part, translations)
            return value if text == inner else quote + text + quote

        return Gap(render, [quote * quoted, part, quote * quoted])


def _words(attribute: re.Match[str]) -> list[str]:
    return (attribute["value"] or "").strip("\"'").lower().split()


def _prose_attributes(name: str, attributes: list[re.Match[str]]) -> frozenset[str]:
    if name[0].isupper():  # only a component's name is not in lower case
        return _TRANSLATED_ATTRIBUTES | _COMPONENT_ATTRIBUTES
    if name in _WITH_LABEL:
        return _TRANSLATED_ATTRIBUTES | {"label"}
    if name in _PROSE_WHEN:
        prose, keys, values = _PROSE_WHEN[name]
        if any(a["name"].lower() in keys and values.intersection(_words(a)) for a in attributes):
            return _TRANSLATED_ATTRIBUTES | {prose}
    return _TRANSLATED_ATTRIBUTES


def _is_icon(name: str, attributes: list[re.Match[str]]) -> bool:
    classes = (_words(a) for a in attributes if a["name"].lower() in ("class", "classname"))
    return name in _ICON_ELEMENTS or any(_ICON_FONT.fullmatch(w) for each in classes for w in each)


def _forbids_translation(attribute: re.Match[str]) -> bool:
    name = attribute["name"].lower().removeprefix("its:")
    words = _words(attribute)
    if name == "class":
        return "notranslate" in words
    return (name, words) in (("translate", ["no"]), ("translatable", ["false"]))


def read_text(raw: str, exact: bool = False, place: Place = None) -> list[Node]:
    """Character data. If `exact`, as in XML, white space counts unless it only wraps a line."""

    def node(token: re.Match[str]) -> Node:
        if token["space"]:
            return _space(token[0], raw[token.end() : token.end() + 1], exact)
        return Kept(token[0]) if token["code"] else _reference(token[0])

    return split_text(raw, _TOKEN, node, place)


def _reference(raw: str) -> Node:
    if raw[1:] in html5 or re.fullmatch(r"&#(?:[0-9]+|[xX][0-9a-fA-F]+);?", raw):
        return Text(raw, html.unescape(raw).replace("\xad", ""))  # hyphenation does not carry over
    return Kept(raw) if raw.endswith(";") else Text(raw, raw)


def _space(raw: str, following: str, exact: bool) -> Node:
    lines = len(re.findall(r"\r\n|\r|\n", raw))
    if not lines:
        return Text(raw, raw if exact else " ")
    starts_a_line = exact and following and raw[-1] in "\r\n"
    return Break(raw) if (lines > 1 or starts_a_line) and not following.islower() else Fold(raw)
