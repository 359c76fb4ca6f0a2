"""A workbook's strings as XML: plain or in runs, with `_x000D_` for what XML cannot hold."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tolka.formats.document import Passage
from tolka.formats.markup import tags
from tolka.formats.office.code import is_fixed_width
from tolka.formats.office.runs import RunFormat, TextRun, read_runs, with_code_kept
from tolka.formats.syntax.xml_tree import Element, parse, with_attribute
from tolka.formats.template import Edit, Part, Template, Translations, fill
from tolka.text.words import has_letters

Wording = Callable[[Translations], str]  # gives plain text, where a `Part` gives XML

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_UNWRITABLE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\0-\x08\x0b-\x1f\ufffe\uffff]")


def decode(text: str) -> str:
    if "_x" not in text:
        return text
    decoded = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins pairs


def encode(text: str) -> str:
    return _UNWRITABLE.sub(_escaped, text)


def to_xml(text: str) -> str:
    return tags.escape(encode(text))


def _escaped(character: re.Match[str]) -> str:
    return f"_x{ord(character[0]):04X}_"


@dataclass(frozen=True, slots=True)
class String:
    """The content of a shared string, an inline string, a comment or a value."""

    text: str
    source: str
    plain: RunFormat  # the XML around a text with no runs
    runs: Sequence[TextRun] = ()
    tail: str = ""

    def written(self, text: str) -> str:
        if text == self.text:
            return self.source
        return self.plain.open + to_xml(text) + self.plain.close + self.tail

    def translate(self, template: Template) -> tuple[Wording, Part | None]:
        """The translation as plain text, and as runs if it has those."""
        if not self.runs:
            return read_wording(self.text, template), None
        runs = read_runs(with_code_kept(self.runs, template), template, to_xml)

        def wording(translations: Translations) -> str:
            return read_string(parse(f"<si>{fill(runs, translations)}</si>")).text

        return wording, lambda translations: fill(runs, translations) + self.tail


def read_string(element: Element) -> String:
    """Phonetic runs (`rPh`) are dropped from a translation, since they fit only the source."""
    if element.name == "v":
        return String(decode(element.text), element.inner, RunFormat("", ""))
    prefix = element.prefix
    plain = RunFormat(f'<{prefix}t xml:space="preserve">', f"</{prefix}t>")
    runs = []
    for child in element.children("t", "r"):
        properties = child.child("rPr")
        font = properties.child("rFont") if properties else None
        format = RunFormat(
            f"<{prefix}r>{properties.raw if properties else ''}{plain.open}",
            f"{plain.close}</{prefix}r>",
            properties.inner if properties else "",
            bool(properties and re.search("(?:super|sub)script", properties.inner)),
            is_fixed_width=bool(font and is_fixed_width(font.get("val"))),
        )
        texts = [child] if child.name == "t" else child.children("t")
        runs += [TextRun(decode(each.text), format) for each in texts if each.text]
    text = "".join(run.text for run in runs)
    tail = "".join(each.raw for each in element.children("phoneticPr"))
    if not (runs and element.child("r")):
        return String(text, element.inner, plain, (), tail)
    return String(text, element.inner, runs[0].format, runs, tail)


def read_wording(text: str, template: Template) -> Wording:
    if not has_letters(text):
        return lambda translations: text
    index = template.add(Passage(text))
    return lambda translations: new if (new := translations[index].text).strip() else text


def unless_same(wording: Wording, text: str, source: str) -> Part:
    """The content of an element that holds `text`, and spells it as `source`."""
    return lambda translations: source if (new := wording(translations)) == text else to_xml(new)


def within_limit(wording: Wording, text: str, limit: int, template: Template) -> Wording:
    """Excel calls a file damaged if a text is longer than its limit, so then the old one stays.

    Call it right after the text was added to the template.
    """
    index = len(template.passages) - 1

    def checked(translations: Translations) -> str:
        new = wording(translations)
        if new == text or len(new.encode("utf-16-le")) <= 2 * limit:
            return new
        message = f"“{text[:60]}” was left, since Excel allows only {limit:,} characters there."
        template.warn_at(index, 0, "untranslated", message)
        return text

    return checked


def attributes_edit(element: Element, wordings: Mapping[str, Wording]) -> Edit:
    old = {name: decode(element.get(name)) for name in wordings}
    source = element.open

    def render(translations: Translations) -> str:
        tag = source
        for name, wording in wordings.items():
            if (new := wording(translations)) != old[name]:
                tag = with_attribute(tag, name, re.sub("[\t\n]", _escaped, encode(new)))
        return tag

    return *element.open_span, render


def read_attributes(element: Element, template: Template, **limits: int) -> dict[str, Wording]:
    """Those of these attributes that have words, each with its limit in characters."""
    texts = {name: text for name in limits if has_letters(text := decode(element.get(name)))}
    return {
        name: within_limit(read_wording(text, template), text, limits[name], template)
        for name, text in texts.items()
    }
