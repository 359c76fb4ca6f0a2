"""Sends a text's translation in order, though its sentences finish in any order."""

from collections.abc import Callable
from functools import partial

from tolka.pipeline.adapter import OnText
from tolka.pipeline.plan import Plan, Sentence
from tolka.text.sentences import spacing


class Stream:
    """Does nothing without `send`. Markup, or a text with corrections, is sent whole at the end."""

    def __init__(self, plan: Plan, send: Callable[[str], None] | None) -> None:
        self.plan = plan
        self._send = send
        by_sentence = send and isinstance(plan.source, str) and not plan.options.corrections
        self._spans = plan.passages[0].spans if by_sentence else []
        self._source = plan.passages[0].draft.text if self._spans else ""
        self._texts = [""] * len(self._spans)  # what is certain of each sentence
        self._finished = [False] * len(self._spans)
        self._head = 0  # the sentence that is being sent
        self._sent = 0  # characters of it
        self._gap = self._source[: self._spans[0][0]] if self._spans else ""  # unsent, before it

    def listener(self, sentence: Sentence) -> OnText | None:
        return partial(self.update, sentence.index) if self._spans else None

    def update(self, index: int, text: str, finished: bool = False) -> None:
        """`text` begins with whatever was given for this sentence before."""
        if not (self._send and self._spans):
            return
        self._texts[index], self._finished[index] = text, finished
        parts = []
        while self._head < len(self._spans):
            text = self._texts[self._head]
            parts += [self._gap, text[self._sent :]]
            self._gap, self._sent = "", max(self._sent, len(text))
            if not self._finished[self._head]:
                break
            start, end = self._spans[self._head]
            self._head, self._sent = self._head + 1, 0
            if self._head == len(self._spans):
                parts.append(self._source[end:])
            else:
                gap = self._source[end : self._spans[self._head][0]]
                self._gap = spacing(gap, self._source[start:end], text)
        if delta := "".join(parts):
            self._send(delta)

    def finish(self, translation: str) -> None:
        if self._send and translation and not self._spans:
            self._send(translation)
