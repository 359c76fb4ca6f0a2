"""Finds the translation in what a chat model wrote, which may hold more."""

import re
from typing import NamedTuple

from tolka.pipeline.backend import Completion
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
_PREAMBLE = pattern(r"""(?i)
    [^:：\n]{0,80}?
    (?: translat | übersetz | tradu[ckiz] | vertal | перевод | 翻译 | 译文 | 翻訳 | 번역 )
    [^:：\n]{0,80}+ [:：] \s*+ (?=\S)
""")
_REMARK = pattern(r"\s*+ [(（\[] [^()（）\[\]]{20,}+ [)）\]] \.? $")
_QUOTED = pattern(r"""["“„«「]\ ? ([^"“”„«»「」]+?) \ ?["”“»」]""")
_QUOTES = pattern(r"""["“”„«»「」'‘’]""")
_COLON = pattern(r"[:：]")


class Reply(NamedTuple):
    text: str
    had_remark: bool = False  # words were removed that may have been part of the translation


def defused(text: str) -> str:
    """A user's text, in which nothing can end a turn or pass for thinking."""
    return _CONTROL.sub(rf"\g<0>{_JOINER}", text)


def without_thinking(completion: Completion) -> tuple[str, list[float]]:
    """The text, and the log-probabilities of its tokens."""
    # A template may have opened the thinking, and a cut-off reply may never close it.
    text = _THINKING.split(_THOUGHT.split(completion.text)[-1])[0]
    spelt = "".join(token for token, _ in completion.tokens)
    left, scores = len(_THOUGHT.split(spelt)[-1]), []
    for token, score in reversed(completion.tokens):
        if left <= 0:
            break
        left -= len(token)
        scores.append(score)
    return re.sub(f"(?<=[<[]){_JOINER}", "", text).strip(), scores


def find_translation(text: str, asked: str, language: str) -> Reply:
    """Without a preamble, a closing remark or wrapping. `language` is the target's English name."""
    if "*" not in asked:
        text = text.replace("**", "")
    wanted = len([line for line in asked.splitlines() if line.strip()])
    lines = [line.strip() for line in _FENCE.sub("", text).splitlines() if line.strip()]
    while len(lines) > wanted and (lines[0] == asked or lines[0].endswith((":", "："))):
        del lines[0]
    had_remark, text = len(lines) > wanted, "\n".join(lines[:wanted])

    if len(_COLON.findall(text)) > len(_COLON.findall(asked)):
        found = _PREAMBLE.match(text) or re.match(rf"(?:In )?{re.escape(language)}: ", text)
        if found:
            had_remark |= bool(_PREAMBLE.match(f"{asked}: x"))  # the source speaks of translation
            text = text[found.end() :]
    if not set("(（[") & set(asked) and (remark := _REMARK.search(text)) and remark.start():
        text, had_remark = text[: remark.start()], True
    if not _QUOTES.match(asked) and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1]
    return Reply(text, had_remark)
