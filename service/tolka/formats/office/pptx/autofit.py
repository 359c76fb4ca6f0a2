"""Shrinks a translation that takes more room than its source, and more than there is.

Text that is too tall for its box gets PowerPoint's autofit. Viewers work that scale out again from
the box's height alone, so whatever else makes text shrink changes the sizes of its runs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tolka.errors import TolkaError
from tolka.formats.office.pptx.inheritance import Inheritance
from tolka.formats.office.pptx.properties import children, fraction, is_set, number, points, stated
from tolka.formats.office.pptx.shapes import Box, Extent, Shape, free_length, read_shapes
from tolka.formats.office.pptx.text import Defaults, Text
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit, Gap, Part, Template, Translations, fill, splice
from tolka.results import TranslationWarning

_LEAST_SCALE = 0.5  # of the size that the source is shown in
_LEAST_SIZE = 8  # points
_STEP = 0.025
_ONE_LETTER = 1.5  # ems
_LINE_REDUCTION = 0.1
_SLACK = 1  # points
_MARGIN = 7.2  # points, at the edges of a slide
_IGNORED_BOX = 1.25  # text that is so much larger than its box was not meant to stay in it
_MOST_NEIGHBOURS = 1000  # each text is compared with each
_UNWRAPPED = 1e9
_AUTOFITS = ("noAutofit", "normAutofit", "spAutoFit")
_ANCHORS = {"ctr": 0.5, "b": 1.0}
_NO_FONT = TranslationWarning(
    "text_overflow",
    "Text was not made to fit its slides, since no installed font has its letters. Install "
    "fonts-liberation, or fonts-noto-core for other scripts.",
)


class Fitter:
    def __init__(self, presentation: XmlPart, inheritance: Inheritance, template: Template) -> None:
        self.inheritance, self.template = inheritance, template
        size = list(presentation.find("sldSz"))
        x, y = Extent(0, points(size, "cx", 720)), Extent(0, points(size, "cy", 540))
        self.page: Box = x.inset(_MARGIN, _MARGIN), y.inset(_MARGIN, _MARGIN)

    def fitted(self, part: XmlPart, slide: XmlPart, body: Part, passages: range) -> Part:
        """`part` is `slide` or one of its diagrams, and `body` its translation."""

        def render(translations: Translations) -> str:
            written = fill(body, translations)
            try:
                fitting = _Fitting(self, part, slide, part.rewritten(written))
            except TolkaError:  # a damaged theme, or a table of too many tags
                message = "The text could not be measured, so it may not fit."
                self.template.warn_at(passages[0], 0, "text_overflow", message)
                return written
            if fitting.unfit:
                self._warn(fitting.unfit, passages)
            return fill(splice(written, fitting.edits), translations)

        return Gap(render, [body]) if passages else body

    def _warn(self, unfit: Sequence["_Body"], passages: range) -> None:
        source, sources = _words(unfit[0].source), self.template.passages
        index = next((i for i in passages if sources[i].text.strip() in source), passages[0])
        others = f" and {len(unfit) - 1} more" * (len(unfit) > 1)
        message = (
            f"“{_words(unfit[0].element)[:60]}”{others} may not fit, even at the smallest size. "
            "Shorten the text, or give it more room."
        )
        self.template.warn_at(index, 0, "text_overflow", message)


@dataclass
class _Body:
    """The text of a shape or a cell, before and after."""

    source: Element
    element: Element
    defaults: Defaults
    width: float  # of a line
    shown: float = 1  # the scale that autofit has given the source

    @cached_property
    def old(self) -> Text:
        return Text(self.source, self.defaults)

    @cached_property
    def new(self) -> Text:
        return Text(self.element, self.defaults)

    @cached_property
    def floor(self) -> float:
        size = min((run.size for run in self.new.runs() if run.text.strip()), default=_LEAST_SIZE)
        if self.width < _ONE_LETTER * size * self.shown:  # the letters are stacked on purpose
            return self.shown
        return min(max(_LEAST_SCALE * self.shown, _LEAST_SIZE / size), self.shown)

    @cached_property
    def word_scale(self) -> float:
        """In steps. It may be under the floor."""
        return min(math.floor(self.new.word_scale(self.width, self.old) / _STEP) * _STEP, 1)

    @property
    def breaks_word(self) -> bool:
        return self.word_scale < self.floor - _STEP / 2


class _Fitting:
    """Of one part. It gives `edits` to the translated part, and the bodies that stay `unfit`."""

    def __init__(self, fitter: Fitter, part: XmlPart, slide: XmlPart, written: XmlPart) -> None:
        self.edits: list[Edit] = []
        self.unfit: list[_Body] = []
        inheritance, self._template, self._page = fitter.inheritance, fitter.template, fitter.page
        self._is_diagram = part is not slide
        self._shapes = list(read_shapes(part, inheritance))
        fonts = inheritance.theme_fonts(slide)
        for shape, new in zip(self._shapes, read_shapes(written, inheritance), strict=True):
            if _words(shape.element) == _words(new.element):
                continue
            styles = inheritance.styles(part, shape.element)
            defaults = Defaults(styles, fonts, self._template.target_lang)
            if shape.element.name == "sp":
                self._fit_shape(shape, new.element, defaults)
            else:
                self._fit_table(shape, new.element, defaults)

    def _fit_shape(self, shape: Shape, written: Element, defaults: Defaults) -> None:
        source, element = shape.element.child("txBody"), written.child("txBody")
        settings = children(children(shape.chain, "txBody"), "bodyPr")
        warp = stated(children(settings, "prstTxWarp"), "prst")  # stretches text to its box
        direction = stated(settings, "vert") or "horz"
        if not source or not element or warp not in ("", "textNoShape") or "wordArt" in direction:
            return
        x, y = shape.text_area()
        x = x.inset(points(settings, "lIns", 7.2), points(settings, "rIns", 7.2))
        y = y.inset(points(settings, "tIns", 3.6), points(settings, "bIns", 3.6))
        if direction != "horz":
            x, y = y, x
        columns = max(number(settings, "numCol"), 1)
        wraps = stated(settings, "wrap") != "none"
        width = (x.length - points(settings, "spcCol") * (columns - 1)) / columns
        autofit = next((each.name for each in children(settings, *_AUTOFITS)), "")
        stored = children(source.children("bodyPr"), "normAutofit")
        shown = min(max(fraction(stored, "fontScale", 1), 0.01), 1)
        tightened = reduction = fraction(stored, "lnSpcReduction")
        body = _Body(source, element, defaults, width if wraps else _UNWRAPPED, shown)
        if body.width <= 0 or not self._can_measure(body):
            return

        old = body.old.size(body.width, shown, reduction)
        # Lines that were broken by hand, in the middle of a sentence, have become one.
        starts_wrapping = (
            not wraps and width > 0 and body.new.count_lines() < body.old.count_lines()
        )
        if starts_wrapping:
            wraps, body.width = True, width
        sides = body.new.paragraphs[0].side, _ANCHORS.get(stated(settings, "anchor"), 0)
        box, text = (x, y), (x.part(old[0], sides[0]), y.part(old[1], sides[1]))
        is_plain = direction == "horz" and columns == 1 and not shape.is_turned

        def room(axis: int) -> float:
            if not is_plain or self._is_diagram:
                return max(old[axis], box[axis].length * (columns if axis else 1))
            # PowerPoint resizes a box only when it is edited, so text would cross its outline.
            is_loose = (
                autofit == "spAutoFit"
                or (not wraps and not axis)
                or old[axis] > _IGNORED_BOX * box[axis].length
            )
            is_free = is_loose and autofit != "normAutofit" and not shape.is_drawn
            bounds = (self._page if is_free else box)[axis]
            return free_length(text, axis, sides[axis], bounds, self._neighbours(shape))

        most = _UNWRAPPED if wraps else room(0), room(1)

        def fits(scale: float) -> bool:
            size = body.new.size(body.width, scale, tightened)
            return all(taken <= limit + _SLACK for taken, limit in zip(size, most, strict=True))

        size_scale = max(body.word_scale, body.floor)
        scale = min(size_scale, shown)
        if not fits(scale):
            beyond = most[1] - y.length * columns
            if (
                wraps
                and not self._is_diagram
                and (beyond > -_SLACK if autofit == "normAutofit" else abs(beyond) < _SLACK)
                and autofit != "spAutoFit"
            ):
                tightened = max(reduction, _LINE_REDUCTION)
                scale = _largest(fits, scale, body.floor)
            else:
                scale = _largest(fits, scale, body.floor)
                size_scale = min(size_scale, scale / shown)
        self.edits += _size_edits(body.new, size_scale)
        is_rescaled = not math.isclose(scale / size_scale, shown) or tightened != reduction
        for own in element.children("bodyPr"):
            opening = with_attribute(own.open, "wrap", "square") if starts_wrapping else own.open
            inner = _with_autofit(own, scale / size_scale, tightened) if is_rescaled else own.inner
            self.edits.append(_rewritten(own, opening, inner))
        if body.breaks_word or not fits(scale):
            self.unfit.append(body)

    def _fit_table(self, frame: Shape, written: Element, defaults: Defaults) -> None:
        """A cell shrinks for a word that is too wide. Rows grow, so all shrink for the height."""
        rows = list(_rows(frame.element, written, defaults))
        cells = [body for _, row in rows for body, _, _ in row]
        if not cells or not all(self._can_measure(each) for each in cells if each.new.paragraphs):
            return

        def height(of: Callable[[_Body], float]) -> float:
            return sum(
                max([least, *((of(body) + margins) / span for body, margins, span in row)])
                for least, row in rows
            )

        def own(body: _Body, scale: float) -> float:
            return max(min(scale, body.word_scale), body.floor)

        def fits(scale: float) -> bool:
            return height(lambda body: body.new.size(body.width, own(body, scale))[1]) <= most

        x, y = frame.box
        table = x, Extent(y.start, height(lambda body: body.old.size(body.width)[1]))
        most = free_length(table, 1, 0, self._page[1], self._neighbours(frame)) + _SLACK
        scale = _largest(fits, 1, _LEAST_SCALE)
        for body in cells:
            self.edits += _size_edits(body.new, own(body, scale))
        unfit = [body for body in cells if body.breaks_word]
        if not unfit and not fits(scale):
            unfit = [max(cells, key=lambda body: len(_words(body.element)))]
        self.unfit += unfit

    def _can_measure(self, body: _Body) -> bool:
        if all(each.has_fonts() for each in body.new.paragraphs):
            return bool(body.new.paragraphs)
        self._template.warning_positions[_NO_FONT] = 0, 0
        return False

    def _neighbours(self, shape: Shape) -> list[Box]:
        return [each.box for each in self._visible if each is not shape]

    @cached_property
    def _visible(self) -> list[Shape]:
        upright = (each for each in self._shapes[:_MOST_NEIGHBOURS] if not each.is_turned)
        return [each for each in upright if each.is_drawn or _words(each.element)]


def _rows(
    source: Element, written: Element, defaults: Defaults
) -> Iterator[tuple[float, list[tuple[_Body, float, float]]]]:
    """Each row's least height and its cells, with their margins and the rows that they span."""
    widths = [points([each], "w") for each in descendants(source, "gridCol")]
    settings = list(descendants(source, "tblPr"))
    rows = zip(descendants(source, "tr"), descendants(written, "tr"), strict=True)
    for index, (old_row, new_row) in enumerate(rows):
        cells = []
        pairs = zip(old_row.children("tc"), new_row.children("tc"), strict=True)
        for column, (old, new) in enumerate(pairs):
            own, bodies = old.children("tcPr"), children([old, new], "txBody")
            width = sum(widths[column : column + int(number([old], "gridSpan", 1))])
            width -= points(own, "marL", 7.2) + points(own, "marR", 7.2)
            is_covered = is_set([old], "hMerge") or is_set([old], "vMerge")
            is_level = stated(own, "vert") in ("", "horz")
            if len(bodies) == 2 and width > 0 and is_level and not is_covered:
                # Most table styles have bold headers.
                is_bold = index == 0 and is_set(settings, "firstRow")
                is_bold |= column == 0 and is_set(settings, "firstCol")
                body = _Body(bodies[0], bodies[1], defaults._replace(is_bold=is_bold), width)
                margins = points(own, "marT", 3.6) + points(own, "marB", 3.6)
                cells.append((body, margins, max(number([old], "rowSpan"), 1)))
        yield points([old_row], "h"), cells


def _largest(fits: Callable[[float], bool], scale: float, floor: float) -> float:
    while scale > floor and not fits(scale):
        scale = max(scale - _STEP, floor)
    return scale


def _words(element: Element) -> str:
    lines = ("".join(t.text for t in descendants(p, "t")) for p in descendants(element, "p"))
    return " ".join(" ".join(lines).split())


def _size_edits(text: Text, scale: float) -> Iterator[Edit]:
    for run in text.runs() if scale < 1 else ():
        size = str(max(int(run.size * scale * 10 + 0.01) * 10, 100))  # in hundredths of a point
        element, is_end = run.element, run.element.name == "p"
        name = "endParaRPr" if is_end else "rPr"
        if properties := element.child(name):
            yield *properties.open_span, with_attribute(properties.open, "sz", size)
        elif element.close:
            at = element.inner_span[is_end]
            yield at, at, f'<{element.prefix}{name} sz="{size}"/>'
        else:
            yield _rewritten(element, element.open, f'<{element.prefix}{name} sz="{size}"/>')


def _with_autofit(settings: Element, scale: float, reduction: float) -> str:
    """The content of a `bodyPr`, in the order of the schema."""
    values = f' fontScale="{round(scale * 100_000)}"' * (scale < 1)
    values += f' lnSpcReduction="{round(reduction * 100_000)}"' * (reduction > 0)
    warps = [each.raw for each in settings.children("prstTxWarp")]
    rest = [each.raw for each in settings.children() if each.name not in (*_AUTOFITS, "prstTxWarp")]
    return "".join([*warps, f"<{settings.prefix}normAutofit{values}/>", *rest])


def _rewritten(element: Element, opening: str, inner: str) -> Edit:
    if inner and not element.close:
        return element.start, element.end, f"{opening[:-2]}>{inner}</{element.tag}>"
    return element.start, element.end, opening + inner + element.close
