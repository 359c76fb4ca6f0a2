"""From a page to the blocks that are to be translated, each with its words and its frame."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tolka.formats.fitting.fonts import FontStyle
from tolka.formats.pdf.bands import Bands
from tolka.formats.pdf.blocks import Block, find_blocks
from tolka.formats.pdf.frames import Frame, Surroundings
from tolka.formats.pdf.geometry import as_array, union
from tolka.formats.pdf.lines import find_lines, text_of
from tolka.formats.pdf.order import in_reading_order
from tolka.formats.pdf.page import Cut, Page
from tolka.formats.pdf.words import Word, WordReader, is_prose
from tolka.text.words import HOLE

_SIGNS_OF_CODE = "=_{}<>\\|#;[]"
_WATERMARK = 14  # points; larger slanted text is meant to lie under other text


@dataclass(eq=False, slots=True)
class TextBlock:
    """It holds none of its page's pieces, so a long document takes little memory."""

    page: int
    turn: int
    frame: Frame
    font: FontStyle
    lines: list[list[Word]]
    cuts: list[Cut]
    is_item: bool
    is_full: bool
    leader: tuple[float, float] | None  # where its dots end, and the distance between two
    is_on_scan: bool


def text_blocks(page: Page) -> list[TextBlock]:
    turns = sorted({each.turn for each in page.pieces if each.turn is not None})
    return [block for turn in turns for block in _in_direction(page, turn)]


def _in_direction(page: Page, turn: int) -> Iterator[TextBlock]:
    pieces = [each for each in page.pieces if each.turn == turn]
    drawings = as_array(each.box.upright(turn) for each in page.drawings)
    rules = Bands(drawings[[each.kind == "rule" for each in page.drawings]])
    blocks = in_reading_order(find_blocks(find_lines(pieces, rules), rules, drawings))
    text = [line.box for block in blocks for line in block.lines]
    text += [union(piece.box for piece in block.marker) for block in blocks if block.marker]
    text += [p.box.upright(turn - p.turn) for p in page.pieces if p.turn not in (turn, None)]
    text += [p.box.upright(turn) for p in page.pieces if p.turn is None and p.size < _WATERMARK]
    fields = [each.upright(turn) for each in page.fields]
    around = Surroundings(page.box.upright(turn), blocks, text, as_array([*drawings, *fields]))
    formulas = Bands(as_array(each.box for each in pieces if each.font.is_math))
    has_code = not (page.is_scan or _is_typewritten(page))
    reader = WordReader(page.number, page.drawings, drawings, has_code)
    for block in blocks:
        if len(block.lines) == 1 and block.lines[0].is_marker:
            continue
        moved: set[int] = set()
        lines = reader.read(block, moved)
        spelled = "".join(line.text for line in block.lines if not line.main.font.is_math)
        if spelled.count(HOLE) > max(3, len(spelled) / 5):
            page.has_unreadable_text = True
        elif is_prose([word for line in lines for word in line]) and not _is_limit(block, formulas):
            own = [piece for line in block.lines for piece in line.pieces]
            leader = block.lines[-1].leader
            pitch = (leader[-1].right - leader[0].left) / len(text_of(leader)) if leader else 0
            font = _usual_font(block, has_code)
            yield TextBlock(
                page=page.number,
                turn=turn,
                frame=around.frame(block, moved),
                font=FontStyle("", is_serif=True) if own[0].is_invisible else font,
                lines=lines,
                cuts=[cut for piece in (*own, *leader) for cut in piece.cuts] + reader.cuts(moved),
                is_item=block.is_item,
                is_full=block.is_full,
                leader=(leader[-1].right, pitch) if leader else None,
                is_on_scan=own[0].is_invisible,
            )


def _is_typewritten(page: Page) -> bool:
    """Letters and transcripts are in fixed-width fonts too."""
    text = text_of(page.pieces)
    fixed = sum(len(each.text) for each in page.pieces if each.font.style.is_fixed_width)
    return fixed > 0.8 * len(text) and sum(map(text.count, _SIGNS_OF_CODE)) < len(text) / 100


def _is_limit(block: Block, formulas: Bands) -> bool:
    """One word right under or over a sign such as that for a sum."""
    line = block.lines[0]
    if len(block.lines) > 1 or len(line.words) > 1 or block.marker:
        return False
    near = formulas.meeting(line.box.grown(0, 2 * line.main.size))
    return bool((near[:, 3] - near[:, 1] > 1.2 * line.box.height).any())


def _usual_font(block: Block, has_code: bool) -> FontStyle:
    letters: Counter[FontStyle] = Counter()
    for piece in (piece for line in block.lines for piece in line.pieces):
        is_kept = piece.font.is_math or (has_code and piece.font.style.is_fixed_width)
        letters[piece.font.style._replace(is_bold=False, is_italic=False)] += not is_kept
    return letters.most_common(1)[0][0]
