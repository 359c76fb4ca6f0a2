"""Word documents, written as XML."""

import re

from tests.service.formats.office.archives import archive

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    f'xmlns:r="{OFFICE}/relationships" xmlns:m="{OFFICE}/math" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
ROOTS = {"header": "hdr", "footer": "ftr"}
BOLD, ITALIC = "<w:b/>", "<w:i/>"


def relationships(targets):
    """From each kind to its target. A kind is also its relationship's id."""
    rows = (
        f'<Relationship Id="{kind}" Type="{OFFICE}/relationships/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{"".join(rows)}</Relationships>'


def word_parts(body, **others):
    """`others` are the contents of further parts, by their kinds."""

    def part(root, content):
        declaration = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
        return f"{declaration}<w:{root} {NAMESPACES}>{content}</w:{root}>"

    word = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    types = {"document": "document.main"} | {kind: kind for kind in others}
    return {
        "[Content_Types].xml": (
            '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
            '<Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            + "".join(
                f'<Override PartName="/word/{name}.xml" ContentType="{word}.{kind}+xml"/>'
                for name, kind in types.items()
            )
            + "</Types>"
        ),
        "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": relationships({kind: f"{kind}.xml" for kind in others}),
        "word/document.xml": part("document", f"<w:body>{body}</w:body>"),
        **{f"word/{kind}.xml": part(ROOTS.get(kind, kind), xml) for kind, xml in others.items()},
    }


def docx(body, **others):
    return archive(word_parts(body, **others))


def p(*content):
    """A paragraph. What is no XML becomes a run."""
    return f"<w:p>{''.join(each if each[0] == '<' else r(each) for each in content)}</w:p>"


def r(content, properties=""):
    content = content if content[0] == "<" else f'<w:t xml:space="preserve">{content}</w:t>'
    return f"<w:r>{f'<w:rPr>{properties}</w:rPr>' * bool(properties)}{content}</w:r>"


def code(kind):
    return r(f'<w:fldChar w:fldCharType="{kind}"/>')


def field_start(instruction):
    return code("begin") + r(f"<w:instrText>{instruction}</w:instrText>") + code("separate")


def field(instruction, result):
    return field_start(instruction) + r(result) + code("end")


def link(*runs):
    return f'<w:hyperlink w:anchor="top">{"".join(runs)}</w:hyperlink>'


def comment_start(id):
    return f'<w:commentRangeStart w:id="{id}"/>'


def comment_end(id):
    return f'<w:commentRangeEnd w:id="{id}"/>' + r(f'<w:commentReference w:id="{id}"/>')


def tracked(name, content):
    return f'<w:{name} w:id="9" w:author="Ada" w:date="2024-01-01T00:00:00Z">{content}</w:{name}>'


def outline(xml):
    """Short enough to compare by eye: `*bold*`, `_italic_`, and other tags without attributes."""

    def run(match):
        sign = "*" * (BOLD in match[1]) + "_" * (ITALIC in match[1])
        return sign + re.sub(r"<w:rPr>.*</w:rPr>|</?w:t( [^>]*)?>", "", match[1]) + sign

    body = re.sub(r"<w:r>(.*?)</w:r>", run, re.search("<w:body>(.*)</w:body>", xml)[1])
    return re.sub(r"<(/?)\w+:(\w+)[^>]*>", r"<\1\2>", re.sub("</?w:p>", "", body))
