"""Changes a page: takes glyphs out of its content, draws on it, and puts its source beside it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name, Operator, Stream

from tolka.formats.pdf.content import shown_box
from tolka.formats.pdf.file import lookup
from tolka.formats.pdf.geometry import numbers
from tolka.formats.pdf.page import Cut, StreamPath

Resources = Mapping[str, tuple[str, Any]]  # by name: the category and the object

_SHOWING = ("Tj", "TJ", "'", '"')
_CLOSERS = {"q": "Q", "BT": "ET", "BMC": "EMC", "BDC": "EMC"}
_PLAIN_NAME = re.compile(r"/[\w.+-]+", re.ASCII)  # one that is written as it is spelled
_OWN_NAME = re.compile(r"/Tolka\w+")
_SPELLINGS = {"/ActualText", "/Alt", "/E"}  # of marked content
_COPIES = {"/Thumb", "/PieceInfo"}  # of a page: a picture, and its editor's own data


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
    used = sorted(set(_OWN_NAME.findall(drawn)))
    names = {name: _add(own, name, *resources[name]) for name in used}
    drawn = _OWN_NAME.sub(lambda found: names[found[0]], drawn)
    for key in page.obj.keys() & _COPIES:
        del page.obj[key]
    page.obj.Contents = pdf.make_stream(content + b"\n" + drawn.encode())


def _add(resources: Any, name: str, category: str, value: Any) -> str:
    """Returns the name that it gets. A file that Tolka has written may have that one already."""
    if not isinstance(resources.get(category), Dictionary):
        resources[category] = Dictionary()
    while name in resources[category]:
        name += "_"
    resources[category][name] = value
    return name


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
    opened: dict[str, list[Any]] = {"ET": [], "EMC": [], "Q": []}  # operands, by what closes them
    own, drawn = cuts.get(path, {}), set[str]()
    for index, instruction in enumerate(pikepdf.parse_content_stream(stream)):
        name = instruction.operator.unparse().decode("latin-1")
        if name in _CLOSERS:
            opened[_CLOSERS[name]].append(instruction.operands)
        elif name == "Q" and not opened[name]:
            continue
        elif name in opened:
            del opened[name][0 if name == "ET" else -1 :]
        if index not in own:
            kept.append(instruction)
            drawn.update(_names(instruction.operands) if name == "Do" else ())
            continue
        for properties in (each for operands in opened["EMC"] for each in operands):
            for key in properties.keys() & _SPELLINGS if isinstance(properties, Dictionary) else ():
                del properties[key]  # or a search would still find the source
        if name in _SHOWING:
            kept += _shown(name, list(instruction.operands), own[index])
        elif name == "Do":
            old = resources.XObject[instruction.operands[0]]
            inner = _copy(old.get("/Resources", resources))
            form = pdf.make_stream(_without(pdf, old, inner, (*path, index), cuts))
            for key in old.keys() - {"/Length", "/Filter", "/DecodeParms", "/PieceInfo"}:
                form[key] = old[key]
            form.Resources = inner
            drawn.add(new := _add(resources, f"/TolkaForm{index}", "/XObject", form))
            kept.append(([Name(new)], Operator("Do")))
        else:
            kept.append(([], Operator("n")))
    _drop_unused_forms(lookup(resources, "/XObject"), drawn)
    kept += (([], Operator(name)) for name, each in opened.items() for _ in each)
    return pikepdf.unparse_content_stream([*kept, ([], Operator("Q"))])


def _names(operands: Iterable[Any]) -> list[str]:
    return [each.unparse().decode() for each in operands if isinstance(each, Name)]


def _drop_unused_forms(objects: Any, drawn: set[str]) -> None:
    """They hold source text. Pages often share one list of the forms of them all."""
    listed = objects.items() if isinstance(objects, Dictionary) else ()
    forms = {k: v for k, v in listed if isinstance(v, Stream) and v.get("/Subtype") == "/Form"}
    unused = [name for name in forms if _PLAIN_NAME.fullmatch(name) and name not in drawn]
    # A form with no resources of its own draws with these.
    if all("/Resources" in forms[name] for name in forms.keys() - unused):
        for name in unused:
            del objects[name]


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
    content = pikepdf.unparse_content_stream(pikepdf.parse_content_stream(page))
    box = list(shown_box(page))
    form = pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Form, BBox=box)
    if "/Group" in page.obj:
        form.Group = page.obj.Group
    form.Resources = _copy(page.obj.get("/Resources"))
    return form


def put_beside(pdf: pikepdf.Pdf, page: pikepdf.Page, source: pikepdf.Object) -> None:
    """The page grows on what a viewer shows as its left, so its links and fields stay in place."""
    box = pikepdf.Rectangle(*shown_box(page))
    degrees = lookup(page.obj, "/Rotate")
    turn = int(degrees) // 90 % 4 if isinstance(degrees, int | Decimal) else 0
    x, y = [(-box.width, 0), (0, -box.height), (box.width, 0), (0, box.height)][turn]
    clip = f"q {numbers(box.llx, box.lly, box.width, box.height)} re W n\n"
    name = _add(page.obj.Resources, "/TolkaSource", "/XObject", source)
    beside = f"q 1 0 0 1 {numbers(x, y)} cm {name} Do Q\n"
    page.obj.Contents = pdf.make_stream(
        (beside + clip).encode() + page.obj.Contents.read_bytes() + b"\nQ"
    )
    for name in page.obj.keys() & {"/CropBox", "/TrimBox", "/BleedBox", "/ArtBox"}:
        del page.obj[name]
    page.obj.MediaBox = Array(
        [box.llx + min(x, 0), box.lly + min(y, 0), box.urx + max(x, 0), box.ury + max(y, 0)]
    )
