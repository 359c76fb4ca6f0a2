"""Firefox's models in the engine: against Marian's own output, and against the plain model."""

import pytest
import torch

import tolka
from tests.fixtures import firefox
from tests.fixtures.firefox import SMALL, TOY, toy_lines, write_firefox_model
from tests.model.tiny import run_to_end
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.decoding import alignment, table
from tolka_model.engine.engine import Engine
from tolka_model.engine.loading import load_model
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions

SOURCES, MARIANS = map(list, zip(*toy_lines(), strict=True))
both_precisions = pytest.mark.parametrize("precision", ["float32", "int8"])


@pytest.fixture(scope="module", params=["one table", "split tables"])
def toy(request, tmp_path_factory):
    if request.param == "one table":
        return str(TOY)
    return str(firefox.write_split_toy(tmp_path_factory.mktemp("split")))


def request_for(checkpoint, text, **fields):
    source = (*checkpoint.tokenizer.tokens(text), *checkpoint.prompts["en", "de"].suffix)
    return Request(checkpoint.name, source, 2 * len(source), **fields)


def run(checkpoint, precision, requests):
    return run_to_end(Engine([checkpoint], EngineOptions("cpu", precision)), requests)


@both_precisions
@pytest.mark.parametrize("beams", [1, 2, 4, 8])
def test_the_toy_writes_what_marian_does(toy, precision, beams):
    checkpoint = open_checkpoint(toy)
    results = run(checkpoint, precision, [request_for(checkpoint, s, beams=beams) for s in SOURCES])
    assert [checkpoint.tokenizer.decode(r.hypotheses[0].tokens) for r in results] == MARIANS


@both_precisions
def test_and_so_it_does_through_the_pipeline(toy, precision):
    with tolka.Translator(model=[toy], precision=precision) as translator:
        found = translator.translate(SOURCES, source_lang="en", target_lang="de")
    assert [translation.text for translation in found] == MARIANS


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.15)])
@pytest.mark.parametrize("head_width", [16, 32, 48, 64])
def test_steps_with_beams_match_one_pass_of_the_plain_model(
    tmp_path, head_width, precision, tolerance
):
    shape = SMALL._replace(width=8 * head_width, heads=8, decoder_layers=3, target_vocab_size=600)
    checkpoint = open_checkpoint(str(write_firefox_model(tmp_path, shape, words_only=True)))
    plain = load_model(checkpoint, EngineOptions())
    requests = [
        request_for(checkpoint, text, beams=beams, hypotheses=beams, attention=True)
        for text, beams in zip(SOURCES, (1, 4, 2, 8, 1), strict=False)
    ]
    for request, result in zip(requests, run(checkpoint, precision, requests), strict=True):
        for hypothesis in result.hypotheses:
            written = torch.tensor(hypothesis.tokens)
            read = torch.tensor([checkpoint.start_token, *hypothesis.tokens[:-1]])
            expected = plain(torch.tensor(request.source), read).log_softmax(1)
            scores = expected.gather(1, written[:, None]).flatten().tolist()
            assert hypothesis.token_scores == pytest.approx(scores, abs=tolerance)
        assert result.attention.shape == (request.max_tokens, len(request.source))
        assert result.attention.sum(1) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("int8", 0)])
def test_greedy_search_aligns_as_a_second_pass_would(tmp_path, monkeypatch, precision, tolerance):
    shape = SMALL._replace(width=96, heads=2)
    checkpoint = open_checkpoint(str(write_firefox_model(tmp_path, shape, words_only=True)))
    requests = [
        request_for(checkpoint, text, beams=beams, attention=beams == 1)
        for text, beams in zip(SOURCES, (1, 4, 1, 2, 1), strict=False)
    ]
    with monkeypatch.context() as patch:
        patch.setattr(alignment, "_find_queries", None)
        kept = run(checkpoint, precision, requests)
    monkeypatch.setattr(table, "_MOST_KEPT_QUERIES", 0)
    for one, other in zip(kept[::2], run(checkpoint, precision, requests)[::2], strict=True):
        assert one.attention == pytest.approx(other.attention, abs=tolerance)


def test_a_sentence_gets_the_same_answer_in_any_batch(tmp_path):
    shape = SMALL._replace(width=96, heads=2)
    checkpoint = open_checkpoint(str(write_firefox_model(tmp_path, shape)))
    requests = [request_for(checkpoint, s, beams=1 + n % 3) for n, s in enumerate(SOURCES[:12])]
    engine = Engine([checkpoint], EngineOptions("cpu", "int8"))
    assert run_to_end(engine, requests) == [run_to_end(engine, [r])[0] for r in requests]


@both_precisions
def test_the_unknown_token_and_reserved_symbols_are_never_chosen(tmp_path, precision):
    def favour_them(weights):
        weights["decoder_ff_logit_out_b"][0, 1 : 2 + len(firefox.RESERVED)] = 100

    checkpoint = open_checkpoint(str(write_firefox_model(tmp_path, edit=favour_them)))
    [result] = run(checkpoint, precision, [request_for(checkpoint, SOURCES[0])])
    assert min(result.hypotheses[0].tokens) >= 2 + len(firefox.RESERVED)


def test_the_pipeline_gives_it_no_more_pieces_than_firefox_does(monkeypatch):
    lengths, add = [], Engine.add

    def noting(engine, job):
        lengths.append(len(job.request.source))
        add(engine, job)

    monkeypatch.setattr(Engine, "add", noting)
    sentence = ", and ".join(source.rstrip(".").lower() for source in SOURCES[:8]) + "."
    assert 128 < len(open_checkpoint(str(TOY)).tokenizer.tokens(sentence)) < 256
    with tolka.Translator(model=[str(TOY)]) as translator:
        translator.translate(sentence, source_lang="en", target_lang="de")
    assert max(lengths) <= 128
