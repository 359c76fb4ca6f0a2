"""Screening the output layer of real and of seeded weights."""

import logging
from dataclasses import replace

import pytest
import torch

from loadtest.corpus import read_corpus
from tests.model.tiny import PAPER, run_to_end, seeded_model
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import load_decoder, load_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cpu import calibration
from tolka_model.kernels.cpu.calibration import calibrate
from tolka_model.kernels.cpu.library import native_library

NAME = "google-t5/t5-small"
INT8 = EngineOptions("cpu", "int8")
RARE = [
    "Zbigniew Szczepanski met Oluwaseun Adeyemi and Nguyen Thi Xuan in Ouagadougou.",
    "The axolotl, the quokka and the pangolin ate kohlrabi and quinoa.",
    "Take 37.5 mg of venlafaxine with hydrochlorothiazide.",
    "Run kubectl on xfs_quota, and see libgcrypt20.",
]


@pytest.fixture(scope="module")
def checkpoint():
    return open_checkpoint(NAME)


@pytest.fixture(scope="module")
def screened(checkpoint):
    assert load_decoder(checkpoint, INT8).output.screened
    return Engine([checkpoint], INT8)


@pytest.fixture
def seeded(checkpoint):
    """A model whose states use every direction."""
    kernels = native_library()
    spec = replace(PAPER, vocab_size=calibration.FEWEST_TOKENS + 1000)
    return replace(checkpoint, spec=spec, prompts={}), seeded_model(spec), kernels


def request(checkpoint, text, language, **options):
    prompt = checkpoint.prompts["en", language]
    tokens = [piece.token for piece in checkpoint.tokenizer.encode(text)]
    return Request(NAME, (*prompt.prefix, *tokens, *prompt.suffix), 80, **options)


def test_a_screen_keeps_answers_and_probabilities(checkpoint, screened, monkeypatch):
    monkeypatch.setattr(calibration, "find_screen", lambda *_: None)
    texts = RARE + read_corpus()[:8]
    batch = [request(checkpoint, text, code) for text in texts for code in ("de", "fr", "ro")]
    ours, full = (
        [result.hypotheses[0] for result in run_to_end(engine, batch)]
        for engine in (screened, Engine([checkpoint], INT8, lambda *given: load_model(*given)))
    )
    same = [(a, b) for a, b in zip(ours, full, strict=True) if a.tokens == b.tokens]
    assert len(same) >= len(batch) - 1
    errors = [
        abs(x - y) for a, b in same for x, y in zip(a.token_scores, b.token_scores, strict=True)
    ]
    assert 0 < sum(errors) / len(errors) < 0.01


def test_bans_and_forced_tokens_hold(checkpoint, screened):
    plain = request(checkpoint, "Thank you for your order.", "de")
    usual = run_to_end(screened, [plain])[0].hypotheses[0].tokens
    unlikely = (31990, 17)
    batch = [replace(plain, banned=usual, beams=4), replace(plain, forced=unlikely)]
    banned, forced = (result.hypotheses[0].tokens for result in run_to_end(screened, batch))
    assert banned
    assert not set(banned) & set(usual)
    assert forced[:2] == unlikely


def test_a_model_that_it_does_not_suit_runs_unscreened(seeded, caplog):
    caplog.set_level(logging.INFO)
    checkpoint, model, _ = seeded
    assert not load_decoder(checkpoint, INT8, lambda *_: model).output.screened
    assert "runs unscreened" in caplog.text


def test_threads_leave_no_trace(seeded):
    threads, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            screen, answers = calibrate(*seeded)
            results.append([*screen, *answers])
    finally:
        torch.set_num_threads(threads)
    assert all(map(torch.equal, *results))
