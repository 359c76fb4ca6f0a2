"""Backends that misbehave on purpose, over a real tokeniser."""

import asyncio
import random

import numpy as np

from tests.fixtures.backends import hypothesis
from tolka_model.engine.messages import Result

UNKNOWN = "?!?"  # in an answer, this becomes the unknown token


class Scripted:
    """Answers with `rewrite(source text, request)`. It obeys `forced` and `max_tokens`.

    It is sure of its answers, unless `score(source text, request)` gives a log-probability.
    """

    def __init__(self, checkpoint, rewrite=lambda text, request: text, score=lambda *_: None):
        self.tokenizer = checkpoint.tokenizer
        self.prompt = checkpoint.prompts["en", "de"]
        self.rewrite = rewrite
        self.score = score
        self.requests = []
        self.running = self.most_running = 0

    def source_of(self, request):
        return self.tokenizer.decode(request.source[len(self.prompt.prefix) :])

    def encode(self, text):
        tokens = []
        for word in text.split():
            if UNKNOWN in word:
                rest = self.tokenizer.encode_target("7" + word.removeprefix(UNKNOWN))[1:]
                space = self.tokenizer.encode_target("ẞ")[0].token
                tokens += [space, self.tokenizer.unknown_token, *(piece.token for piece in rest)]
            else:
                tokens += [piece.token for piece in self.tokenizer.encode_target(word)]
        return tuple(tokens)

    async def answer(self, request):
        return self.rewrite(self.source_of(request), request)

    async def generate(self, request, *, on_tokens=None, cache=""):
        self.requests.append(request)
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await asyncio.sleep(0)
            whole = request.forced + self.encode(await self.answer(request))[len(request.forced) :]
            tokens = whole[: request.max_tokens]
            for token in tokens if on_tokens else ():
                on_tokens((token,))
                await asyncio.sleep(0)
        finally:
            self.running -= 1
        attention = None
        if request.attention:  # straight down the diagonal
            shape = len(tokens), len(request.source)
            attention = np.eye(*shape, len(self.prompt.prefix), dtype=np.float16)
        score = self.score(self.source_of(request), request)
        return Result((hypothesis(request, tokens, whole != tokens, score),), attention)


def scramble(text, request):
    """Drops, doubles, repeats and reorders words; the same way for the same request."""
    rng = random.Random(f"{text}{request.beams}{request.no_repeat_ngram}{request.banned}")
    words = [word for word in text.split() for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2, 3]))]
    if rng.random() < 0.5:
        rng.shuffle(words)
    for extra in (f"{UNKNOWN}ing", "X9", "-"):
        if rng.random() < 0.1 and (extra != "X9" or "X1" in text):
            words.insert(rng.randint(0, len(words)), extra)
    if rng.random() < 0.1:
        words += words[-rng.randint(1, 4) :] * rng.choice([1, 2, 100])
    return " ".join(words)
