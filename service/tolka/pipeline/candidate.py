"""Turns what the model wrote into text that can be shipped, and notes what is wrong with it."""

from dataclasses import dataclass

from tolka.languages.router import Leg
from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.loops import added_bullet, find_loop
from tolka.text.numbers import changed_numbers, invents_number
from tolka.text.plausibility import breaks_off, is_copy, is_implausible_length
from tolka.text.separators import lost_part
from tolka.text.standins import Masked
from tolka.text.warnings import Code
from tolka.text.words import HOLE, WORD, pattern

_DOTS = pattern(r"\.\.\.")
_LOOSE_STOP = pattern(r"(?<=\d) \  (?=[.,](?!\S))")
_TIED = pattern(r"(\d) ([\u00a0\u202f]) (?=(\S))")


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    faults: tuple[Code, ...] = ()
    usable: bool = True  # it has words, and every marked span
    numbers: tuple[Span, ...] = ()  # of the source, that it lacks

    @property
    def badness(self) -> tuple[bool, int]:
        return not self.usable, len(self.faults)


def judge(source: Draft, masked: Masked, output: Draft, truncated: bool, leg: Leg) -> Candidate:
    asked = masked.draft.text
    if output.text == " ".join(asked.split()) and not truncated:
        return Candidate(source, ("untranslated",) if is_copy(asked, asked) else ())
    faults: list[Code] = ["truncated"] if truncated else []
    if HOLE in output.text:
        output = _without(output, [w.span() for w in WORD.finditer(output.text) if HOLE in w[0]])
        faults.append("unwritable_word")
    output = output.cut(added_bullet(output.text))
    while loop := find_loop(output.text, asked):
        output = output.splice([(*loop.surplus, Draft(""))])
        if not loop.is_whole and "repetition" not in faults:
            faults.append("repetition")
    if "…" in asked and "..." not in asked:
        output = output.splice((*dots.span(), Draft("…")) for dots in _DOTS.finditer(output.text))
    if source.marks and not _LOOSE_STOP.search(asked):  # models like to write `X1 .`
        output = output.splice(
            (*gap.span(), Draft("")) for gap in _LOOSE_STOP.finditer(output.text)
        )
    restored = masked.restore(_with_tied_units(output, asked))
    before, after = source.blanked(), restored.draft.blanked()
    numbers = changed_numbers(before, after, leg.target_lang)
    if restored.mended:
        faults.append("protected_span_moved")
    if numbers or (leg.source_lang.partition("-")[0] == "en" and invents_number(before, after)):
        faults.append("number_changed")
    if (
        is_implausible_length(asked, output.text)
        or breaks_off(asked, output.text)
        or lost_part(source, restored.draft)
    ):
        faults.append("implausible_length")
    if is_copy(asked, output.text):
        faults.append("untranslated")
    usable = not restored.lost and WORD.search(after) is not None
    return Candidate(restored.draft, tuple(faults), usable, tuple(numbers))


def _with_tied_units(output: Draft, asked: str) -> Draft:
    """Tokenisers read the no-break space of `5 kg` as an ordinary one."""
    ties = {f"{digit} {unit}": space for digit, space, unit in _TIED.findall(asked)}
    if not ties:
        return output
    text = output.text
    return output.respelt([ties.get(text[at - 1 : at + 2], old) for at, old in enumerate(text)])


def _without(draft: Draft, words: list[Span]) -> Draft:
    """Each word goes with the space before it, or at the start with the space after it."""
    edits = [(start - (draft.text[start - 1 : start] == " "), end) for start, end in words]
    draft = draft.splice((start, end, Draft("")) for start, end in edits)
    return draft.cut(len(draft.text) - len(draft.text.lstrip()))
