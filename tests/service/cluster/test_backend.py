import asyncio
from dataclasses import replace

import pytest
import torch

from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import eventually
from tests.service.cluster.rig import Rig
from tolka import metrics
from tolka.cluster.deployments import stage_host
from tolka.cluster.dispatch import backend, pool, replica
from tolka.errors import TolkaError
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.messages import Job

# An engine that crashes says so on its own thread too.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return open_checkpoint(str(write_toy_checkpoint(tmp_path_factory.mktemp("toy"))))


@pytest.fixture(scope="module")
def other_weights(toy, tmp_path_factory):
    folder = write_toy_checkpoint(tmp_path_factory.mktemp("other"), seed=1)
    return replace(open_checkpoint(str(folder)), name=toy.name)


def retries(stage):
    return metrics.REGISTRY.get_sample_value("tolka_retries_total", {"stage": stage}) or 0


async def test_concurrent_segments_share_messages_and_are_spread_evenly(toy):
    rig = await Rig.running(toy, decoders=2)
    for decoder in rig.decoders:
        decoder.stage.allow(0)
    requests = [rig.request(seed) for seed in range(64)]
    tasks = rig.start(*requests)
    await eventually(lambda: sum(decoder.host.segments for decoder in rig.decoders) == 64)
    assert rig.encoder.batch_sizes == [32, 32]
    assert [decoder.host.segments for decoder in rig.decoders] == [32, 32]
    for decoder in rig.decoders:
        decoder.stage.allow(None)
    together = await asyncio.gather(*tasks)
    assert together == [await rig.backend.generate(request) for request in requests]


async def test_a_segment_waits_for_a_batch_only_when_many_are_in_flight(toy, monkeypatch):
    monkeypatch.setattr(pool, "BATCH_WAIT_SECONDS", 3600)
    rig = await Rig.running(toy)
    await asyncio.wait_for(rig.backend.generate(rig.request(0)), 60)

    rig.decoders[0].stage.allow(0)
    tasks = rig.start(*map(rig.request, range(32)))
    await eventually(lambda: rig.decoders[0].host.segments == 32)
    for seed in range(4):
        tasks += rig.start(rig.request(seed))
        await asyncio.sleep(0.01)
    rig.decoders[0].stage.allow(None)
    await asyncio.gather(*tasks)
    assert rig.encoder.batch_sizes == [1, 32, 4]


async def test_a_short_segment_does_not_wait_for_a_long_one_in_its_batch(toy):
    rig = await Rig.running(toy)
    rig.decoders[0].stage.allow(20)
    long, short = rig.start(rig.request(1, length=200), rig.request(2, length=3))
    await short
    assert rig.decoders[0].batch_sizes == [2]
    assert not long.done()
    rig.decoders[0].stage.allow(None)
    assert len((await long).hypotheses[0].tokens) == 200


async def busy_decoder(toy):
    """It has yet to take a step with 12 long segments, and two that take 2 and 4 steps."""
    rig = await Rig.running(toy)
    stage = rig.decoders[0].stage
    stage.allow(0)
    long = (rig.request(seed, length=50) for seed in range(12))
    tasks = rig.start(*long, rig.request(20, length=2), rig.request(21, length=4))
    await eventually(lambda: stage.load().waiting == 14)
    return rig, stage, tasks[:12], tasks[12:]


@pytest.mark.parametrize("release", ["enough", "time", "cancelling"])
async def test_a_busy_decoder_gathers_answers_but_keeps_none(toy, monkeypatch, release):
    monkeypatch.setattr(stage_host, "GATHER_SECONDS", 3600)
    monkeypatch.setattr(stage_host, "GATHER_DIVISOR", 6)
    rig, stage, long, (first, _) = await busy_decoder(toy)
    stage.allow(2)
    await eventually(lambda: rig.decoders[0].host._gathered)
    assert not first.done()
    if release == "enough":
        stage.allow(2)
    elif release == "time":
        monkeypatch.setattr(stage_host, "GATHER_SECONDS", 0)
    else:
        for task in long:
            task.cancel()
    assert len((await first).hypotheses[0].tokens) == 2
    stage.allow(None)
    await asyncio.wait(long)


async def test_no_answer_is_gathered_because_of_jobs(toy, monkeypatch):
    monkeypatch.setattr(stage_host, "GATHER_SECONDS", 3600)
    rig = await Rig.running(toy)
    stage = rig.decoders[0].stage
    stage.allow(0)
    jobs = rig.start(*(replace(rig.request(n, length=50), background=True) for n in range(12)))
    await eventually(lambda: stage.load().waiting == 12)
    stage.allow(20)
    await eventually(lambda: stage.steps_left == 0 and stage.load().running == 12)
    (short,) = rig.start(rig.request(20, length=2))
    await eventually(lambda: stage.load().waiting == 1)
    stage.allow(2)
    await short
    stage.allow(None)
    await asyncio.gather(*jobs)


async def test_cancelling_frees_a_part_of_a_batch_or_all_of_it(toy):
    rig = await Rig.running(toy)
    stage = rig.decoders[0].stage
    stage.allow(5)
    first, second, third = rig.start(*(rig.request(seed, length=100) for seed in range(3)))
    await eventually(lambda: stage.load().running == 3)
    first.cancel()
    await eventually(lambda: stage.load().running == 2)
    second.cancel()
    third.cancel()
    await eventually(lambda: stage.load().blocks_used == 0)
    assert rig.backend.in_flight == rig.decoders[0].host.segments == 0


async def test_cancelling_reaches_the_encoder(toy):
    rig = await Rig.running(toy)
    rig.encoder.stage.allow(0)
    first, second = rig.start(rig.request(1), rig.request(2))
    await eventually(lambda: rig.encoder.stage.load().waiting == 2)
    first.cancel()
    await eventually(lambda: rig.encoder.stage.load().waiting == 1)
    rig.encoder.stage.allow(None)
    assert (await second).hypotheses
    assert rig.encoder.host.segments == rig.decoders[0].host.segments == 0


async def test_a_gateway_that_dies_leaves_no_job_in_either_stage(toy):
    rig = await Rig.running(toy)
    encoder, decoder = rig.encoder.stage, rig.decoders[0].stage
    decoder.allow(5)
    tasks = rig.start(rig.request(1, length=100))
    await eventually(lambda: decoder.load().running == 1)
    encoder.allow(0)
    tasks += rig.start(rig.request(2))
    await eventually(lambda: encoder.load().waiting == 1)
    rig.remove("decoder", rig.decoders[0])  # so that nothing is sent again
    rig.decoders[0].disconnect()
    await eventually(lambda: decoder.load().blocks_used == encoder.load().waiting == 0)


async def test_an_encoder_that_dies_costs_only_the_segments_that_it_had(toy):
    rig = await Rig.running(toy)
    rig.decoders[0].stage.allow(0)
    tasks = rig.start(*map(rig.request, range(5)))
    await eventually(lambda: rig.decoders[0].host.segments == 5)
    before = retries("encoder"), retries("decoder")
    rig.encoder.stage._poisoned = True
    tasks += rig.start(rig.request(6))
    await eventually(lambda: rig.decoders[0].host.segments == 6)
    rig.decoders[0].stage.allow(None)
    await asyncio.gather(*tasks)
    assert (retries("encoder"), retries("decoder")) == (before[0] + 1, before[1])


async def test_a_request_that_the_engine_refuses_is_not_tried_again(toy):
    rig = await Rig.running(toy)
    with pytest.raises(TolkaError) as refusal:
        await rig.backend.generate(rig.request(0, source=600))
    assert refusal.value.status == 400
    assert rig.encoder.batch_sizes == [1]


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_an_input_that_crashes_replicas_fails_alone_after_bounded_tries(toy, stage):
    rig = await Rig.running(toy)
    neighbours = [rig.request(seed, length=40) for seed in range(1, 20)]
    expected = await asyncio.gather(*rig.start(*neighbours))
    poison, before = rig.request(0), retries(stage)
    rig.poison[stage].add(poison)

    failure, *answers = await asyncio.gather(
        *rig.start(poison, *neighbours), return_exceptions=True
    )
    assert answers == expected
    assert failure.code == "engine_failed"
    assert retries(stage) > before
    with pytest.raises(TolkaError):
        await rig.backend.generate(poison)
    assert rig.crashes == backend.TRIES_IN_BATCH + backend.TRIES_IN_QUARANTINE


async def test_a_crashing_input_does_not_block_a_segment_that_came_through_another_gateway(toy):
    rig = await Rig.running(toy)
    other = rig.add_gateway().backend
    harmless, poison = rig.request(1, length=200), rig.request(0)
    expected = await other.generate(harmless)
    rig.poison["decoder"].add(poison)
    answer, failure = await asyncio.gather(
        other.generate(harmless), *rig.start(poison), return_exceptions=True
    )
    assert (answer, failure.code) == (expected, "engine_failed")


async def test_a_quarantined_segment_stops_waiting_for_a_coordinator_that_is_gone(toy):
    rig = await Rig.running(toy)
    stuck_turn = rig.backend.quarantine.grant_turn(3600)
    await anext(stuck_turn)
    rig.poison["decoder"].add(rig.request(0))
    (task,) = rig.start(rig.request(0))
    await eventually(lambda: rig.crashes == backend.TRIES_IN_BATCH)
    await asyncio.sleep(0.2)
    assert rig.crashes == backend.TRIES_IN_BATCH
    rig.backend.quarantine.update([])
    await eventually(lambda: rig.crashes > backend.TRIES_IN_BATCH)
    await stuck_turn.aclose()
    with pytest.raises(TolkaError, match="each time"):
        await task


async def test_a_dead_node_costs_each_segment_one_try_and_quarantines_none(toy):
    rig = await Rig.running(toy)
    rig.decoders[0].stage.allow(0)
    tasks = rig.start(*map(rig.request, range(200)))
    await eventually(lambda: rig.decoders[0].host.segments == 200)
    spare = await rig.add("encoder")
    before = retries("encoder"), retries("decoder")
    await eventually(lambda: spare.clients)
    rig.encoder.kill()
    rig.decoders[0].stage._poisoned = True
    await asyncio.gather(*tasks)
    assert (retries("encoder"), retries("decoder")) == (before[0], before[1] + 200)
    assert sum(spare.batch_sizes) == 200


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_a_node_whose_replicas_end_one_by_one_costs_a_segment_one_try(toy, stage):
    rig = await Rig.running(toy)
    dying = [*rig.listed[stage], *[await rig.add(stage) for _ in range(7)]]
    await eventually(lambda: all(one.clients for one in dying))
    for one in dying:
        one.silent = True
    before, (task,) = retries(stage), rig.start(rig.request(1))
    await eventually(lambda: any(one.batch_sizes for one in dying))
    while dying:  # always the one that has the segment, if any has
        dying.sort(key=lambda one: one.batch_sizes)
        dying.pop().kill()
        await asyncio.sleep(0.02)
    await rig.add(stage)
    assert (await task).hypotheses
    assert retries(stage) == before + 1


@pytest.mark.parametrize("same_answer", [True, False])
async def test_a_stream_resumes_without_repeating_or_taking_back(
    toy, other_weights, same_answer, monkeypatch
):
    rig = await Rig.running(toy)
    request, streamed = rig.request(5, length=30), []
    undisturbed = (await rig.backend.generate(request)).hypotheses[0].tokens
    rig.decoders[0].stage.allow(10)
    task = asyncio.create_task(rig.backend.generate(request, on_tokens=streamed.extend))
    await eventually(lambda: len(streamed) == 10)
    if not same_answer:  # as on a GPU, where the batch can sway a token
        for module in ("kernels.cpu.store", "checkpoints.weights"):
            monkeypatch.setattr(f"tolka_model.{module}.check_unchanged", lambda _: None)
        rig.checkpoint = replace(other_weights, revision=toy.revision)
    rig.decoders[0].stage._poisoned = True

    tokens = (await task).hypotheses[0].tokens
    assert (tokens == undisturbed) == same_answer
    assert tokens[:10] == undisturbed[:10]
    assert len(streamed) > 20
    assert tuple(streamed) == tokens[: len(streamed)]


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_a_replica_that_falls_silent_is_left_and_used_again_later(toy, stage, monkeypatch):
    monkeypatch.setattr(replica, "PING_EVERY_SECONDS", 0.1)
    rig = await Rig.running(toy)
    silent, other = rig.listed[stage][0], await rig.add(stage)
    await eventually(lambda: other.clients)
    silent.silent = True
    await asyncio.gather(*rig.start(*map(rig.request, range(20))))
    assert sum(other.batch_sizes) == 20
    silent.silent = False
    await eventually(lambda: silent.batch_sizes)  # it reads the old batch
    silent.batch_sizes.clear()
    while not silent.batch_sizes:
        await rig.backend.generate(rig.request(0))


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_a_client_keeps_to_its_edition_and_holds_its_last_replica(
    toy, other_weights, stage, monkeypatch
):
    monkeypatch.setattr(replica, "PING_EVERY_SECONDS", 0.1)
    rig = await Rig.running(toy)
    (old,) = rig.listed[stage]
    new = await rig.add(stage, "second", other_weights)
    rig.remove(stage, old)
    drained = asyncio.create_task(old.host.drain())
    await asyncio.sleep(0.3)
    await asyncio.gather(*rig.start(*map(rig.request, range(20))))
    assert (drained.done(), new.batch_sizes) == (False, [])
    await rig.add(stage)  # the update is rolled back
    await drained


async def test_a_replica_that_is_scaled_away_finishes_its_jobs_first(toy, monkeypatch):
    monkeypatch.setattr(replica, "PING_EVERY_SECONDS", 0.1)
    rig = await Rig.running(toy)
    (old,), before = rig.decoders, retries("decoder")
    old.stage.allow(0)
    (task,) = rig.start(rig.request(0))
    await eventually(lambda: old.host.segments)
    await rig.add("decoder")
    rig.remove("decoder", old)
    drained = asyncio.create_task(old.host.drain())
    await asyncio.sleep(0.3)
    assert not drained.done()
    old.stage.allow(None)
    await asyncio.gather(task, drained)
    assert retries("decoder") == before


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_a_segment_waits_for_its_editions_last_replica_until_that_is_gone(
    toy, other_weights, stage, monkeypatch
):
    monkeypatch.setattr(replica, "PING_EVERY_SECONDS", 0.1)
    rig = await Rig.running(toy)
    (old,) = rig.listed[stage]
    await rig.add(stage, "second", other_weights)
    rig.remove(stage, old)
    old.disconnect()
    assert (await rig.backend.generate(rig.request(0))).hypotheses

    old.kill()
    with pytest.raises(TolkaError) as refusal:
        await rig.backend.generate(rig.request(0))
    assert (refusal.value.status, refusal.value.code) == (503, "not_ready")


@pytest.mark.parametrize("stage", ["encoder", "decoder"])
async def test_only_a_draining_client_holds_a_replica_that_has_no_successor(
    toy, stage, monkeypatch
):
    monkeypatch.setattr(replica, "PING_EVERY_SECONDS", 0.1)
    rig = await Rig.running(toy)
    (last,) = rig.listed[stage]
    rig.remove(stage, last)
    (task,) = rig.start(rig.request(0))
    await eventually(lambda: not last.clients)
    assert not task.done()
    (rig.pool if stage == "decoder" else rig.decoders[0].encoders).set_draining(True)
    await task
    assert last.clients == 1


async def test_a_decoder_takes_no_states_from_another_revision(toy, other_weights):
    rig = await Rig.running(toy)
    expected = await rig.backend.generate(rig.request(3))
    mismatched = await rig.add("decoder", "first", other_weights)
    rig.remove("decoder", rig.decoders[0])
    (task,) = rig.start(rig.request(3))
    await eventually(lambda: len(mismatched.batch_sizes) >= 2)
    await rig.add("decoder")
    assert await task == expected


async def test_a_dead_or_stuck_engine_loop_fails_the_health_check(toy, monkeypatch):
    rig = await Rig.running(toy)
    rig.encoder.host.check_health()
    rig.encoder.stage._poisoned = True
    await rig.backend.generate(rig.request(0))
    with pytest.raises(stage_host.EngineStoppedError, match=r"died.*poisoned"):
        rig.encoder.host.check_health()

    monkeypatch.setattr(stage_host, "STALL_SECONDS", -1)
    (stuck,) = rig.decoders
    stuck.host.check_health()  # idle is not stuck
    stuck.stage.allow(0)
    (task,) = rig.start(rig.request(1))
    await eventually(lambda: stuck.host.segments)
    with pytest.raises(stage_host.EngineStoppedError, match="stuck"):
        stuck.host.check_health()
    assert (await task).hypotheses  # from its successor


async def test_bfloat16_states_reach_the_decoder_unchanged(toy, monkeypatch):
    from tests.service.cluster import rig as module

    monkeypatch.setattr(module, "OPTIONS", replace(module.OPTIONS, precision="bfloat16"))
    rig, received = await Rig.running(toy), []
    stage, request = rig.decoders[0].stage, rig.request(7)
    add = stage.add
    stage.add = lambda encoded: (received.append(encoded), add(encoded))
    await rig.backend.generate(request)

    encoder = module.EncoderStage([toy], module.OPTIONS)
    encoder.add(Job("x", request))
    assert received[0].states == encoder.step()[0].states
    states = torch.frombuffer(bytearray(received[0].states), dtype=torch.bfloat16)
    assert states.numel() == len(request.source) * toy.spec.width


async def test_an_interactive_segment_does_not_wait_for_a_batch_of_background_ones(
    toy, monkeypatch
):
    monkeypatch.setattr(pool, "BATCH_WAIT_SECONDS", 3600)
    rig = await Rig.running(toy)
    (decoder,) = rig.decoders
    decoder.stage.allow(0)
    tasks = rig.start(*(replace(rig.request(seed), background=True) for seed in range(32)))
    await eventually(lambda: decoder.host.segments == 32)
    tasks += rig.start(rig.request(0))
    await eventually(lambda: decoder.host.segments == 33)
    decoder.stage.allow(None)
    first, *_, last = await asyncio.gather(*tasks)
    assert first == last


@pytest.mark.parametrize(("seconds", "sent"), [(3600, 1), (0.01, 2)])
async def test_a_background_segment_waits_a_while_for_interactive_ones(
    toy, monkeypatch, seconds, sent
):
    monkeypatch.setattr(backend, "GIVE_WAY_SECONDS", seconds)
    rig = await Rig.running(toy)
    (decoder,) = rig.decoders
    decoder.stage.allow(0)
    tasks = rig.start(rig.request(0), replace(rig.request(0), background=True))
    await eventually(lambda: decoder.host.segments == sent)
    assert rig.backend.in_flight == sent
    decoder.stage.allow(None)
    first, second = await asyncio.gather(*tasks)
    assert first == second
