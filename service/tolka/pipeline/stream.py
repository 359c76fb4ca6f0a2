"""Sends a text's translation in order, though its sentences finish in any order."""

from collections.abc import Callable, Sequence

from tolka.results import Span
from tolka.text.sentences import spacing


class Stream:
    def __init__(self, source: str, spans: Sequence[Span], send: Callable[[str], None]) -> None:
        self._source = source
        self._spans = spans
        self._send = send
        self._texts = [""] * len(spans)  # what is certain of each sentence
        self._finished = [False] * len(spans)
        self._head = 0  # the sentence that is being sent
        self._sent = 0  # characters of it
        self._gap = source[: spans[0][0]] if spans else ""  # still to be sent before it

    def update(self, index: int, text: str, finished: bool = False) -> None:
        """`text` begins with whatever was given for this sentence before."""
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
