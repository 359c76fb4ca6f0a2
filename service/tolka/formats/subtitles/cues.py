"""Translates cues by the sentence. One that runs over several is shared out over them again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

from tolka.formats.inline.flow import Flow
from tolka.formats.inline.nodes import Break, Node, Text, split_text, verbatim
from tolka.formats.inline.run import Style
from tolka.formats.subtitles.lines import share_out, wrap
from tolka.formats.subtitles.sentences import Piece, group_sentences
from tolka.formats.template import Part, Template, Translations, fill, splice
from tolka.results import Span
from tolka.text.words import has_ideographs

_LONGEST_PAUSE = 2.0  # seconds within a sentence
_LONGEST_OVERLAP = 0.5  # cues that share the screen for longer have different speakers

_STYLES = r"(?:<[^<>\n]*+>|\{\\[^{}\n]*+\}){0,9}"
# A line that stands apart: another speaker, a sound in brackets, or a line of a song.
_APART = r"[-–—♪♫]|>>|&gt;&gt;|[A-Z][A-Z .]{1,20}+:|\[[^\[\]\n]*+\]"
_LINES = (
    rf"(?P<turn>(?:\A|\n)(?={_STYLES}(?:{_APART}))|\n(?=<v[ .])|(?<=[\]♪♫])\n)"
    r"|(?P<dash>(?<![^\n>}])[-–—]++(?!\d) *+)|(?P<fold>\n)"
)
_VOICE = re.compile(r"<v[ .][^<>]*+>")


@dataclass(frozen=True)
class Cue:
    label: str  # its identifier, or else its number from 1
    span: Span  # of its text
    start: float  # in seconds
    end: float
    speaker: str = ""  # no sentence passes from one to another


@dataclass(frozen=True)
class Syntax:
    markup: str  # a pattern for tags and escapes
    node: Callable[[re.Match[str]], Node]  # reads a match of it
    style: Style
    tag: str  # a pattern for the markup that takes no room
    line_break: str  # a pattern
    newline: str
    width: int


def seconds(time: str) -> float:
    clock, fraction = re.findall(r"\A((?:\d++:){1,2}\d++)[.,:]?(\d*+)", time)[0]
    numbers = reversed(clock.split(":"))
    return float(f"0.{fraction}") + sum(int(n) * 60**power for power, n in enumerate(numbers))


def read_cues(source: str, cues: Sequence[Cue], syntax: Syntax, template: Template) -> Part:
    markup = re.compile(f"{_LINES}|{syntax.markup}")
    texts = [re.sub(syntax.line_break, "\n", source[slice(*cue.span)]) for cue in cues]
    nodes = [
        split_text(text, markup, partial(_node, syntax), f"cue {cue.label}")
        for cue, text in zip(cues, texts, strict=True)
    ]
    voiced = [
        replace(cue, speaker="".join(_VOICE.findall(text)[-1:]) or cue.speaker)
        for cue, text in zip(cues, texts, strict=True)
    ]
    follows = [False, *(_follows(*pair) for pair in pairwise(voiced))]

    edits = []
    parts: dict[int, list[Part]] = {}  # of each cue that is not yet read to its end
    first_passages: dict[int, int] = {}
    for sentence in group_sentences(nodes, follows):
        first = len(template.passages)
        template.place = f"cue {cues[sentence[0].cue].label}"
        for piece, part in zip(sentence, _read(sentence, syntax, template), strict=True):
            parts.setdefault(piece.cue, []).append(part)
            first_passages.setdefault(piece.cue, first)
            if piece.ends_cue:
                span, lines = cues[piece.cue].span, texts[piece.cue].count("\n") + 1
                render = partial(_write_cue, parts.pop(piece.cue), lines, syntax)
                start = first_passages.pop(piece.cue)
                template.place = f"cue {cues[piece.cue].label}"  # its key, for --update
                edits.append(
                    (*span, template.unless_unchanged(start, source[slice(*span)], render))
                )
    return splice(source, edits)


def _node(syntax: Syntax, match: re.Match[str]) -> Node:
    if match["turn"] is not None or match["dash"]:
        return Break(match[0])
    return Text(" ", " ") if match["fold"] else syntax.node(match)


def _follows(first: Cue, second: Cue) -> bool:
    is_near = -_LONGEST_OVERLAP <= second.start - first.end <= _LONGEST_PAUSE
    return is_near and second.speaker in ("", first.speaker)


def _read(sentence: Sequence[Piece], syntax: Syntax, template: Template) -> Iterator[Part]:
    """What to write in place of each piece."""
    if len(sentence) == 1:
        yield Flow(sentence[0].nodes, template).styled(syntax.style)
        return
    spaced = chain.from_iterable([*_gap(a, b), *b.core] for a, b in pairwise(sentence))
    flow = Flow([*sentence[0].core, *spaced], template)
    lengths = [len(piece.text) for piece in sentence]

    def write(number: int, translations: Translations) -> str:
        piece = sentence[number]
        words = share_out(flow.render(translations, syntax.style), lengths, syntax.tag)[number]
        return words.join(
            fill(verbatim(edge), translations) for edge in (piece.before, piece.after)
        )

    yield from (partial(write, number) for number in range(len(sentence)))


def _gap(first: Piece, second: Piece) -> list[Node]:
    is_unspaced = has_ideographs(first.text[-2:]) and has_ideographs(second.text[0])
    return [] if is_unspaced else [Text(" ", " ")]


def _write_cue(
    parts: Sequence[Part], lines: int, syntax: Syntax, translations: Translations
) -> str:
    text = "".join(fill(part, translations) for part in parts)
    turns = [turn.strip() for turn in re.split(r"[\r\n]+", text) if turn.strip()]
    at_least = lines if len(turns) == 1 else 1
    return syntax.newline.join(
        line for turn in turns for line in wrap(turn, at_least, syntax.width, syntax.tag)
    )
