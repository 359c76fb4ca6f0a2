"""An entry with HTML tags also serves the same words in a document, whose tags are its own."""

import html
import re
from itertools import cycle

from tolka.text.words import has_letters

_TAG = re.compile(r"<(?P<slash>/?)(?P<name>(?!code\b)\w[\w:-]{0,30}+)(?:\s[^<>]{0,400}+)?>")


def has_markup(text: str) -> bool:
    return "</" in text or ("&" in text and html.unescape(text) != text)


def without_tags(text: str) -> str:
    """Only tags that are closed are markup: `<file>` in a program's help is a word."""
    closed = {tag["name"] for tag in _TAG.finditer(text) if tag["slash"]}
    return html.unescape(_TAG.sub(lambda tag: "" if tag["name"] in closed else tag[0], text))


def tagged_phrases(source: str, target: str) -> list[tuple[str, str]]:
    """The words inside each element of the source, and those inside it in the target.

    The narrowest come first. Those beside an inner element are paired too, or it would claim them.
    """
    translated, plain = _contents(target), (without_tags(source), without_tags(target))
    phrases = []
    for opening, contents in _contents(source).items():
        for pair in zip(contents, translated.get(opening, ()), strict=False):
            phrases.append((without_tags(pair[0]).strip(), without_tags(pair[1]).strip()))
            if any("</" in each for each in pair):
                theirs, ours = map(_own_words, pair, plain)
                phrases += zip(cycle(theirs), ours, strict=False)
    return sorted(phrases, key=lambda pair: len(pair[1]))


def _contents(text: str) -> dict[str, list[str]]:
    """With their inner tags, by the opening tag."""
    contents: dict[str, list[str]] = {}
    opened: dict[str, list[re.Match[str]]] = {}
    for tag in _TAG.finditer(text):
        if not tag["slash"]:
            opened.setdefault(tag["name"], []).append(tag)
        elif opened.get(tag["name"]):
            opening = opened[tag["name"]].pop()
            contents.setdefault(opening[0], []).append(text[opening.end() : tag.start()])
    return contents


def _own_words(content: str, whole: str) -> list[str]:
    """The phrases outside inner elements, as far as the whole text has each just once."""
    pieces, depth, done = [], 0, 0
    for tag in _TAG.finditer(content):
        if f"</{tag['name']}" in content:
            pieces += [] if depth else [content[done : tag.start()]]
            depth, done = depth + (-1 if tag["slash"] else 1), tag.end()
    phrases = (html.unescape(piece).strip() for piece in (*pieces, content[done:]))
    return [each for each in phrases if has_letters(each) and whole.count(each) == 1]
