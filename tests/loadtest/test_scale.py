import subprocess
import sys

import pytest

from loadtest.bench.scale.model import Device, SimulatedDecoder, SimulatedEncoder
from loadtest.bench.scale.sizing import device_rate, sizing_table
from tolka_model.engine.messages import Hypothesis, Job, Request, Result


def test_a_simulated_sentence_holds_a_row_for_each_token_of_its_answer():
    device = Device(step_seconds=0, batch_rows=2, state_bytes=8)
    answers = {Request("m", (7,) * n, 9): Result((Hypothesis((5,) * n, 0),)) for n in (3, 1, 2)}
    encoder, decoder = SimulatedEncoder(device, answers), SimulatedDecoder(device, answers)
    for request in answers:
        encoder.add(Job(str(len(request.source)), request))
    for encoded in encoder.step():
        assert len(encoded.states) == 8 * len(encoded.job.request.source)
        decoder.add(encoded)
    steps = [[finished.id for finished in decoder.step()] for _ in range(5)]
    assert steps == [[], ["1"], [], ["3"], ["2"]]
    assert not (encoder.busy or decoder.busy)


def test_sizing_rounds_up_to_the_processes_that_keep_each_gpu_busy():
    device = Device(step_seconds=0.01, batch_rows=100, batch_tokens=400)
    answers = {Request("m", (7,) * 20, 50): Result((Hypothesis((5,) * 19, 0),))}
    assert device_rate(device, answers) == pytest.approx(400)  # 2 ms to decode, 0.5 to encode
    assert sizing_table(400, {"Gateways": 300}).endswith("| Gateways | 300 | 2 | 11 | 86 |")


@pytest.mark.slow
def test_the_command_measures_every_layout():
    command = [sys.executable, "-m", "loadtest.bench.scale", "--lines", "5", "--seconds", "0.5"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [line for line in output.splitlines() if line.startswith("  ")]
    assert len(rows) == 10
    assert not any(" 0 a second" in row for row in rows)
