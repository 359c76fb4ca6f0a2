"""Models that replicas load on demand, and which replica gets their segments."""

import asyncio
import threading
from dataclasses import replace

import pytest

from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import eventually
from tests.service.cluster.rig import Rig
from tolka.cluster.deployments import stage_host
from tolka.cluster.deployments.edition import edition_of
from tolka.cluster.dispatch import pool
from tolka.errors import TolkaError
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.options import EngineOptions
from tolka_model.errors import ModelError


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return open_checkpoint(str(write_toy_checkpoint(tmp_path_factory.mktemp("toy"))))


def request(rig, model, seed=0):
    return replace(rig.request(seed), model=model, revision=rig.checkpoint.revision)


def holders(rig, model):
    return [decoder for decoder in rig.decoders if model in decoder.host.models]


def hold_downloads(rig):
    arrived, find = threading.Event(), rig.find
    rig.find = lambda *model: arrived.wait(60) and find(*model)
    return arrived


async def test_each_model_stays_on_one_decoder_for_all_gateways_and_all_decoders_get_some(toy):
    rig = await Rig.running(toy, decoders=3)
    other = rig.add_gateway()
    await eventually(lambda: len(other.decoders.replicas) == 3)
    names = [f"model {number}" for number in range(12)]
    for name in names * 2:
        await asyncio.gather(
            *(one.generate(request(rig, name)) for one in (rig.backend, other.backend))
        )
    assert [len(holders(rig, name)) for name in names] == [1] * 12
    assert all(len(decoder.host.models) > 1 for decoder in rig.decoders)
    assert rig.backend.loaded_models() == other.backend.loaded_models() == {toy.name, *names}
    assert rig.backend.precision == "int8"


async def test_a_hot_model_spreads_and_no_segment_waits_for_that(toy):
    rig = await Rig.running(toy, decoders=2)
    await rig.backend.generate(request(rig, "hot"))
    arrived = hold_downloads(rig)
    await asyncio.gather(*rig.start(*(request(rig, "hot", seed) for seed in range(32))))
    assert len(holders(rig, "hot")) == 1
    arrived.set()
    await eventually(lambda: all("hot" in one.models and not one.load for one in rig.pool.replicas))
    await asyncio.gather(*rig.start(*(request(rig, "hot", seed) for seed in range(32))))
    assert [decoder.batch_sizes[-1] for decoder in rig.decoders] == [16, 16]


async def test_a_download_is_no_stall_and_no_load_and_delays_no_other_model(toy, monkeypatch):
    monkeypatch.setattr(pool, "BATCH_WAIT_SECONDS", 3600)
    monkeypatch.setattr(stage_host, "STALL_SECONDS", 0)
    rig = await Rig.running(toy)
    arrived = hold_downloads(rig)
    tasks = rig.start(*(request(rig, "slow", seed) for seed in range(64)))
    await eventually(lambda: rig.encoder.host._runner.load.without_model == 64)
    assert rig.backend.in_flight == rig.encoder.host.segments == rig.decoders[0].host.segments == 0
    rig.encoder.host.check_health()
    expected = await asyncio.wait_for(rig.backend.generate(rig.request(0)), 30)
    arrived.set()
    assert (await asyncio.gather(*tasks))[0] == expected


async def test_the_only_decoder_with_a_model_dies_and_another_loads_it(toy):
    rig = await Rig.running(toy, decoders=2)
    expected = await rig.backend.generate(request(rig, "rare"))
    (holder,) = holders(rig, "rare")
    holder.stage.allow(0)
    (task,) = rig.start(request(rig, "rare"))
    await eventually(lambda: holder.host.segments)
    holder.kill()
    assert await task == expected


async def test_a_model_that_cannot_be_had_is_a_503_with_the_cause(toy):
    def find(name, revision):
        raise ModelError("The disk is full.")

    rig = await Rig.running(toy)
    rig.find = find
    with pytest.raises(TolkaError, match="The disk is full") as raised:
        await rig.backend.generate(request(rig, "absent"))
    assert (raised.value.code, raised.value.status) == ("model_unavailable", 503)


def test_the_edition_follows_arithmetic_and_named_weights_only(toy):
    edition = edition_of([toy], EngineOptions())
    assert edition == edition_of([toy], EngineOptions(model_memory_mb=500, pack_apart=True))
    assert edition != edition_of([toy], EngineOptions(precision="float32"))
    assert edition != edition_of([replace(toy, revision="newer")], EngineOptions())
