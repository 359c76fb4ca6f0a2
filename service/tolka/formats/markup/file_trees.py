"""Markdown lists that draw a tree of files. Their words are names, such as `pages`."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

# A component or a shortcode that says what it holds.
_OPENING = re.compile(
    r"(?:<|\{\{[<%]\s*+)(?:(?:file|folder|dir|directory)[_-]?)?tree(?![\w.-])[^<]*(?<!/)[>}]\s*\Z",
    re.IGNORECASE,
)
_PATH = re.compile(r"\S*/|\S*\.[a-z]\w{0,7}")


def file_trees(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """For each tree, the tokens with the text of its items."""
    start = None
    for index, token in enumerate(tokens):
        if token.type == "bullet_list_open" and start is None:
            start = index
        elif start is not None and token.nesting < 0 and token.level == tokens[start].level:
            items = [each for each in tokens[start:index] if each.type == "inline" and each.content]
            is_declared = start and _OPENING.search(tokens[start - 1].content[-500:])
            if items and (is_declared or _holds_names(items)):
                yield items
            start = None


def _holds_names(items: Sequence[Token]) -> bool:
    """Nested paths, and bare words in lower case that a model would translate."""
    lines = [item.content.replace("*", "").split() or [""] for item in items]
    others = [words for words in lines if not _PATH.fullmatch(words[0])]
    has_folder = any(words[0].endswith("/") for words in lines)
    is_nested = len({item.level for item in items}) > 1
    are_names = all(len(words) == 1 and not words[0].istitle() for words in others)
    has_bare_name = has_folder or any(words[0].isalpha() for words in others)
    return is_nested and are_names and has_bare_name and len(others) < len(lines)
