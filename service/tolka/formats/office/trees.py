"""Small parts that are read whole: a manifest, a book's list of files, its contents."""

from tolka.errors import TolkaError
from tolka.formats.limits import check_size
from tolka.formats.office.package import Package, damaged
from tolka.formats.syntax.xml_tree import Element, parse


def read_tree(package: Package, name: str) -> Element:
    """Such a part may have a DOCTYPE. Nothing that it names is fetched or expanded."""
    source = package.text(name)
    check_size(len(source), what=name[-100:])
    try:
        return parse(source)
    except TolkaError:
        raise damaged(f"{name[-100:]} is not well-formed XML") from None
