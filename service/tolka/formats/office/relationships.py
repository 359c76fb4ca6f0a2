"""How the parts of a DOCX, PPTX or XLSX refer to each other. Their names are only a custom."""

import posixpath
from dataclasses import dataclass
from urllib.parse import unquote

from tolka.formats.office.package import Package
from tolka.formats.office.refusals import damaged
from tolka.formats.office.xml_parts import XmlPart


@dataclass(frozen=True)
class Relationship:
    id: str
    kind: str  # the end of its type, such as `footer`, which strict documents share
    target: str  # a part's name


def relationships(package: Package, name: str) -> list[Relationship]:
    """From a part, or from "" for the package, to parts that exist. Links out are left out."""
    folder, file = posixpath.split(name)
    listing = posixpath.join(folder, "_rels", f"{file}.rels")
    found = []
    for each in XmlPart(package, listing).find("Relationship") if listing in package else ():
        path = posixpath.normpath(posixpath.join("/", folder, each.get("Target"))).lstrip("/")
        target = path if path in package else unquote(path)
        if each.get("TargetMode") != "External" and target in package:
            kind = each.get("Type").rpartition("/")[2]
            found.append(Relationship(each.get("Id"), kind, package.stored_name(target)))
    return found


def main_part(package: Package, root: str, kind: str) -> XmlPart:
    """`root` is the name of its first element, and `kind` what the message calls such a file."""
    for each in relationships(package, ""):
        if each.kind == "officeDocument" and (part := XmlPart(package, each.target)).root == root:
            return part
    raise damaged(f"it holds no {kind}")
