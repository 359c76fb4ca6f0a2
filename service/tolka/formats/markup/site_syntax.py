"""What site generators add to Markdown within a line: components, shortcodes, attribute lists."""

import re

from tolka.formats import txt
from tolka.formats.markup.tags import EXPRESSION
from tolka.formats.template import Part, Template, splice, then

JSX_TAG = re.compile(
    r"</?(?:(?P<name>[A-Za-z][\w.:-]*+)"
    rf"""(?:\s++(?:[\w:.@-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|{EXPRESSION}))?|{EXPRESSION}))*+"""
    r"\s*+/?)?>"
)
SHORTCODE = (  # Hugo's
    r"""\{\{[<%]\s*+(?P<slash>/?)\s*+(?P<shortcode>[\w./*-]++)"""
    r"""(?:"(?:[^"\\\n]|\\.)*+"|`[^`]{0,5000}+`|[^"`{}>%]|[>%](?!\}\}))*+[>%]\}\}"""
)
_ATTRIBUTE = r"""(?:[#.][\w:.-]++|[\w:-]*+=(?:"[^"\n]*+"|'[^'\n]*+'|[^\s{}"']++)|-)"""
ATTRIBUTE_LIST = (
    rf"\{{(?::[^{{}}\n]{{1,300}}+| *+(?:[\w-]++ ++){{0,3}}{_ATTRIBUTE}[^{{}}\n]{{0,300}}+"
    r"| ++(?:data-[\w-]++|download) ++)\}"
)

_PARAMETER = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]++)="(?P<value>(?:[^"\\\n]|\\.)*+)"|"(?:[^"\\\n]|\\.)*+"|`[^`]*+`"""
)
_PROSE = frozenset(
    {"alt", "caption", "description", "fig-alt", "fig-cap", "header", "label", "subtitle"}
    | {"summary", "text", "title"}
)
_CODE_IN_ADDRESS = re.compile(
    r"(?:\]\(|\]: )[^\s(){}]{0,200}+(?:\{\{[^{}\n]{1,300}+\}\}[^\s(){}]*+)++"
)


def is_component(name: str) -> bool:
    """`Tabs` is one. `DIV` is HTML."""
    return name[:1].isupper() and not name.isupper()


def is_jsx(tag: re.Match[str]) -> bool:
    return is_component(tag["name"] or "") or "={" in tag[0]


def mask_addresses(source: str) -> str:
    """The same length of text, in which `[a]({{< ref "b" >}})` is a link to CommonMark too."""
    return _CODE_IN_ADDRESS.sub(lambda m: m[0][:3].rstrip("{").ljust(len(m[0]), "x"), source)


def read_parameters(raw: str, template: Template) -> Part:
    """A shortcode or an attribute list. The values that a reader sees are translated."""

    def value(source: str) -> Part:
        first, text = len(template.passages), txt.read(source.replace('\\"', '"'), template)
        return template.unless_unchanged(first, source, then(text, _with_look_alikes))

    named = (match for match in _PARAMETER.finditer(raw) if match["name"] in _PROSE)
    return splice(raw, [(*m.span("value"), value(m["value"])) for m in named if m["value"]])


def _with_look_alikes(text: str) -> str:
    """Not every generator has escapes in a parameter."""
    return re.sub(r'(?<![^\s(])"', "“", text).replace('"', "”").replace("\\", "∖")
