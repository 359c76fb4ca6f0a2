"""An entry with HTML tags also serves the same words in a document, whose tags are its own."""

import html
import re

_TAG = re.compile(r"<(?P<slash>/?)(?P<name>(?!code\b)\w[\w:-]{0,30}+)(?:\s[^<>]{0,400}+)?>")


def has_markup(text: str) -> bool:
    return "</" in text or ("&" in text and html.unescape(text) != text)


def without_tags(text: str) -> str:
    """Only tags that are closed are markup: `<file>` in a program's help is a word."""
    closed = {tag["name"] for tag in _TAG.finditer(text) if tag["slash"]}
    return html.unescape(_TAG.sub(lambda tag: "" if tag["name"] in closed else tag[0], text))


def tagged_phrases(source: str, target: str) -> list[tuple[str, str]]:
    """The words inside each element of the source, and those inside it in the target."""
    translated = _contents(target)
    return [
        phrases
        for opening, contents in _contents(source).items()
        for phrases in zip(contents, translated.get(opening, ()), strict=False)
    ]


def _contents(text: str) -> dict[str, list[str]]:
    """By the opening tag."""
    contents: dict[str, list[str]] = {}
    opened: dict[str, re.Match[str]] = {}
    for tag in _TAG.finditer(text):
        if not tag["slash"]:
            opened[tag["name"]] = tag
        elif opening := opened.pop(tag["name"], None):
            inner = without_tags(text[opening.end() : tag.start()]).strip()
            contents.setdefault(opening[0], []).append(inner)
    return contents
