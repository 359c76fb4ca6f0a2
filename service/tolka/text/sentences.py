"""Cuts a passage into the pieces that a model translates well, and keeps what lies between."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import sentencex

from tolka.results import Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.rules import any_language, rules_for
from tolka.text.words import IDEOGRAPH, UNSPACED, pattern, trimmed

Split = Literal["lines_and_sentences", "sentences", "none"]

LONGEST = 600  # characters; a longer sentence is cut at its clauses
_WINDOW = 1500  # sentencex takes quadratic time, so it is shown this much at once

# Private characters that overwrite marks, so that nothing inside a mark looks like a boundary.
_NAME, _SYMBOL, _EMOJI = "\ue000\ue001\ue002"
_SIGN = f"[{_SYMBOL}{_EMOJI}]"

_NEWLINE = r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]"
_LINE_BREAK = pattern(rf"{_NEWLINE} | \t | \ {{3}} | \ \|\ ")  # a table's columns stand alone too
_PARAGRAPH_BREAK = pattern(r"\n[\ \t\r]*+\n")
_AFTER_EMOJI = pattern(rf"{_EMOJI}\ (?=\p{{Lu}})")

# sentencex never ends a sentence inside quotes, and a model that is given two may drop one.
_QUOTE = pattern(r"""["“”„«»‘()\[\]「」『』（）] | (?<!\w)['’] | ['’](?!\w)""")
_CLOSING = pattern(r"""\.*+ (?: ["'’”»“)\]] (?!\w) | [”」』）] | \s»(?!\w) )*+""")
_GOES_ON = pattern(rf"""
    (?<= ["'’”»“)\]」』）] ) (?: \s*+[\p{{Ll}},;:，。] | {any_language("continues_quote")} )
  | (?<= \b{any_language("abbreviations")}\. ) | {any_language("continues_sentence")}
""")
# A name reads as a capitalised word, but for a lone character before a dot: `W.` is an initial.
_NAME_AS_LETTER = pattern(rf"{_NAME} (?!\ *+\.) | (?<={_NAME}) {_NAME}")
_ORDINAL = pattern(r"(?<= \w\ \d{1,2}\. )")  # `im 19. Jahrhundert`
_ENDS_SENTENCE = pattern(r"[.!?。！？؟।…]")

_CLAUSE_ENDS = (  # the best first
    pattern(r"[.!?;:]['\"’”»)]?\s | [。！？；：]|\s[-–—]\s | —"),
    pattern(r"[,،]['\"’”»)]?\s | [，、]"),
)
_CLAUSE_STOPS = dict(zip(",;:，、；：،", ",;:,,;:,", strict=True)) | dict.fromkeys("-–—", " –")
_ENDS_CLOSED = pattern(r"""(?r) [\p{Terminal_Punctuation}…] [\p{Pe}\p{Pf}"']*+""")
_WORD_ENDS = (pattern(r"\s"), pattern(rf"{UNSPACED}\p{{M}}*+ | \p{{P}}"), pattern(r"\X"))

_LEAD = pattern(rf"""
    (?: \s | {_SIGN} | [\p{{Cf}}•‣◦·]
      | (?: [\-*+>\#=–—]++ | \(?(?:\d{{1,3}}|[a-z]|[ivx]{{2,4}})\) | \[[\ xX]\] | // ) (?=\s) )*+
""")
_TAIL = pattern(rf"(?r) (?: \s | {_SIGN} | \p{{Cf}} | … | \.{{3,}}+ | (?<=\s)[*=\#\-]++ )*+")
_WIDE_END = pattern(rf"(?r) [{IDEOGRAPH}。！？；：，、」』）] [”’]*+")
_UNSPACED = pattern(UNSPACED)


def split_paragraphs(passage: Draft, split: Split) -> list[Span]:
    """The spans that no sentence reaches beyond, such as lines."""
    return _paragraphs(passage.blanked(_filler), split)


def split_sentences(passage: Draft, language: str, split: Split) -> list[Span]:
    """Spans in order, with nothing but white space between them."""
    text = passage.blanked(_filler)
    spans: list[Span] = []
    for start, end in _paragraphs(text, split):
        ends = [] if split == "none" else sorted(_sentence_ends(text[start:end], language))
        for first, last in pairwise([start, *(start + at for at in ends), end]):
            spans += _shortened(text, *trimmed(text, first, last))
    return spans


def split_in_two(sentence: Draft, anywhere: bool = False) -> list[Span]:
    """Two spans that meet at a clause's end near the middle, or none if it has no such place.

    With `anywhere`, the end of a word or of a character will do as well.
    """
    text = sentence.blanked(_filler)
    wide = max(len(text) // 5, 1)  # at first, look only where both parts are of some length
    tries = [(ends, margin) for margin in (wide, 1) for ends in _CLAUSE_ENDS]
    for ends, margin in tries + [(ends, 1) for ends in _WORD_ENDS if anywhere]:
        cuts = [found.end() for found in ends.finditer(text)]
        cuts = [c for c in cuts if margin <= c <= len(text) - margin and not _inside_mark(text, c)]
        if cuts:
            cut = min(cuts, key=lambda cut: abs(2 * cut - len(text)))
            return [trimmed(text, 0, cut), trimmed(text, cut, len(text))]
    return []


def core(sentence: Draft) -> Span:
    """The sentence without the bullets, emoji and dots around it, which need no model."""
    text = sentence.blanked(_filler)
    lead, tail = _LEAD.match(text), _TAIL.match(text)
    start, end = lead.end() if lead else 0, tail.start() if tail else len(text)
    return (start, end) if start < end else (0, 0)


def spacing(gap: str, source: str, translation: str) -> str:
    """The gap after a sentence, as the target writes it: Chinese and Japanese leave none."""
    if gap == "" and source != translation and not _WIDE_END.match(translation):
        return " " if _UNSPACED.search(source) else gap
    if gap in (" ", "  ") and _WIDE_END.match(translation) and not _WIDE_END.match(source):
        return gap if translation[-1].isalpha() else ""
    return gap


def as_clause(source: str, translation: Draft) -> Draft:
    """Given the first half of a sentence, models like to end it with a full stop."""
    stop = _CLAUSE_STOPS.get(source[-1], None if _ENDS_CLOSED.match(source) else "")
    if stop is None or not translation.blanked().endswith((".", "。")):
        return translation
    return Draft.join([translation.cut(0, len(translation.text) - 1), Draft(stop)])


def _paragraphs(text: str, split: Split) -> list[Span]:
    breaks = _PARAGRAPH_BREAK if split == "sentences" else _LINE_BREAK
    cuts = [0, *(found.start() for found in breaks.finditer(text)), len(text)]
    spans = (trimmed(text, start, end) for start, end in pairwise(cuts))
    return [(start, end) for start, end in spans if start < end]


def _filler(mark: ProtectedSpan) -> str:
    return {"symbol": _SYMBOL, "emoji": _EMOJI}.get(mark.kind, _NAME)


def _inside_mark(text: str, index: int) -> bool:
    return text[index] == text[index - 1] and text[index] in (_NAME, _SYMBOL, _EMOJI)


def _sentence_ends(line: str, language: str) -> set[int]:
    ends = {found.end() for found in _AFTER_EMOJI.finditer(line)}
    if not _ENDS_SENTENCE.search(line, 0, max(len(line) - 1, 0)):
        return ends
    plain = _NAME_AS_LETTER.sub("W", _QUOTE.sub(" ", line)).replace("\n", " ")
    dotted = rules_for(language).dotted_ordinals
    start = 0
    while start < len(line):
        window = plain[start : start + _WINDOW]
        found = sentencex.get_sentence_boundaries(language.partition("-")[0], window)
        stops = [start + trimmed(window, 0, each["end_index"])[1] for each in found[:-1]]
        for stop in stops:
            closing = _CLOSING.match(line, stop)
            end = closing.end() if closing else stop
            goes_on = _GOES_ON.match(line, end) or (dotted and _ORDINAL.match(line, end))
            if end < len(line) and not goes_on and not _inside_mark(line, end):
                ends.add(end)
        if start + _WINDOW >= len(line):
            break
        start = max([start + _WINDOW // 2, *stops])
    return ends


def _shortened(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > LONGEST:
        cut = _last_cut(text, start + LONGEST // 4, start + LONGEST)
        while cut < end and _inside_mark(text, cut):
            cut += 1
        yield trimmed(text, start, cut)
        start = cut
        while start < end and text[start].isspace():
            start += 1
    if start < end:
        yield start, end


def _last_cut(text: str, start: int, end: int) -> int:
    for ends in (*_CLAUSE_ENDS, *_WORD_ENDS):
        if cuts := [found.end() for found in ends.finditer(text, start, end)]:
            return int(cuts[-1])
    return end
