"""Finds the translation in what a chat model wrote, which may hold more."""

import re
from typing import NamedTuple

from tolka.pipeline.backend import Completion
from tolka.text.plausibility import length_in_letters
from tolka.text.words import pattern

_JOINER = "\u2060"  # invisible
_THINK = "think|thinking|thought|reasoning"
# A server reads these in a message as the tokens that begin and end turns.
_CONTROL = pattern(rf"""
    < (?= [|｜] | [^\s<>]{{1,40}}[|｜]>
        | /? (?: s | bos | eos | [a-z]++(?:[_:][a-z]++)++ | {_THINK} ) > )
  | \[ (?= /?[A-Z_]{{3,20}}\] )
""")
_THOUGHT = re.compile(rf"</(?:{_THINK})>|\[/THINK\]|final<\|message\|>|<channel\|>", re.IGNORECASE)
_THINKING = re.compile(rf"<(?:{_THINK})>|\[THINK\]|<\|channel\|?>", re.IGNORECASE)

_FENCE = re.compile(r"^```\w*$|^-{3,}$", re.MULTILINE)
_LINE_BREAK = pattern(r"(?<!\s) [^\S\n]*+ \n \s*+")
_PARAGRAPH_BREAK = pattern(r"\n [^\S\n]*+ \n")
_TRANSLATION = (
    "(?i: translat | übersetz | tradu[ckiz] | vertal | перев[оеё]д | [翻]?[译譯訳] | 번역 )"
)
_SPEAKS_OF_TRANSLATION = pattern(_TRANSLATION)
_PREAMBLE = pattern(rf"[^:：\n]{{0,80}}? {_TRANSLATION} [^:：\n]{{0,80}}+ [:：] \s*+ (?=\S)")
# In brackets after the sentence has ended. Within it, they may explain a name or an abbreviation.
_REMARK = pattern(r"""
    (?: (?<=[.!?。！？]) \ ? [(（\[] | \ [(\[] (?=Note:) ) [^()（）\[\]]{20,}+ [)）\]] $
""")
# `Sure!` or `Hope this helps!`, beside the translation of a text that is one calm clause.
_EXCLAMATION = pattern(r"""
    ^ [^.!?！]{1,20}+ (?: !\ | ！ ) (?=\w) | (?<=\w{4}\.\ |。) [^.!?。！]{1,60}+ [!！] $
""")
_CLAUSE_END = pattern(r"[!！] | [,;:.?\n，；：。？…\p{Pd}] .*? \w")
_QUOTED = pattern(r"""["“„«「]\ ? ([^"“”„«»「」]+?) \ ?["”“»」]""")
_SPEECH = pattern(r"""^ ["'\p{Pi}\p{Pf}\p{Pd}„‚「『《] | ["'\p{Pi}\p{Pf}」』》] \W? $""")
_COLON = pattern(r"[:：]")


class Reply(NamedTuple):
    text: str
    had_remark: bool = False  # words were removed that may have been part of the translation


def defused(text: str) -> str:
    """A user's text, in which nothing can end a turn or pass for thinking."""
    return _CONTROL.sub(rf"\g<0>{_JOINER}", text)


def without_thinking(completion: Completion, asked: str) -> tuple[str, list[float]]:
    """The text, and the log-probabilities of its tokens. Tags that `asked` has are text."""
    # A template may have opened the thinking, and a cut-off reply may never close it.
    text = _after_thought(_rejoined(completion.text), asked)
    if opened := list(_THINKING.finditer(text))[len(_THINKING.findall(asked)) :]:
        text = text[: opened[0].start()]
    spelt = "".join(token for token, _ in completion.tokens)
    left, scores = len(_after_thought(_rejoined(spelt), asked)), []
    for token, score in reversed(completion.tokens):
        if left <= 0:
            break
        left -= len(token)
        scores.append(score)
    return text.strip(), scores


def _rejoined(text: str) -> str:
    return re.sub(f"(?<=[<[]){_JOINER}", "", text)


def _after_thought(text: str, asked: str) -> str:
    ends = [0, *(found.end() for found in _THOUGHT.finditer(text))]
    return text[ends[max(len(ends) - 1 - len(_THOUGHT.findall(asked)), 0)] :]


def find_translation(text: str, asked: str, language: str, usual_ratio: float) -> Reply:
    """Without a preamble, a closing remark or wrapping. `language` is the target's English name."""
    if "*" not in asked:
        text = text.replace("**", "")
    breaks = _LINE_BREAK.findall(asked)
    # A text of several lines may come back in more or fewer, so only an empty one ends it.
    cut = (_PARAGRAPH_BREAK if breaks else _LINE_BREAK).split(_FENCE.sub("", text))
    first, *rest = [part.strip() for part in cut if part.strip()] or [""]
    while rest and _introduces(first, rest[0], asked):
        first, *rest = (
            [f"{first} {rest[0]}", *rest[1:]] if _is_own_label(first, rest[0], asked) else rest
        )
    text = _without_preamble(first, asked, language, usual_ratio)
    had_remark = bool(rest)
    if not set("(（[") & set(asked) and (remark := _REMARK.search(text)):
        text, had_remark = text[: remark.start()], True
    if not _CLAUSE_END.search(asked) and (shorter := _EXCLAMATION.sub("", text, 1)) != text:
        text, had_remark = shorter.strip(), True
    if not _SPEECH.search(asked) and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1]
    own = iter(breaks)  # with the source's indentation and kind of line break
    return Reply(_LINE_BREAK.sub(lambda _: next(own, breaks[-1]), text), had_remark)


def _introduces(part: str, following: str, asked: str) -> bool:
    """The translation of a text that ends with a colon has one too."""
    if asked.endswith((":", "：")) and not following.endswith((":", "：")):
        return bool(
            _SPEAKS_OF_TRANSLATION.search(part) and not _SPEAKS_OF_TRANSLATION.search(asked)
        )
    return part == asked or part.endswith((":", "："))


def _is_own_label(part: str, following: str, asked: str) -> bool:
    """Whether the model has broken the line after a colon of the text itself, as in `Note: …`."""
    is_preamble = _SPEAKS_OF_TRANSLATION.search(part) and not _SPEAKS_OF_TRANSLATION.search(asked)
    lacks_colon = len(_COLON.findall(following)) < len(_COLON.findall(asked))
    return lacks_colon and part != asked and not is_preamble


def _without_preamble(text: str, asked: str, language: str, usual_ratio: float) -> str:
    """`Translation: …`, if the source gives no reason for it, and the length is better without."""
    found = _PREAMBLE.match(text) or re.match(rf"(?:In )?{re.escape(language)}: ", text)
    if (
        not found
        or _SPEAKS_OF_TRANSLATION.search(asked)
        or len(_COLON.findall(text)) <= len(_COLON.findall(asked))
    ):
        return text
    expected = usual_ratio * length_in_letters(asked)
    return min(text, text[found.end() :], key=lambda each: abs(length_in_letters(each) - expected))
