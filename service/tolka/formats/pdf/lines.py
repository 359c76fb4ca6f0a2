"""Joins a page's pieces into lines. A line ends at a gap between columns, cells or tabs.

Distances are in ems of the text at hand.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from statistics import median

from tolka.formats.pdf.bands import Bands
from tolka.formats.pdf.geometry import Box
from tolka.formats.pdf.page import ASCENT, DESCENT, Piece
from tolka.text.words import HOLE

_SPACE = 0.13  # a wider gap parts two words
_SHOWN_SPACE = 0.05  # the same, where the file has a space
_TAB = 0.85  # a wider gap ends a line, unless the line is stretched
_BARE_TAB = 0.55  # the same, for a gap with no space in a line that has spaces
_WIDEST_STRETCH = 2.2
_OTHER_SIZE = 1.7  # times as large: a drop cap, or a figure beside its caption
_PAUSES = tuple(".,;:!?")
_ACCENTS = {each: unicodedata.normalize("NFKD", each)[-1] for each in "´˜¯˘˙¨˚˝¸˛"}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
_BULLET = re.compile(r"[•◦▪▫■□●○◆◇►▶▸‣⁃·∙➢➤✓✔☐☒❖⋆★]")
_NUMBER = re.compile(
    r"\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4}|\d{1,2}[a-z])[.)]|\[\d{1,3}\]|\d+(?:\.\d+)+\.?|[-–o†‡]|\*{1,3}"
)


@dataclass(eq=False)
class Line:
    words: list[list[Piece]]
    follows_tab: bool = False  # the file draws it right after a line on its left
    leader: list[Piece] = field(default_factory=list)  # the dots after it, in a table of contents

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for word in self.words for piece in word]

    @cached_property
    def main(self) -> Piece:
        """One that has the size and the font of most of the line."""
        pieces = [each for each in self.pieces if not each.font.is_math] or self.pieces
        letters: Counter[object] = Counter()
        for each in pieces:
            letters[round(each.size, 1), each.font] += len(each.text)
        return max(pieces, key=lambda each: letters[round(each.size, 1), each.font])

    @cached_property
    def box(self) -> Box:
        pieces, size, y = self.pieces, self.main.size, self.main.baseline
        left, right = min(each.left for each in pieces), max(each.right for each in pieces)
        return Box(left, y - DESCENT * size, right, y + ASCENT * size)

    @cached_property
    def text(self) -> str:
        return " ".join(map(text_of, self.words))

    @property
    def order(self) -> int:
        return self.words[0][0].order

    @cached_property
    def is_code(self) -> bool:
        return all(each.font.style.is_fixed_width for each in self.pieces)

    @property
    def is_marker(self) -> bool:
        """A bullet or an item's number, and no more."""
        return self.text == HOLE or bool(
            _BULLET.fullmatch(self.text) or _NUMBER.fullmatch(self.text)
        )

    @property
    def has_bullet(self) -> bool:
        """Or the sign of a footnote, or a small number as slides have them."""
        first, main = self.words[0][0], self.main
        is_sign = first.baseline > main.baseline + 0.15 * main.size and first.size < 0.9 * main.size
        is_symbol = first.text == HOLE or (first.font.is_math and not first.text.isalnum())
        is_bullet = bool(_BULLET.fullmatch(first.text)) or (is_symbol and self._is_set_off)
        is_bullet |= text_of(self.words[0]) == HOLE and not first.font.is_math
        is_badge = text_of(self.words[0]).isdecimal() and first.size < 0.9 * main.size
        return len(self.pieces) > 1 and (is_sign or is_bullet or is_badge)

    @property
    def has_number(self) -> bool:
        """Whether it may begin an item, as with `1.` or a dash."""
        return len(self.words) > 1 and bool(_NUMBER.fullmatch(text_of(self.words[0])))

    @property
    def _is_set_off(self) -> bool:
        gaps = [right[0].left - left[-1].right for left, right in pairwise(self.words)]
        return bool(gaps) and gaps[0] > max(0.4 * self.main.size, 1.2 * median(gaps[1:] or [0]))

    def without_marker(self) -> tuple[list[Piece], "Line"]:
        first, *rest = self.words
        count = 1 if self.has_bullet and not text_of(first).isdecimal() else len(first)
        return first[:count], Line([*filter(None, [first[count:]]), *rest], False, self.leader)


def text_of(pieces: Sequence[Piece]) -> str:
    return "".join(each.text for each in pieces)


def find_lines(pieces: Sequence[Piece], rules: Bands) -> list[Line]:
    """For pieces of one direction. The lines are in the order of painting."""
    for pair in pairwise(pieces):
        _lower_drop_cap(*pair)
    rows = (line for row in _rows(pieces) for line in _at_fillers(_words(row)))
    lines = [line for row in rows for line in _at_tabs(row, rules)]
    return sorted(_joined(lines, rules), key=lambda line: line.order)


def by_level(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Those on each baseline, from left to right."""

    def level(line: Line) -> int:
        return round(line.main.baseline * 2)

    for _, group in groupby(sorted(lines, key=level), level):
        yield sorted(group, key=lambda line: line.box.left)


def _lower_drop_cap(cap: Piece, rest: Piece) -> None:
    """It becomes a plain letter of its word, since the translation begins with another."""
    if cap.size < _OTHER_SIZE * rest.size or len(cap.text) != 1 or not cap.text.isupper():
        return
    is_beside = abs(rest.left - cap.right) < rest.size and rest.text[:1].isalpha()
    is_level = -1 < rest.baseline - cap.baseline < cap.size
    if is_beside and is_level and not (cap.font.is_math or rest.font.is_math):
        cap.size, cap.baseline, cap.font, cap.paint = (
            rest.size,
            rest.baseline,
            rest.font,
            rest.paint,
        )
        cap.right = rest.left - 0.25 * rest.size * cap.has_space


def _rows(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """What is painted from left to right on one baseline."""
    row, main, right = [pieces[0]], pieces[0], pieces[0].right  # `main` sets the baseline
    for piece in pieces[1:]:
        size, smaller = max(piece.size, main.size), min(piece.size, main.size)
        is_near = piece.left < right + _WIDEST_STRETCH * size
        is_level = abs(piece.baseline - main.baseline) < _most_shift(main, piece, is_near) * size
        back = 4 if piece.size < main.size else 1  # under a numerator, or under an accent
        start = row[0].left - (size if row[0].text in _ACCENTS else 1)
        if not (is_level and piece.left > max(right - back * smaller, start)):
            yield row
            row, main, right = [], piece, piece.right
        is_text = not piece.font.is_math and (piece.size > 0.9 * main.size or len(row) == 1)
        if is_text or not is_near:
            main = piece
        right = max(right, piece.right)
        row.append(piece)
    yield row


def _most_shift(main: Piece, piece: Piece, is_near: bool) -> float:
    """Up or down: of a part of a formula, of a superscript, or of a letter as in TeX's logo."""
    if not is_near:
        return 0.3
    if piece.font.is_math or main.font.is_math:
        return 0.9
    ratio = min(piece.size, main.size) / max(piece.size, main.size)
    return 0.62 if 0.45 < ratio < 0.9 or piece.text in _ACCENTS else 0.4


def _words(row: list[Piece]) -> list[list[Piece]]:
    gaps = [(right.left - left.right) / right.size for left, right in pairwise(row)]
    letters = [
        gap
        for gap, each in zip(gaps, row, strict=False)
        if each.text.isalpha() and len(each.text) == 1
    ]
    is_spaced_out = len(letters) > max(3, 0.7 * len(row)) and median(letters) < 0.5
    tracking = max(median(letters), 0) if is_spaced_out else 0
    words, right = [[row[0]]], row[0].right
    for before, piece in pairwise(row):
        gap = (piece.left - right) / max(piece.size, before.size) - tracking
        if gap > (_SHOWN_SPACE if before.has_space else _SPACE):
            words.append([])
        elif piece.left < before.right - 0.2 * piece.size:
            _compose(before, piece)
        words[-1].append(piece)
        right = max(right, piece.right)
    return words


def _compose(before: Piece, piece: Piece) -> None:
    """TeX puts an accent first, and then goes back to put the letter under it."""
    if before.text[-1:] in _ACCENTS and piece.text[:1].isalpha():
        letter = piece.text[0].replace("ı", "i") + _ACCENTS[before.text[-1]]
        before.text, piece.text = (
            before.text[:-1],
            unicodedata.normalize("NFC", letter) + piece.text[1:],
        )


def _at_fillers(words: list[list[Piece]]) -> Iterator[Line]:
    """Those are leaders, and the blanks of a form."""
    line = Line([])
    for filler, group in groupby(_apart_from_fillers(words), _filler):
        stretch = list(group)
        pieces = [piece for word in stretch for piece in word]
        ends_entry = (
            len(stretch) > 1 and words[-2][-1] is pieces[-1] and words[-1][0].text.isdecimal()
        )
        if filler == "." and (len(text_of(pieces)) > 3 or ends_entry) and line.words:
            line.leader = pieces
        elif filler == "_" or (line.leader or (line.words and _filler(line.words[-1]) == "_")):
            yield from [line] if line.words else ()
            line = Line(stretch, follows_tab=bool(line.words))
        else:
            line.words += stretch
    yield line


def _apart_from_fillers(words: list[list[Piece]]) -> Iterator[list[Piece]]:
    for word in words:
        for _, pieces in groupby(word, lambda piece: piece.text.startswith(("....", "___"))):
            yield list(pieces)


def _filler(word: list[Piece]) -> str:
    text = text_of(word)
    return "_" if text.startswith("___") else "." if text and not text.strip(".…") else ""


def _at_tabs(line: Line, rules: Bands) -> Iterator[Line]:
    words = line.words
    gaps = [(b[0].left - max(p.right for p in a)) / line.main.size for a, b in pairwise(words)]
    wide = [n + 1 for n, gap in enumerate(gaps) if gap >= _WIDEST_STRETCH]
    has_spaces, starts = any(each.has_space for each in line.pieces), []
    for start, end in pairwise([0, *wide, len(words)]):
        tabs = _tabs(words[start:end], gaps[start : end - 1], has_spaces, rules)
        starts += [start, *(start + n for n in tabs)]
    for start, end in pairwise([*starts, len(words)]):
        leader = line.leader if end == len(words) else []
        yield Line(words[start:end], line.follows_tab or start > 0, leader)


def _tabs(
    words: list[list[Piece]], gaps: list[float], has_spaces: bool, rules: Bands
) -> Iterator[int]:
    """The numbers of the words that follow one.

    A justified line stretches all its spaces alike, and TeX those after punctuation more.
    """
    ends = [(left[-1], right[0]) for left, right in pairwise(words)]
    plain = [gap for gap, pair in zip(gaps, ends, strict=True) if _is_between_words(*pair)]
    usual = min([median(gaps), *plain]) if len(gaps) > 2 else 0
    for number, (gap, (last, following)) in enumerate(zip(gaps, ends, strict=True), start=1):
        stretch = usual * (2.4 if last.text.rstrip("”’)").endswith(_PAUSES) else 1.3)
        is_bare = has_spaces and not (last.has_space or _is_special(last) or _is_special(following))
        is_tab = gap > max(_BARE_TAB if is_bare else _TAB, stretch)
        is_ruled = gap > 0.3 and _is_ruled(last, following, rules)
        # By each word's largest piece, since a fraction ends in a small digit.
        largest = (max(word, key=lambda each: each.size) for word in words[number - 1 : number + 1])
        if is_tab or is_ruled or _differ_in_size(*largest):
            yield number


def _is_special(piece: Piece) -> bool:
    """Formulas and code are spaced by rules of their own."""
    return piece.font.is_math or piece.font.style.is_fixed_width


def _is_between_words(left: Piece, right: Piece) -> bool:
    is_plain = left.font is right.font and not _is_special(left)
    return is_plain and (left.text[-1:] + right.text[:1]).isalpha()


def _differ_in_size(last: Piece, first: Piece) -> bool:
    """A superscript is smaller too, but it is off the baseline."""
    if _is_special(last) or _is_special(first) or abs(last.baseline - first.baseline) > 0.5:
        return False
    return max(last.size, first.size) > _OTHER_SIZE * min(last.size, first.size)


def _is_ruled(left: Piece, right: Piece, rules: Bands) -> bool:
    """As between cells, or by a box to tick. A frame around inline code does not count."""
    y = left.baseline + 0.3 * left.size
    found = rules.meeting(Box(left.right, y, right.left, y))
    is_code = left.font.style.is_fixed_width or right.font.style.is_fixed_width
    return bool((found[:, 3] - found[:, 1] > left.size * (1.6 if is_code else 0.5)).any())


def _joined(lines: list[Line], rules: Bands) -> Iterator[Line]:
    """A browser may paint the bold words of a line after all the rest."""
    for line, *others in by_level(lines):
        for other in others:
            gap = (other.box.left - line.box.right) / line.main.size
            ends = line.pieces[-1], other.pieces[0]
            is_apart = line.leader or "___" in line.text + other.text or _differ_in_size(*ends)
            if -0.2 < gap < 0.5 and not (is_apart or _is_ruled(*ends, rules)):
                line = Line(_words(line.pieces + other.pieces), line.follows_tab, other.leader)
            else:
                yield line
                line = other
        yield line
