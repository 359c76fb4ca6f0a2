"""Prints each format's CPU time at a tenth of the size limit and at the limit.

    python -m tests.service.formats.scaling

A document is parsed, protected, split into sentences and written again. Upper-casing stands in for
the model.
"""

import gc
import time

from tolka import formats
from tolka.formats import read_markup
from tolka.formats.document import TranslatedPassage
from tolka.formats.limits import MAX_SIZE
from tolka.results import Link
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage
from tolka.text.sentences import split_sentences
from tolka.text.words import word_spans

LINES = "The committee will meet again next week", "to discuss the budget for the library."
PROSE = " ".join(LINES * 3)
CUE = "\n".join(LINES)
DOCUMENTS = {  # the start, what is repeated, and the end
    "txt": ("", f"{PROSE} See https://example.org/a now.\n\n", ""),
    "html": ("", f'<p>{PROSE}</p>\n<p>Read the <a href="/a">guide</a> now.</p>\n', ""),
    "xml": ("<r>", f"<t>{PROSE}</t>\n<t>Read the <g>guide</g> now.</t>\n", "</r>"),
    "md": ("", f"{PROSE} {PROSE}\n\n- Read the [guide](a.md) and run `make`.\n\n", ""),
    "srt": ("", f"1\n00:00:01,000 --> 00:00:02,000\n{CUE}\n\n", ""),
    "vtt": ("WEBVTT\n\n", f"00:01.000 --> 00:02.000\n{CUE}\n\n", ""),
    "ass": ("[Events]\n", f"Dialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{' '.join(LINES)}\n", ""),
    "po": ("", f'#: a.c:1\nmsgid "Hello %s. {PROSE}"\nmsgstr ""\n\n', ""),
    "json": ("[", f'{{"key": "Hello {{name}}. {PROSE}"}},\n', "1]"),
    "arb": ("{", f'"key": "Hello {{name}}. {PROSE}",\n', '"@@locale": "en"}'),
    "yml": ("en:\n", f"  key: Hello %{{name}}. {PROSE}\n", ""),
    "properties": ("", f"key = Hello {{0}}. {PROSE}\n", ""),
    "strings": ("", f'"key" = "Hello %@. {PROSE}";\n', ""),
    "stringsdict": ("<plist><dict>", f"<key>k</key><string>{PROSE}</string>\n", "</dict></plist>"),
    "xcstrings": ('{"sourceLanguage": "en", "strings": {', f'"{PROSE}": {{}},\n', '"": {}}}'),
    "strings.xml": ("<resources>", f'<string name="k">{PROSE}</string>\n', "</resources>"),
    "xlf": (
        "<xliff><file><body>",
        f'<trans-unit id="k"><source>Hello <x id="1"/>. {PROSE}</source></trans-unit>\n',
        "</body></file></xliff>",
    ),
}


def translate(passage):
    kept = tuple(ProtectedSpan(*span, "kept", span) for span in passage.kept)
    marked = mark_passage(Draft(passage.text, kept), 0, Glossary({}))
    split_sentences(marked, "en", "lines_and_sentences")
    links = [Link(span, span, 1) for span in word_spans(passage.text)] if passage.align else []
    return TranslatedPassage(passage.text.upper(), passage.kept, tuple(links))


def seconds(kind, size):
    start, unit, end = DOCUMENTS[kind]
    source = start + unit * ((size - len(start + end)) // len(unit)) + end
    gc.collect()
    began = time.process_time()
    if kind == "xml":
        document = read_markup(source, kind)
    else:
        document = formats.read(source.encode(), f"a.{kind}", "de")
    formats.render(document, [translate(passage) for passage in document.passages])
    return time.process_time() - began


if __name__ == "__main__":
    for kind in DOCUMENTS:
        small, large = seconds(kind, MAX_SIZE // 10), seconds(kind, MAX_SIZE)
        print(f"{kind}: {small:.1f} s, {large:.1f} s, {large / small:.1f} times", flush=True)
