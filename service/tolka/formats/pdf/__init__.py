"""PDF: the same pages, with each paragraph taken out and its translation set in its place.

interpreter.py  finds the glyphs and drawings of a page
content.py      keeps what a reader sees of them, with the help of hiding.py
lines.py        joins glyphs into lines, and blocks.py those into blocks
order.py        puts the blocks in the order of reading
words.py        tells words from formulas and code
frames.py       finds the room that each block has
text_blocks.py  takes a page through those steps, and reading.py a document
paragraphs.py   follows a paragraph across columns and pages
typesetting.py  fits a translation into that room, in one of the ways of placing.py
rewriting.py    changes a page, and document.py writes the file
"""

import orjson

from tolka.formats.document import Passage
from tolka.formats.inline.run import Run, Style
from tolka.formats.pdf import scripts
from tolka.formats.pdf.document import Pdf
from tolka.formats.pdf.paragraphs import nodes_of, paragraphs_of, vocabulary_of
from tolka.formats.pdf.typesetting import SMALLEST_SCALE, Typesetter
from tolka.formats.template import Part, Template, Translations
from tolka.text.words import has_letters

_AS_IT_IS = Style(str)


def read(document: Pdf, template: Template) -> dict[str, Part]:
    if template.target_lang:
        scripts.check_target(template.target_lang)
    blocks, _, warnings = document.reading
    for template.place, warning in warnings:
        template.warn(*warning)
    vocabulary, numbers = vocabulary_of(blocks), {block: n for n, block in enumerate(blocks)}
    paragraphs = []
    for paragraph in paragraphs_of(blocks):
        nodes, base = nodes_of(paragraph, vocabulary)
        paragraphs.append((paragraph, base, len(template.passages), Run(nodes, template)))
    template.place = "outline"
    with template.reading_section():
        outline = [template.add(Passage(t)) if has_letters(t) else t for t in document.titles]

    def render(translations: Translations) -> str:
        typesetter = Typesetter(template.target_lang)
        for paragraph, base, index, run in paragraphs:
            if not (nodes := run.translated_nodes(translations, _AS_IT_IS)):
                continue
            start = template.passages[index].text[:40].replace("\ufffc", "…")
            for block in typesetter.set(paragraph, nodes, base):
                message = (
                    f"The translation of “{start}…” does not fit on page {block.page}, even at "
                    f"{SMALLEST_SCALE:.0%} of its size. It may run over other text."
                )
                template.warn_at(index, 0, "text_overflow", message)
            if missing := "".join(sorted(typesetter.missing)):
                message = (
                    f"No font on this machine has {missing[:20]}, so there is a gap in its place."
                )
                template.warn_at(index, 0, "missing_font", message)
            for block in paragraph:
                typesetter.canvases[block.page].replaced.append(numbers[block])
        changes = {
            "pages": typesetter.canvases,
            "outline": [
                each if isinstance(each, str) else translations[each].text for each in outline
            ],
            "language": template.target_lang.replace("_", "-"),
            "bilingual": template.options.bilingual,
        }
        return orjson.dumps(
            changes, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
        ).decode()

    return {"changes": render}
