"""Screening the output layer of real and of seeded weights."""

import logging
from dataclasses import replace

import pytest
import torch

from loadtest.corpus import read_corpus
from tests.model.tiny import PAPER, run_to_end, seeded_model
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import load_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions
from tolka_model.kernels.cpu import calibration
from tolka_model.kernels.cpu.calibration import calibrate, find_screen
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
    assert find_screen(checkpoint, load_model(checkpoint, INT8), native_library()) is not None
    return Engine([checkpoint], INT8)


@pytest.fixture
def seeded(checkpoint, monkeypatch, tmp_path):
    """A model whose states use every direction, and an empty cache."""
    kernels = native_library()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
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
        for engine in (screened, Engine([checkpoint], INT8))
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
    assert find_screen(*seeded) is None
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


def test_it_is_calibrated_once_and_again_if_the_file_is_damaged(seeded, tmp_path):
    find_screen(*seeded)
    (path,) = (tmp_path / "tolka/screens").iterdir()
    content, inode = path.read_bytes(), path.stat().st_ino
    find_screen(*seeded)
    assert path.stat().st_ino == inode
    path.write_bytes(content[:1000])
    find_screen(*seeded)
    assert path.read_bytes() == content


def test_it_needs_no_cache(seeded, tmp_path, caplog):
    (tmp_path / "tolka").write_text("not a folder")
    find_screen(*seeded)
    assert "each start calibrates again" in caplog.text


def test_a_kept_screen_is_checked_against_the_weights(checkpoint, screened):
    model = load_model(checkpoint, INT8)
    model.decoder.output.weight = torch.nn.Parameter(model.decoder.output.weight.roll(1, 0), False)
    assert find_screen(checkpoint, model, native_library()) is None
