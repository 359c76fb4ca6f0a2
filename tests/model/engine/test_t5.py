"""The engine on real weights."""

import itertools
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from loadtest.corpus import read_corpus
from tests.model.tiny import run_to_end
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import load_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions

NAME = "google-t5/t5-small"
SENTENCES = read_corpus()
FLOAT32 = EngineOptions(device="cpu", precision="float32")


@pytest.fixture(scope="module")
def checkpoint():
    return open_checkpoint(NAME)


@pytest.fixture(scope="module")
def oracle(checkpoint):
    return AutoModelForSeq2SeqLM.from_pretrained(checkpoint.folder).eval()


@pytest.fixture(scope="module")
def float32_engine(checkpoint):
    return Engine([checkpoint], FLOAT32)


@pytest.fixture(scope="module")
def int8_engine(checkpoint):
    return Engine([checkpoint], EngineOptions(precision="int8"))


def requests(checkpoint, sentences, **options):
    prompts = itertools.cycle(checkpoint.prompts["en", code] for code in ("de", "fr", "ro"))
    for sentence, prompt in zip(sentences, prompts, strict=False):
        text = [piece.token for piece in checkpoint.tokenizer.encode(sentence)]
        yield Request(NAME, (*prompt.prefix, *text, *prompt.suffix), 80, **options)


@torch.no_grad()
def test_logits_match_transformers(checkpoint, oracle):
    model = load_model(checkpoint, FLOAT32)
    long_text = " ".join(SENTENCES[:12])  # reaches past the last bucket of distances
    for request in requests(checkpoint, [SENTENCES[0], long_text]):
        source = torch.tensor(request.source)
        target = torch.tensor([checkpoint.start_token, *request.source[5:]])
        expected = oracle(input_ids=source[None], decoder_input_ids=target[None]).logits[0]
        torch.testing.assert_close(model(source, target), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("beams", "penalty"), [(1, 1.0), (4, 1.0), (3, 0.5)])
def test_search_matches_transformers(checkpoint, oracle, float32_engine, beams, penalty):
    options = {"beams": beams, "hypotheses": beams, "length_penalty": penalty}
    batch = list(requests(checkpoint, SENTENCES[beams::33], **options))
    search = {"early_stopping": True, "length_penalty": penalty} if beams > 1 else {}
    for request, result in zip(batch, run_to_end(float32_engine, batch), strict=True):
        expected = oracle.generate(
            torch.tensor([request.source]),
            num_beams=beams,
            num_return_sequences=beams,
            max_new_tokens=request.max_tokens,
            **search,
        ).tolist()
        expected = [tuple(row[1 : row.index(checkpoint.end_token)]) for row in expected]
        assert [hypothesis.tokens for hypothesis in result.hypotheses] == expected


def test_int8_gives_the_same_answer_alone_and_among_64_others(checkpoint, int8_engine):
    batch = [
        replace(request, beams=4, hypotheses=2) if index % 9 == 0 else request
        for index, request in enumerate(requests(checkpoint, SENTENCES[:65]))
    ]
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        together = run_to_end(int8_engine, batch)
        torch.set_num_threads(1)
        alone = [run_to_end(int8_engine, [request])[0] for request in batch[::6]]
    finally:
        torch.set_num_threads(threads)
    assert alone == together[::6]  # scores too, to the last bit
    assert int8_engine.load().blocks_used == 0


def test_int8_mostly_agrees_with_float32(checkpoint, int8_engine, float32_engine):
    batch = list(requests(checkpoint, SENTENCES[:24]))
    results = zip(run_to_end(int8_engine, batch), run_to_end(float32_engine, batch), strict=True)
    same = [a.hypotheses[0].tokens == b.hypotheses[0].tokens for a, b in results]
    assert sum(same) >= len(same) / 2
