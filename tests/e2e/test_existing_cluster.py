"""Tolka on clusters that it did not start, through Ray's own commands."""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import httpx
import pytest
import yaml

from tests.fixtures.load import losing_nothing
from tests.fixtures.ray_cluster import deployment, ray_cluster
from tests.fixtures.service import TIMEOUT, free_port, replicas, run_tolka, serving, wait_for
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

SENTENCES = [source for source, _ in toy_sentences(40)]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_toy_checkpoint(tmp_path_factory.mktemp("toy"))


def await_ready(cluster):
    wait_for(lambda: httpx.get(f"{cluster.url}/readyz", timeout=60).is_success, "the service")


def test_serve_deploy_then_load_adds_a_decoder_and_idleness_removes_it(toy, tmp_path):
    head = {"num_cpus": 0, "include_dashboard": True, "dashboard_port": free_port()}
    with ray_cluster(head, {"num_cpus": 2}, {"num_cpus": 2}) as cluster:
        dashboard = f"http://{cluster.nodes[0].dashboard}"
        config = cluster.config("serve-cpu.yaml", toy)
        # A decoder this small keeps a queue, and the delays are shortened to spare the test's time.
        config["applications"][0]["args"]["batch_rows"] = 8
        delays = {"look_back_period_s": 12, "upscale_delay_s": 2, "downscale_delay_s": 5}
        deployment(config, "Decoder")["autoscaling_config"].update(delays, max_replicas=2)
        file = tmp_path / "serve.yaml"
        file.write_text(yaml.safe_dump(config))
        command = [Path(sys.executable).with_name("serve"), "deploy", file, "--address", dashboard]
        subprocess.run(command, env=cluster.env, check=True, timeout=TIMEOUT)
        await_ready(cluster)

        def decoders():
            return replicas(cluster.url, "decoder")

        assert len(decoders()) == 1
        with losing_nothing(cluster.url, SENTENCES, 100, beam_size=8):
            wait_for(lambda: len(decoders()) == 2, "the autoscaler to add a decoder")
        [gateway] = replicas(cluster.url, "gateway")
        assert "libtorch" not in Path(f"/proc/{gateway['pid']}/maps").read_text()
        assert len({one["node"] for one in replicas(cluster.url)}) == 3
        assert len(replicas(cluster.url, "encoder")) == 1
        wait_for(lambda: len(decoders()) == 1, "the autoscaler to remove it")

        def scale(change, **variables):
            env = {**cluster.env, **variables}
            return run_tolka("scale", change, "--address", dashboard, env=env)

        assert "no room for 4 decoders" in scale("decoder=4").stderr
        assert scale("encoder=2", RAY_AUTH_TOKEN="not the token").returncode == 1
        assert scale("encoder=2").returncode == 0
        wait_for(lambda: len(replicas(cluster.url, "encoder")) == 2, "a second encoder")


def test_the_gpu_config_gives_each_replica_its_share_and_its_device(toy):
    """The node only declares its GPUs, so the replicas compute on the CPU, in a GPU's precision."""
    with ray_cluster({"num_cpus": 0}, {"num_cpus": 4, "num_gpus": 2}) as cluster:
        config = cluster.config("serve-gpu.yaml", toy)
        config["applications"][0]["args"]["precision"] = "bfloat16"
        deployment(config, "Decoder")["autoscaling_config"]["min_replicas"] = 2
        cluster.apply(config)
        await_ready(cluster)
        wait_for(lambda: len(replicas(cluster.url, "decoder")) == 2, "both decoders")
        engines = [one for one in replicas(cluster.url) if one["deployment"] != "gateway"]
        assert [(one["gpu_share"], one["precision"]) for one in engines] == [(0.5, "bfloat16")] * 3
        assert sorted(gpu for one in engines for gpu in one["gpus"]) in (list("001"), list("011"))

        body = {"text": SENTENCES, "source_lang": "en", "target_lang": "de", "raw": True}
        assert httpx.post(f"{cluster.url}/translate", json=body, timeout=TIMEOUT).is_success


def test_an_update_whose_decoder_cannot_start_leaves_the_old_edition_serving(toy):
    with ray_cluster({"num_cpus": 0}, {"num_cpus": 4}) as cluster:

        def deploy(precision, decoder_cpus=1):
            config = cluster.config("serve-cpu.yaml", toy)
            config["applications"][0]["args"].update(precision=precision, request_timeout=25)
            deployment(config, "Decoder")["ray_actor_options"]["num_cpus"] = decoder_cpus
            cluster.apply(config)

        def editions():
            return sorted(Counter(one["edition"] for one in replicas(cluster.url)).values())

        deploy("int8")
        await_ready(cluster)
        with losing_nothing(cluster.url, SENTENCES, 2, one_answer=False):
            deploy("float32", decoder_cpus=99)
            wait_for(lambda: editions() == [2, 3], "the new gateway and encoder to load")
            time.sleep(45)  # longer than Serve lets a replica drain
            assert editions() == [2, 3]
            deploy("float32")
            wait_for(lambda: editions() == [3], "the update to end")
        assert {one.get("precision") for one in replicas(cluster.url)} == {"float32", None}


def test_a_key_is_revoked_by_replacing_the_gateways_node(toy):
    with ray_cluster({"num_cpus": 0}) as cluster:

        def add_node(key):
            cluster.env["TOLKA_API_KEYS"] = key
            cluster.add({"num_cpus": 2, "resources": {"worker": 1}})

        def status_with(key):
            headers = {"Authorization": f"Bearer {key}"}
            return httpx.get(f"{cluster.url}/status", headers=headers, timeout=60).status_code

        add_node("first-key")
        config = cluster.config("serve-cpu.yaml", toy)
        deployment(config, "Gateway")["ray_actor_options"]["resources"] = {"worker": 0.1}
        cluster.apply(config)
        wait_for(lambda: status_with("first-key") == 200, "the service")
        cluster.nodes[1].kill()
        add_node("second-key")
        wait_for(lambda: status_with("second-key") == 200, "a gateway on the new node")
        assert status_with("first-key") == 401


def test_tolka_serve_says_where_a_proxy_that_was_already_there_listens(toy, tmp_path):
    with ray_cluster({"num_cpus": 2}) as cluster:
        cluster.apply(
            {"http_options": {"host": "127.0.0.2", "port": cluster.port}, "applications": []}
        )
        arguments = ("--address", cluster.address, "--model", toy, "--decoders", 1)
        env = {**cluster.env, "TOLKA_DATA_DIR": str(tmp_path)}
        with serving(tmp_path, *arguments, env=env) as service:
            assert "already listens on 127.0.0.2" in service.output()
            assert f"ready at http://127.0.0.2:{cluster.port}" in service.output()


def test_allowed_hosts_follow_the_proxys_address_and_not_the_host_setting(toy):
    with ray_cluster({"num_cpus": 2}) as cluster:
        config = cluster.config("serve-cpu.yaml", toy)
        config["applications"][0]["args"]["host"] = "0.0.0.0"  # as the image sets it
        cluster.apply(config)
        await_ready(cluster)
        reply = httpx.get(f"{cluster.url}/languages", headers={"Host": "other.example"})
        assert (reply.status_code, reply.json()["code"]) == (403, "host_not_allowed")


def test_tolka_serve_joins_a_cluster_and_leaves_it_as_it_was(toy, tmp_path):
    with ray_cluster({"num_cpus": 0}, {"num_cpus": 2}) as cluster:
        arguments = ("--address", cluster.address, "--model", toy, "--decoders", 1)
        env = {**cluster.env, "TOLKA_API_KEYS": "key-0123456789", "TOLKA_DATA_DIR": str(tmp_path)}
        with serving(tmp_path, *arguments, env=env) as service:
            body = {"text": "one", "source_lang": "en", "target_lang": "de"}
            assert httpx.post(f"{service.url}/translate", json=body).status_code == 401
            with losing_nothing(service.url, SENTENCES, 2, api_key="key-0123456789"):
                again = run_tolka("serve", *arguments, env=env)
            assert "already runs" in again.stderr
        assert service.process.returncode == 0
        gone = run_tolka("scale", "decoder=2", "--address", cluster.address, env=env)
        assert "does not run" in gone.stderr
