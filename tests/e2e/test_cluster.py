"""deploy/serve-cpu.yaml on a head and two workers. The tests build on each other's cluster."""

import os
import shutil
import signal
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.fixtures.load import losing_nothing
from tests.fixtures.ray_cluster import deployment, ray_cluster
from tests.fixtures.service import replicas, retries, run_tolka, wait_for
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint

SENTENCES = [source for source, _ in toy_sentences(40)]
CONNECTIONS = 4  # the replicas that start meanwhile need the cores


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_toy_checkpoint(tmp_path_factory.mktemp("toy"))


def configure(cluster, model):
    config = cluster.config("serve-cpu.yaml", model)
    for name in ("Encoder", "Decoder"):
        deployment(config, name)["autoscaling_config"].update(min_replicas=1, max_replicas=1)
    # Ray usually spreads them. This makes it certain that the encoder shares a node with one.
    deployment(config, "Decoder")["max_replicas_per_node"] = 1
    return config


@pytest.fixture(scope="module")
def cluster(model):
    with ray_cluster({"num_cpus": 0}, {"num_cpus": 4}, {"num_cpus": 4}) as started:
        started.apply(configure(started, model))
        wait_for(lambda: httpx.get(f"{started.url}/readyz", timeout=60).is_success, "the service")
        yield started


def editions(cluster):
    return [replica["edition"] for replica in replicas(cluster.url)]


@contextmanager
def holding_work(cluster, pid):
    """Under load, with a replica frozen so that segments are in it when it dies."""
    before = retries(cluster.url)
    with losing_nothing(cluster.url, SENTENCES, CONNECTIONS) as load:
        os.kill(pid, signal.SIGSTOP)
        time.sleep(2)
        yield
        load.await_replies()
    assert retries(cluster.url) > before


def test_a_rolling_update_to_other_weights_loses_nothing_and_mixes_nothing(
    cluster, model, tmp_path
):
    old = editions(cluster)[0]
    config = configure(cluster, model)
    config["applications"][0]["runtime_env"]["env_vars"]["RELEASE"] = "2"
    # Raw, since the checks would refuse all that an untrained model writes.
    with losing_nothing(cluster.url, SENTENCES, CONNECTIONS, one_answer=False, raw=True) as load:
        load.await_replies(len(SENTENCES))
        before = load.answers()
        shutil.rmtree(model)  # the same name, and another revision
        write_toy_checkpoint(model, seed=1)
        cluster.apply(config)
        wait_for(lambda: (now := editions(cluster)) and old not in now, "the old replicas to go")
        load.await_replies(2 * len(SENTENCES))
    after = {outcome.source: outcome.text for outcome in load.outcomes}
    assert any(before[source] != {text} for source, text in after.items())
    assert load.answers() == {source: {*before[source], text} for source, text in after.items()}


def test_replicas_land_on_different_nodes(cluster):
    scaled = run_tolka("scale", "decoder=2", "--address", cluster.address, env=cluster.env)
    assert scaled.returncode == 0, scaled.stderr
    wait_for(lambda: len(replicas(cluster.url, "decoder")) == 2, "a second decoder")
    assert {one["node"] for one in replicas(cluster.url)} == {node.id for node in cluster.nodes}


@pytest.mark.parametrize("stage", ["decoder", "encoder"])
def test_killing_a_replica_loses_nothing(cluster, stage):
    pids = {replica["pid"] for replica in replicas(cluster.url, stage)}
    with holding_work(cluster, min(pids)):
        os.kill(min(pids), signal.SIGKILL)
    wait_for(lambda: {one["pid"] for one in replicas(cluster.url, stage)} - pids, "its successor")


def test_killing_a_node_with_the_encoder_and_a_decoder_loses_nothing(cluster):
    (encoder,) = replicas(cluster.url, "encoder")
    assert encoder["node"] in {decoder["node"] for decoder in replicas(cluster.url, "decoder")}
    with holding_work(cluster, encoder["pid"]):
        next(node for node in cluster.nodes if node.id == encoder["node"]).kill()
