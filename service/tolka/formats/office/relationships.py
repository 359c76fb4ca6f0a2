"""How the parts of a DOCX, PPTX or XLSX refer to each other. Their names are not fixed."""

import posixpath
from dataclasses import dataclass

from tolka.formats.office.package import Package, damaged
from tolka.formats.office.xml_parts import XmlPart
from tolka.formats.syntax.xml_tree import Element


@dataclass(frozen=True)
class Relationship:
    id: str
    kind: str  # the end of its type, such as `footer`, which is the same in strict documents
    target: str  # a part's name


def relationships(package: Package, name: str) -> list[Relationship]:
    """From a part, or from "" for the package, to the parts that exist in the package."""
    folder, file = posixpath.split(name)
    listing = posixpath.join(folder, "_rels", f"{file}.rels")
    found = []
    for each in XmlPart(package, listing).find("Relationship") if listing in package else ():
        target = package.resolve(folder, each.get("Target"))
        if each.get("TargetMode") != "External" and target in package:
            kind = each.get("Type").rpartition("/")[2]
            found.append(Relationship(each.get("Id"), kind, package.stored_name(target)))
    return found


def relationship_id(element: Element) -> str:
    """Its `r:id`, whatever the prefix."""
    return next((value for name, _, value in element.attributes() if name.endswith(":id")), "")


def main_part(package: Package, root: str, kind: str) -> XmlPart:
    """`root` is the name of its first element, and `kind` what the message calls such a file."""
    for each in relationships(package, ""):
        if each.kind == "officeDocument" and (part := XmlPart(package, each.target)).root == root:
            return part
    raise damaged(f"it holds no {kind}")
