"""The scheduler, the block pool and the search, on integers alone.

The model here is a hash of everything that a row can see through its slots. So if a slot is
shared, overwritten or mixed up, the answer changes.
"""

import random
from types import SimpleNamespace

import pytest

from tolka_model.engine.blocks import BlockPool
from tolka_model.engine.messages import Encoded, Job, Request
from tolka_model.engine.plan import plan_step
from tolka_model.engine.scheduler import Scheduler
from tolka_model.engine.sentence import blocks_needed

VOCABULARY, START, END = 20, 0, 1
CHECKPOINT = SimpleNamespace(
    start_token=START, banned_tokens=(START,), spec=SimpleNamespace(output_size=VOCABULARY)
)


class HashDecoder:
    def __init__(self, blocks, rows):
        self.scheduler = Scheduler(BlockPool(blocks), rows, END)
        self.cache = {}
        self.answers = {}
        self.streamed = {}

    def add(self, job_id, request):
        self.scheduler.add(Encoded(Job(job_id, request), "", b""))

    def step(self):
        for sentence in self.scheduler.admit():
            slots = sentence.source_slots.tolist()
            self.cache.update(zip(slots, sentence.job.request.source, strict=True))
        if not (sentences := list(self.scheduler.running.values())):
            return
        plan = plan_step(sentences, CHECKPOINT)
        self.cache.update(zip(plan.new_slots.tolist(), plan.tokens.tolist(), strict=True))
        rows = [self.best(plan, row) for row in range(len(plan.tokens))]
        for sentence in sentences:
            own = [rows.pop(0) for _ in sentence.search.beams]
            sentence.advance(*zip(*own, strict=True))
            job_id = sentence.job.id
            self.streamed[job_id] = self.streamed.get(job_id, ()) + sentence.newly_certain_tokens()
            if not sentence.search.beams:
                self.answers[job_id] = sentence.search.ended
                self.scheduler.remove(job_id)

    def best(self, plan, row):
        source = plan.source_slots[plan.sentence[row], : plan.source_length[row]]
        target = plan.target_slots[row, : plan.position[row] + 1]
        rng = random.Random(hash(tuple(self.cache[slot] for slot in [*source, *target])))
        scored = [(-5 * rng.random(), token) for token in range(VOCABULARY)]
        banned = plan.banned[row].tolist()
        allowed = sorted((pair for pair in scored if pair[1] not in banned), reverse=True)
        return tuple(zip(*allowed[: plan.candidates], strict=True))

    def drain(self):
        while self.scheduler.running or self.scheduler.waiting:
            self.step()


def random_request(rng):
    return Request(
        model="hash",
        source=tuple(rng.choices(range(VOCABULARY), k=rng.randint(1, 40))),
        max_tokens=rng.randint(1, 20),
        beams=rng.choice([1, 1, 2, 4, 8]),
        length_penalty=rng.choice([0.0, 1.0, 2.0]),
        forced=tuple(rng.choices(range(2, VOCABULARY), k=rng.choice([0, 0, 2]))),
        banned=tuple(rng.sample(range(2, VOCABULARY), rng.choice([0, 0, 3]))),
        no_repeat_ngram=rng.choice([0, 0, 2]),
    )


def alone(request):
    decoder = HashDecoder(blocks_needed(request), request.beams)
    decoder.add("only", request)
    decoder.drain()
    return decoder.answers["only"]


@pytest.mark.parametrize("seed", range(12))
def test_joins_cancels_and_a_full_pool_leak_no_block_and_change_no_answer(seed):
    rng = random.Random(seed)
    blocks, rows = rng.choice([14, 30, 60]), rng.choice([8, 64])
    decoder = HashDecoder(blocks, rows)
    scheduler, requests, cancelled, had_to_wait = decoder.scheduler, {}, set(), False
    for turn in range(60):
        for number in range(rng.choice([0, 0, 1, 4])):
            job_id = f"{turn}.{number}"
            requests[job_id] = random_request(rng)
            decoder.add(job_id, requests[job_id])
        if (present := [*scheduler.running, *scheduler.waiting]) and rng.random() < 0.25:
            cancelled.add(victim := rng.choice(present))
            scheduler.remove(victim)
        decoder.step()

        held = [block for sentence in scheduler.running.values() for block in sentence.blocks]
        assert len(held) == len(set(held)) == scheduler.pool.used
        assert all(1 <= block <= blocks for block in held)
        assert sum(s.job.request.beams for s in scheduler.running.values()) <= rows
        had_to_wait |= bool(scheduler.waiting)
    decoder.drain()

    assert had_to_wait
    assert sorted(scheduler.pool.reserve(blocks)) == list(range(1, blocks + 1))
    assert decoder.answers.keys() == requests.keys() - cancelled
    for job_id, hypotheses in decoder.answers.items():
        assert hypotheses == alone(requests[job_id])
        assert decoder.streamed[job_id] == hypotheses[0].tokens


@pytest.mark.parametrize("seed", range(40))
def test_every_hypothesis_obeys_its_request(seed):
    request = random_request(random.Random(seed))
    hypotheses = alone(request)
    assert hypotheses == sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
    for tokens, truncated in ((h.tokens, h.truncated) for h in hypotheses):
        forced = request.forced[: request.max_tokens]
        assert tokens[: len(forced)] == forced
        assert not {START, END, *request.banned} & set(tokens[len(forced) :])
        assert truncated == (len(tokens) == request.max_tokens)
        pairs = [tokens[i : i + 2] for i in range(len(tokens) - 1)]
        assert not request.no_repeat_ngram or len(set(pairs)) == len(pairs)
