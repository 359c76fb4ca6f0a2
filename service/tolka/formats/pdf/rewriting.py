"""Changes a page: takes glyphs out of its content, draws on it, and puts its source beside it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name, Operator

from tolka.formats.pdf.file import instructions_of
from tolka.formats.pdf.geometry import numbers
from tolka.formats.pdf.page import Cut, StreamPath

Resources = Mapping[str, tuple[str, Any]]  # by name: the category and the object

_SHOWING = ("Tj", "TJ", "'", '"')
_DEPTHS = {"q": 1, "Q": -1}


def rewrite(
    pdf: pikepdf.Pdf, page: pikepdf.Page, cuts: Iterable[Cut], drawn: str, resources: Resources
) -> None:
    by_stream: dict[StreamPath, dict[int, list[Cut]]] = defaultdict(lambda: defaultdict(list))
    for cut in cuts:
        by_stream[cut.stream][cut.operator].append(cut)
        for depth, index in enumerate(cut.stream):
            by_stream[cut.stream[:depth]].setdefault(index, [])
    own = page.obj.Resources = _copy(page.obj.get("/Resources"))
    content = _without(pdf, page, own, (), by_stream)
    for name, (category, value) in resources.items():
        own[category] = own.get(category, Dictionary())
        own[category][name] = value
    page.obj.Contents = pdf.make_stream(content + b"\n" + drawn.encode())


def _without(
    pdf: pikepdf.Pdf,
    stream: Any,
    resources: Any,
    path: StreamPath,
    cuts: Mapping[StreamPath, Mapping[int, list[Cut]]],
) -> bytes:
    """The content, which leaves the graphics state as it found it.

    A form is copied before it is changed, since other pages may draw it too.
    """
    kept: list[Any] = [([], Operator("q"))]
    marked: list[Any] = []  # the properties of each open stretch of marked content
    own, depth, replaced, drawn = cuts.get(path, {}), 0, set[str](), set[str]()
    for index, instruction in enumerate(instructions_of(stream)):
        name = instruction.operator.unparse().decode("latin-1")
        if depth + _DEPTHS.get(name, 0) < 0:
            continue
        depth += _DEPTHS.get(name, 0)
        if name in ("BMC", "BDC"):
            marked.append(instruction.operands[-1] if len(instruction.operands) else None)
        elif name == "EMC":
            del marked[-1:]
        if index not in own:
            kept.append(instruction)
            drawn.update(map(str, instruction.operands) if name == "Do" else ())
            continue
        for each in marked:
            if isinstance(each, Dictionary) and "/ActualText" in each:
                del each.ActualText  # or a search would still find the source
        if name in _SHOWING:
            kept += _shown(name, instruction.operands, own[index])
        elif name == "Do":
            old = resources.XObject[instruction.operands[0]]
            inner = _copy(old.get("/Resources", resources))
            form = pdf.make_stream(_without(pdf, old, inner, (*path, index), cuts))
            for key in old.keys() - {"/Length", "/Filter", "/DecodeParms", "/PieceInfo"}:
                form[key] = old[key]
            form.Resources = inner
            resources.XObject[new := f"/TolkaForm{form.objgen[0]}"] = form
            replaced.add(str(instruction.operands[0]))
            kept.append(([Name(new)], Operator("Do")))
        else:
            kept.append(([], Operator("n")))
    for name in replaced - drawn:
        del resources.XObject[name]
    return pikepdf.unparse_content_stream([*kept, *[([], Operator("Q"))] * (depth + 1)])


def _shown(
    name: str, operands: Sequence[Any], cuts: list[Cut]
) -> Iterator[tuple[list[Any], Operator]]:
    """What is cut becomes a move by its width, so that the glyphs after it stay in their places."""
    if name == '"':
        yield from (([operands[0]], Operator("Tw")), ([operands[1]], Operator("Tc")))
    if name in ("'", '"'):
        yield [], Operator("T*")
    by_item = defaultdict(list)
    for cut in sorted(cuts):
        by_item[cut.item].append(cut)
    items: list[Any] = []
    move = 0.0

    def add(string: bytes) -> None:
        nonlocal move
        if string:
            items.extend([round(move, 3), pikepdf.String(string)])
            move = 0.0

    for number, item in enumerate(operands[0] if name == "TJ" else [operands[-1]]):
        if not isinstance(item, pikepdf.String):
            move += float(item)
            continue
        string, done = bytes(item), 0
        for cut in by_item[number]:
            add(string[done : cut.start])
            move, done = move - cut.advance, cut.end
        add(string[done:])
    yield [Array([*items, round(move, 3)])], Operator("TJ")


def _copy(resources: Any) -> Dictionary:
    """Deep enough to add names to."""
    given: Any = resources if isinstance(resources, Dictionary) else {}
    return Dictionary(
        {
            key: Dictionary(dict(v.items())) if isinstance(v, Dictionary) else v
            for key, v in given.items()
        }
    )


def as_form(pdf: pikepdf.Pdf, page: pikepdf.Page) -> pikepdf.Object:
    """The page as it is now."""
    content = pikepdf.unparse_content_stream(instructions_of(page))
    form = pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Form, BBox=page.cropbox)
    form.Resources = _copy(page.obj.get("/Resources"))
    return form


def put_beside(pdf: pikepdf.Pdf, page: pikepdf.Page, source: pikepdf.Object) -> None:
    """The page grows on what a viewer shows as its left, so its links and fields stay in place."""
    box = pikepdf.Rectangle(page.cropbox)
    turn = int(page.obj.get("/Rotate", 0)) // 90 % 4
    x, y = [(-box.width, 0), (0, -box.height), (box.width, 0), (0, box.height)][turn]
    clip = f"q {numbers(box.llx, box.lly, box.width, box.height)} re W n\n"
    resources = page.obj.Resources
    resources.XObject = resources.get("/XObject", Dictionary())
    resources.XObject.TolkaSource = source
    beside = f"q 1 0 0 1 {numbers(x, y)} cm /TolkaSource Do Q\n"
    page.obj.Contents = pdf.make_stream(
        (beside + clip).encode() + page.obj.Contents.read_bytes() + b"\nQ"
    )
    for name in page.obj.keys() & {"/CropBox", "/TrimBox", "/BleedBox", "/ArtBox"}:
        del page.obj[name]
    page.obj.MediaBox = Array(
        [box.llx + min(x, 0), box.lly + min(y, 0), box.urx + max(x, 0), box.ury + max(y, 0)]
    )
