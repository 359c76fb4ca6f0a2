"""The scheduler, the block pool and the search, around a model that is only a hash."""

import random
from dataclasses import replace

import pytest

from tests.fixtures.hash_model import (
    END,
    START,
    HashModel,
    encoded,
    hash_decoder,
    random_request,
    run_at_random,
    textbook_search,
)
from tolka_model.engine.decoding.sentence import blocks_needed
from tolka_model.engine.messages import Request


def alone(request, model=None):
    decoder = hash_decoder(blocks_needed(request), request.beams, model)
    decoder.add(encoded("only", request))
    while not (updates := decoder.step()):
        pass
    return updates[0].result.hypotheses


@pytest.mark.parametrize("seed", range(12))
def test_joins_cancels_and_a_full_pool_leak_no_block_and_change_no_answer(seed):
    rng = random.Random(seed)
    blocks, rows = rng.choice([14, 24, 36]), rng.choice([8, 64])
    decoder = hash_decoder(blocks, rows)
    scheduler, pages, waiting = decoder._scheduler, decoder._cache.pool, []

    def check_pools():
        for name, pool, first in (("blocks", pages, pages.padding), ("rows", scheduler.rows, 1)):
            held = [n for sentence in scheduler.running.values() for n in getattr(sentence, name)]
            assert len(held) == len(set(held)) == pool.used
            assert all(first <= number < first + pool.total for number in held)
        waiting.append(len(scheduler.waiting))

    run_at_random(decoder, rng, 60, check_pools)
    assert any(waiting)
    assert pages.has_run(blocks)


@pytest.mark.parametrize("seed", range(40))
def test_every_hypothesis_obeys_its_request(seed):
    request = random_request(random.Random(seed))
    hypotheses, size = alone(request), request.no_repeat_ngram
    assert list(hypotheses) == sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
    for tokens, truncated in ((h.tokens, h.truncated) for h in hypotheses):
        forced = request.forced[: request.max_tokens]
        assert tokens[: len(forced)] == forced
        assert not {START, END, *request.banned} & set(tokens[len(forced) :])
        assert truncated == (len(tokens) == request.max_tokens)
        runs = [tokens[i : i + size] for i in range(len(tokens) - size + 1)]
        assert not size or len(set(runs)) == len(runs)


def test_a_forced_end_token_ends_the_sentence():
    (only,) = alone(Request("hash", (3,), 9, beams=2, hypotheses=2, forced=(4, END, 5)))
    assert (only.tokens, only.token_scores, only.truncated) == ((4,), (None, None), False)


@pytest.mark.parametrize(("beams", "asked"), [(1, [(1, 1)] * 3), (4, [(1, 5), (1, 5), (4, 5)])])
def test_a_step_computes_only_live_beams_and_the_candidates_they_need(beams, asked):
    alone(Request("hash", (3,), 3, beams, forced=(4,), banned=(END,)), model := HashModel())
    assert model.asked == asked


def test_search_stops_once_no_beam_can_win():
    steps = {1: 0, 4: 0}
    for token in range(20):
        request = Request("hash", (token,), 40, beams=4, length_penalty=0.0)
        for hypotheses in steps:
            found = alone(replace(request, hypotheses=hypotheses), model := HashModel())
            assert found[:1] == textbook_search(request)
            steps[hypotheses] += len(model.asked)
    assert steps[1] < steps[4] / 2


def endless(max_tokens, **fields):
    return Request("hash", (3,), max_tokens, banned=(END,), **fields)


@pytest.mark.parametrize("seed", range(8))
def test_pausing_and_preempting_background_sentences_change_no_answer(seed):
    rng = random.Random(seed)
    decoder = hash_decoder(rng.choice([24, 400]), rng.choice([16, 256]))
    run_at_random(decoder, rng, 60, background=0.9)
    assert decoder.load().blocks_used == 0


def test_only_one_background_sentence_shares_a_step_with_an_interactive_one():
    decoder = hash_decoder(400, 128, model := HashModel())
    for index in range(50):
        decoder.add(encoded(f"background {index}", endless(9, background=True)))
    decoder.step()
    decoder.add(encoded("interactive", endless(2)))
    finished = [[update.id for update in decoder.step()] for _ in range(3)]
    assert finished == [[], ["interactive"], []]
    decoder.step(contended=True)
    assert [rows for rows, _ in model.asked] == [50, 2, 2, 50, 1]


@pytest.mark.parametrize(("blocks", "rows"), [(400, 8), (8, 64)])
def test_an_interactive_sentence_takes_the_place_of_the_newest_background_one(blocks, rows):
    decoder = hash_decoder(blocks, rows)
    for index in range(9):
        decoder.add(encoded(str(index), endless(9, background=True)))
    decoder.step()
    decoder.add(encoded("interactive", endless(1)))
    assert [update.id for update in decoder.step()] == ["interactive"]
    assert list(decoder._scheduler.waiting_background) == ["7", "8"]
