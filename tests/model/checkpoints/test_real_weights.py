"""Published weights against transformers. `pytest -m slow -s` prints int8's agreement."""

import pytest
import torch
import transformers

from tests.fixtures.published import CHINESE, ENGLISH
from tests.model.checkpoints.oracle import (
    engine_tokens,
    int8_agreement,
    load_oracle,
    make_request,
    oracle_tokens,
)
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.engine.loading import build_model
from tolka_model.errors import ModelError

INSTRUCTION = "translate English to German: "
MODELS = {
    "google/flan-t5-small": (("en", "de"), INSTRUCTION, ENGLISH),
    "google-t5/t5-base": (("en", "de"), INSTRUCTION, ENGLISH),
    "facebook/bart-large-cnn": (("en", "de"), "", ENGLISH),  # it summarises, whatever we state
    "Helsinki-NLP/opus-mt-zh-en": (("zh", "en"), "", CHINESE),
}


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", MODELS)
def test_real_weights_match_transformers(name):
    pair, instruction, texts = MODELS[name]
    try:
        checkpoint = open_checkpoint(name, [pair])
    except ModelError as error:
        if name.startswith("Helsinki-NLP/") and str(error).startswith("Cannot download"):
            pytest.skip(f"{name} cannot be downloaded here: {error}")
        raise
    greedy = [make_request(checkpoint, pair, text, 1, 32) for text in texts]
    requests = greedy + [make_request(checkpoint, pair, text, 4, 32) for text in texts[:2]]
    their_tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)
    for text, request in zip(texts, greedy, strict=True):
        assert list(request.source) == their_tokenizer(instruction + text).input_ids

    oracle = load_oracle(checkpoint)
    expected = [oracle_tokens(oracle, request) for request in requests]
    assert engine_tokens(checkpoint, requests, "float32", 256) == expected

    source = torch.tensor(greedy[0].source)
    target = torch.tensor([checkpoint.start_token, *expected[0]])
    ours = build_model(checkpoint.spec, load_weights(checkpoint))(source, target)
    theirs = oracle(input_ids=source[None], decoder_input_ids=target[None]).logits[0]
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)

    same_token = int8_agreement(checkpoint, greedy, expected[: len(greedy)], 256)
    answers = engine_tokens(checkpoint, requests, "int8", 256)
    same_answer = sum(ours == exact for ours, exact in zip(answers, expected, strict=True))
    print(
        f"\n{name}: int8 picks float32's next token at {sum(same_token)} of {len(same_token)} "
        f"positions, and gives the same output for {same_answer} of {len(requests)} requests."
    )
    assert sum(same_token) > 0.9 * len(same_token)
