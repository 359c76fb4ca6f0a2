"""Follows a paragraph across columns and pages, and gives it as nodes of running text."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from tolka.formats.inline.nodes import Element, Kept, Mark, Node, Text
from tolka.formats.pdf.blocks import ends_sentence
from tolka.formats.pdf.text_blocks import TextBlock
from tolka.formats.pdf.words import Style, Word
from tolka.text.words import IDEOGRAPH, pattern

_LOOK_AHEAD = 40  # blocks: a table or a figure may stand between two parts of a paragraph
_HYPHEN = pattern(r"\p{L} [\-\u00ad‐] $")
_UNSPACED = pattern(rf"[{IDEOGRAPH}，。、；：！？（）「」]")
_CAPTION = pattern(r"\p{Lu}\p{L}* \.? \  \d+ (?:\.\d+)? [.:]")
_ADDRESS = pattern(r"https?: | www\. | \w @ \w")
_IN_ADDRESS = pattern(r"\w [./] \w | [_=%] | ^/")
_LETTERS = pattern(r"\p{L}+ (?: - \p{L}+ )*")


@dataclass(frozen=True)
class Styled(Element):
    style: Style


@dataclass(frozen=True)
class KeptWord(Kept):
    word: Word


@dataclass(frozen=True)
class NoteSign(Mark):
    word: Word


def paragraphs_of(blocks: Sequence[TextBlock]) -> Iterator[list[TextBlock]]:
    taken: set[TextBlock] = set()
    for index, block in enumerate(blocks):
        if block in taken:
            continue
        paragraph = [block]
        while (found := _continuation(blocks, index, taken)) is not None:
            index = found
            paragraph.append(blocks[index])
            taken.add(blocks[index])
        yield paragraph


def _continuation(blocks: Sequence[TextBlock], index: int, taken: Set[TextBlock]) -> int | None:
    """The block at the top of a later column in which an unfinished sentence goes on."""
    block = blocks[index]
    frame, last = block.frame, _text(block.lines[-1])
    if not block.is_full or block.leader or ends_sentence(last) or frame.alignment == "centre":
        return None
    for later in range(index + 1, min(index + _LOOK_AHEAD, len(blocks))):
        other = blocks[later]
        box, first = other.frame.box, _text(other.lines[0])
        is_alike = (other.turn, other.font) == (block.turn, block.font)
        if other.page > block.page + 1:
            break
        if other in taken or not is_alike or abs(other.frame.size - frame.size) > 0.2:
            continue
        is_as_wide = (
            abs(box.width - frame.box.width) < 0.15 * frame.box.width and len(other.lines) > 1
        )
        # A block at the same height is more often the next cell of a table.
        fills_column = _HYPHEN.search(last[-2:]) or (first[:1].islower() and len(block.lines) > 3)
        least_top = frame.box.top + (-frame.size if fills_column else frame.size)
        is_beside = box.left > frame.box.right and box.top > least_top
        if other.page == block.page and not is_beside:
            if is_as_wide and box.top < frame.box.bottom:
                break  # the column goes on below
            continue
        is_rest = first[:1].islower() and (is_as_wide or ends_sentence(_text(other.lines[-1])))
        if other.is_item or other.frame.indent > 0.5 * frame.size or _CAPTION.match(first):
            if is_as_wide and not _CAPTION.match(first):
                break
        elif is_rest or (is_as_wide and len(block.lines) > 1):
            return later
    return None


def vocabulary_of(blocks: Sequence[TextBlock]) -> set[str]:
    """The words that stand within a line, and so show their real hyphens."""
    words = {word.text for each in blocks for line in each.lines for word in line[1:-1]}
    return {found.lower() for word in words for found in _LETTERS.findall(word)}


def nodes_of(paragraph: Sequence[TextBlock], vocabulary: Set[str]) -> tuple[list[Node], Style]:
    """With the style of most of the text. Other styles are elements."""
    words = _unwrapped(paragraph, vocabulary)
    letters: Counter[Style] = Counter()
    for word, _ in words:
        letters[word.style] += 0 if word.glyphs else len(word.text)
    base = max(letters, key=lambda style: (len(letters) == 1 or style.link is None, letters[style]))
    styles = _styles([word for word, _ in words], base)
    nodes: list[Node] = []
    for style, group in groupby(zip(styles, words, strict=True), lambda each: each[0]):
        children: list[Node] = []
        for _, (word, page) in group:
            place = f"page {page}"
            if word.after_space and (nodes or children):
                (children or nodes).append(Text(" ", " ", place))
            if not word.glyphs:
                children.append(Text(word.text, word.text, place))
            else:
                children.append((NoteSign if word.is_note else KeptWord)(word.text, word))
        name = "a" if style.link else "span"
        nodes += children if style == base else [Styled(name, "", children, "", style)]
    return nodes, base


def _styles(words: Sequence[Word], base: Style) -> list[Style]:
    """A word has one style. Punctuation and what is kept have one only within a styled stretch."""
    styles: list[Style | None] = []
    for before, word in zip([None, *words], words, strict=False):
        is_glued = before and not word.after_space and (before.text[-1:] + word.text[:1]).isalpha()
        if word.glyphs or not any(map(str.isalnum, word.text)):
            styles.append(None)
        else:
            styles.append(styles[-1] if is_glued and not _UNSPACED.match(word.text) else word.style)
    result, before_style = [], base
    for index, style in enumerate(styles):
        if style is None:
            following = next(filter(None, styles[index : index + 20]), base)
            style = before_style if following == before_style else base
        result.append(before_style := style)
    return result


def _unwrapped(paragraph: Sequence[TextBlock], vocabulary: Set[str]) -> list[tuple[Word, int]]:
    """Each word with its page, and without the hyphens that only end a line."""
    words: list[tuple[Word, int]] = []
    ending = ""  # the last word so far, with all its parts
    for block in paragraph:
        for line in block.lines:
            first, text = line[0], _text(line)
            if words and not (words[-1][0].glyphs or first.glyphs):
                start, (last, page) = text.partition(" ")[0], words[-1]
                if _HYPHEN.search(ending[-2:]) and not _ADDRESS.search(ending):
                    whole = last.text[:-1] + _hyphen(ending, first.text, vocabulary)
                    words[-1] = last._replace(text=whole), page
                first = first._replace(after_space=not _is_broken(ending, start))
            words += ((word, block.page) for word in (first, *line[1:]))
            ending = (ending + " " * first.after_space + text).rpartition(" ")[2]
    # macOS spells one hyphen as all three kinds.
    texts = (word.text.replace("-\xad‐", "-").replace("\xad", "") for word, _ in words)
    return [(w._replace(text=text), page) for (w, page), text in zip(words, texts, strict=True)]


def _is_broken(start: str, end: str) -> bool:
    """Whether a line's last word goes on in the next one's first."""
    if _ADDRESS.search(start):
        return start.endswith(("-", "_", "=", "//")) or (
            bool(_IN_ADDRESS.search(end)) and not (_ADDRESS.search(end) or start.endswith(","))
        )
    if _UNSPACED.match(start[-1:]) or _UNSPACED.match(end):
        return True
    return bool(_HYPHEN.search(start[-2:])) or (len(start) > 1 and start.endswith(("/", "—")))


def _hyphen(start: str, end: str, vocabulary: Set[str]) -> str:
    left, right = (_LETTERS.findall(each.lower()) or [""] for each in (start, end))
    if start.endswith("\xad") or left[-1] + right[0] in vocabulary:
        return ""
    is_compound = f"{left[-1]}-{right[0]}" in vocabulary or "-" in left[-1] + right[0]
    are_words = {left[-1], right[0]} <= vocabulary and min(len(left[-1]), len(right[0])) > 3
    return "-" if is_compound or are_words or not end[:1].islower() else ""


def _text(line: Sequence[Word]) -> str:
    return "".join(" " * word.after_space + word.text for word in line).strip()
