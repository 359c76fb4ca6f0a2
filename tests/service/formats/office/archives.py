"""Zipped documents, made from their parts and taken apart again."""

from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile


def archive(parts):
    output = BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED) as written:
        for name, source in parts.items():
            written.writestr(name, source)
    return output.getvalue()


def parts_of(content):
    with ZipFile(BytesIO(content)) as read:
        return {name: read.read(name).decode() for name in read.namelist()}


def with_parts(content, parts):
    return archive({**parts_of(content), **parts})


def assert_well_formed(content):
    for source in parts_of(content).values():
        if source.startswith("<"):
            ElementTree.fromstring(source.encode())
