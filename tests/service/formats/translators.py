"""Stand-ins for the pipeline, which translate word by word and so know their true links."""

import re

from tolka import formats
from tolka.formats import read_markup
from tolka.formats.document import TranslatedPassage
from tolka.results import Link

# What a model might write that some format would read as markup.
HOSTILE = [
    *("<b>", "</p>", "<script>", "<!--", "-->", "]]>", "&", "&amp;", '"', "'", "<"),
    *("*", "**", "_", "`", "~~", "[x](y)", "]", "!", "#", "1.", "-", ">", "|", "\\", "{\\an8}"),
]


def tokens(passage):
    """Each word, kept span or other character, as (text, span)."""
    spans = [match.span() for match in re.finditer(r"\w+|\W", passage.text)]
    return [(passage.text[slice(*span)], span) for span in spans]


def assemble(passage, pieces):
    kept, links, end = dict.fromkeys(passage.kept), [], 0
    for piece, source in pieces:
        target = end, end + len(piece)
        end = target[1]
        if source in kept:
            kept[source] = target
        elif source and passage.align and piece[0].isalnum():
            links.append(Link(source, target, 1.0))
    text = "".join(piece for piece, _ in pieces)
    return TranslatedPassage(text, tuple(kept.values()), tuple(links))


def identity(passage):
    return assemble(passage, tokens(passage))


def shout(passage):
    return assemble(passage, [(text.upper(), span) for text, span in tokens(passage)])


def saying(*translations):
    """Gives each passage in turn a translation, where `Haus@house` is linked to "house"."""
    remaining = iter(translations)

    def translate(passage):
        spans = dict(reversed(tokens(passage)))
        objects = iter(passage.kept)
        pieces = []
        for match in re.finditer(r"(\w+)@([A-Za-z0-9]+)|\w+|\W", next(remaining)):
            if match[0] == "\ufffc":
                pieces.append((match[0], next(objects)))
            else:
                pieces.append((match[1], spans[match[2]]) if match[1] else (match[0], None))
        return assemble(passage, pieces)

    return translate


def scrambler(rng):
    """Drops, doubles and reorders words, and writes markup of its own. Kept spans stay, once."""

    def translate(passage):
        words = []
        for text, span in tokens(passage):
            if span in passage.kept:
                words.append((text, span))
            elif not text.isspace():
                words += [(text.upper(), span)] * rng.choice([0, 1, 1, 1, 2])
        words += [(text, None) for text in rng.sample(HOSTILE, rng.randrange(4))]
        rng.shuffle(words)
        return assemble(passage, [piece for word in words for piece in (word, (" ", None))][:-1])

    return translate


def rendered(document, translate):
    return formats.render(document, [translate(passage) for passage in document.passages])


def render(document, translate):
    return rendered(document, translate).text


def strings(content, name):
    return {unit.key: unit.source for unit in formats.read(content, name).units}


def markup(text, format, translate=shout, **options):
    return render(read_markup(text, format, **options), translate)


def file(content, name, translate=shout, target_lang="de"):
    """Text in, text out; or bytes in, bytes out."""
    if isinstance(content, str):
        return file(content.encode(), name, translate, target_lang).decode()
    document = formats.read(content, name, target_lang)
    return formats.write(document, [translate(passage) for passage in document.passages])


def passages(text, format):
    return [passage.text for passage in read_markup(text, format).passages]
