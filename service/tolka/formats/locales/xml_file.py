"""A file named `.xml`, whose root element tells what it holds."""

from tolka.formats.locales import android, xliff
from tolka.formats.markup import xml
from tolka.formats.syntax import xml_tree
from tolka.formats.template import Part, Template


def read(source: str, template: Template) -> Part:
    root = xml_tree.parse(source)
    if android.is_resources(root):
        return android.read(root, template)
    return (xliff.read if root.name == "xliff" else xml.read)(source, template)
