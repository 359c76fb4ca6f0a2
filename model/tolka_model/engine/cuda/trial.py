"""Tries the device's search against the plain one before it is trusted. That also compiles it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.cuda.device_table import DeviceTable, read_choices
from tolka_model.engine.decoding.constraints import force_tokens, repeating_tokens
from tolka_model.engine.decoding.scheduler import Scheduler
from tolka_model.engine.decoding.search import Choices, candidates_needed, choose, extend
from tolka_model.engine.decoding.sentence import blocks_needed
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.messages import Encoded, Job, Request

_TOKENS = 12  # so few that the end token and repeats are common


def try_search(checkpoint: Checkpoint, device: torch.device) -> None:
    request = Request("", (0,), max_tokens=min(8, checkpoint.spec.max_positions))
    beams = replace(request, beams=4, hypotheses=4)
    requests = [request, beams, replace(beams, forced=(2, 3), no_repeat_ngram=2)]
    compare_searches(replace(checkpoint, end_token=1), requests, device, np.random.default_rng(0))


@torch.no_grad()
def compare_searches(
    checkpoint: Checkpoint,
    requests: Sequence[Request],
    device: torch.device,
    random: np.random.Generator,
) -> None:
    """Raises unless both, given the same random candidates, agree at every step."""
    max_rows, blocks = sum(r.beams for r in requests), sum(map(blocks_needed, requests))
    table = BeamTable(max_rows, blocks, checkpoint)
    scheduler, on_device = Scheduler(table), DeviceTable(table, device)
    for index, request in enumerate(requests):
        scheduler.add(Encoded(Job(str(index), request), "", b""))
    scheduler.admit()

    while scheduler.running:
        batch = scheduler.batch(list(scheduler.running.values()))
        on_device.send_new(batch.rows)
        for group in batch.groups:
            rows, count = group.ravel(), candidates_needed(group.shape[1])
            # Quarters, so that ties are common.
            scores = -np.sort(random.integers(0, 9, (len(rows), count))).astype(np.float32) / 4
            tokens = random.random((len(rows), _TOKENS)).argsort()[:, :count].copy()
            listed = torch.tensor(rows, dtype=torch.int32, device=device)
            _compare_inputs(table, on_device, listed)

            out = listed.new_empty((len(rows), 2, len(Choices._fields)), dtype=torch.float64)
            copies = torch.tensor(scores, device=device), torch.tensor(tokens, device=device)
            on_device.advance(listed, *copies, out)
            force_tokens(table, rows, scores, tokens)
            expected = choose(table, group, scores, tokens)
            _compare("choices", _sorted(read_choices(out.cpu().numpy())), _sorted(expected))
            extend(table, group, expected)
        for sentence in scheduler.finished():
            scheduler.remove(sentence.job.id)


def _compare_inputs(table: BeamTable, on_device: DeviceTable, listed: torch.Tensor) -> None:
    inputs, banned = on_device.inputs(listed)
    rows = listed.cpu().numpy()
    expected = table.banned[rows]
    if table.no_repeat[rows].any():
        expected = np.hstack([expected, repeating_tokens(table, rows)])
    for at in (table.score[rows] > -np.inf).nonzero()[0]:
        row, seen = rows[at], table.position[rows[at]] + 1
        _compare("tokens", inputs.tokens[at].item(), table.tokens[row, seen - 1])
        slots = inputs.target_view.slots[at, : inputs.target_view.visible[at]]
        _compare("slots", slots.tolist(), table.slots[row, :seen].tolist())
        _compare("bans", {-1, *banned[at].tolist()}, {-1, *expected[at].tolist()})


def _sorted(choices: Choices) -> list[tuple[float, ...]]:
    return sorted(zip(*(column.tolist() for column in choices), strict=True))


def _compare(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise ArithmeticError(f"the search kernel disagrees with the reference on {what}")
