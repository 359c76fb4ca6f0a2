"""YAML as a tree of values with their positions. An alias is a leaf, and is never expanded."""

import json
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import yaml

from tolka.errors import TolkaError
from tolka.formats.document import place_after
from tolka.formats.limits import MAX_DEPTH, check_depth

_PROPERTIES = re.compile(r"(?:[&!]\S*+(?:\s++|#[^\r\n]*+)*+)*+")  # an anchor and a tag
_BLOCK = re.compile(r"([^\r\n]*+)(\r\n?|\n)(?: *+[\r\n])*+( *+)")  # its header and indentation
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_STRING = "tag:yaml.org,2002:str"


@dataclass(slots=True)
class Value:
    kind: str  # scalar, mapping, sequence or alias
    start: int
    end: int
    text: str = ""
    is_string: bool = False  # and not a number, a date, a Ruby symbol or the like
    has_anchor: bool = False
    is_flow: bool = False  # it is in brackets or braces, or has them
    children: list["Value"] = field(default_factory=list)  # a mapping's keys and values in turn

    @property
    def members(self) -> list[tuple["Value", "Value"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))


def _broken(before: str, cause: str) -> TolkaError:
    line = place_after(1, before)
    return TolkaError(f"The YAML is not valid at line {line}: {cause}.", "bad_document")


def parse(source: str, broken: Callable[[str, str], Exception] = _broken) -> list[Value]:
    """Each document. `broken` makes the error from the text before a fault, and its cause."""
    parents, content = [Value("sequence", 0, 0)], source.encode(errors="surrogatepass")
    try:
        for event in yaml.parse(content, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                parents.pop()
            elif isinstance(event, yaml.NodeEvent):
                parents[-1].children.append(value := _value(event, source, parents[-1].is_flow))
                if isinstance(event, yaml.CollectionStartEvent):
                    check_depth(len(parents))
                    parents.append(value)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, up to a limit of its own
            check_depth(MAX_DEPTH + 1)
        offset = error.problem_mark.index if error.problem_mark else 0
        cause = f"{error.problem} {error.context or ''}".strip()
        if source.startswith("\t", offset):
            cause = "it has a tab, where YAML takes only spaces"
        raise broken(source[:offset], cause) from None
    except yaml.reader.ReaderError as error:
        raise broken(content[: error.position].decode(errors="ignore"), error.reason) from None
    return parents[0].children


def _value(event: yaml.NodeEvent, source: str, is_flow: bool) -> Value:
    assert event.start_mark and event.end_mark
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.CollectionStartEvent):
        kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
        return Value(kind, start, end, is_flow=bool(event.flow_style))
    if not isinstance(event, yaml.ScalarEvent):
        return Value("alias", start, end)
    properties = _PROPERTIES.match(source, start, end)
    start = properties.end() if properties else start
    end = start + len(source[start:end].rstrip(" \r\n"))  # a block takes the blank lines after it
    return Value("scalar", start, end, event.value, _is_string(event), bool(event.anchor), is_flow)


def _is_string(event: yaml.ScalarEvent) -> bool:
    if event.tag or event.style:
        return event.tag in (None, "!", _STRING)
    return is_plain_string(event.value) and not event.value.startswith(":")


def is_plain_string(text: str) -> bool:
    """Whether YAML reads it as a string without quotes, and not as `true` or a date."""
    resolvers = yaml.SafeLoader.yaml_implicit_resolvers.get(text[:1], [])
    return not any(pattern.match(text) for _, pattern in resolvers)


def write(value: Value, source: str, text: str) -> str:
    """The text in the scalar's style if that can hold it, and else in double quotes."""
    raw = source[value.start : value.end]
    spelled, ending = text, ""
    if raw[0] == "'":
        spelled = "'" + text.replace("'", "''") + "'"
    elif raw[0] in "|>":
        spelled = _block(raw, text)
        ending = "\n" * (len(value.text) - len(value.text.rstrip("\n")))
    if raw[0] != '"' and _reads_as(spelled + ending, text, value.is_flow):
        return spelled
    quoted = json.dumps(text, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04X}", quoted)


def _block(raw: str, text: str) -> str:
    block = _BLOCK.match(raw)
    if not block:
        return raw
    header, newline, indent = block.groups()
    lines = text.rstrip("\n").split("\n")
    if raw[0] == ">":  # where a line break reads as a space, and a blank line as a line break
        width = max(60, *(len(line.strip()) for line in raw.splitlines()))
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [each for line in lines for each in ("", *wrapper.wrap(line))][1:]
    return newline.join([header, *(line and indent + line for line in lines)])


def _reads_as(spelled: str, text: str, is_flow: bool) -> bool:
    document = f"{{key: {spelled}}}" if is_flow else f"key: {spelled}"
    try:
        events = list(islice(yaml.parse(document, yaml.CSafeLoader), 9))
    except yaml.YAMLError:
        return False
    scalar = events[4]
    if len(events) != 8 or not isinstance(scalar, yaml.ScalarEvent):
        return False
    return scalar.value == text and _is_string(scalar) and not _UNPRINTABLE.search(text)
