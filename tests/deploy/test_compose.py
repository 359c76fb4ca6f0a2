import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis

from tests.deploy.files import ROOT, output_of
from tests.fixtures.programs import require_program
from tests.fixtures.service import clean_environment, free_port, wait_for
from tolka.models.offered import offered_by
from tolka.settings import load_settings


@contextmanager
def redis_of_compose(folder):
    """It ends by kill -9."""
    port = free_port()
    command = [require_program("redis-server"), ROOT / "docker/redis.conf", "--dir", folder]
    command += ["--bind", "127.0.0.1", "--port", str(port), "--maxmemory", "4mb"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        client = redis.Redis("127.0.0.1", port)

        def answers():
            try:
                return client.ping()
            except redis.ConnectionError:
                return False

        try:
            wait_for(answers, "Redis")
            yield client
        finally:
            server.kill()


def test_redis_keeps_keys_without_expiry_through_a_full_cache_and_a_kill(tmp_path):
    glossaries = {f"glossary:{number}".encode(): b"g" * 1000 for number in range(50)}
    with redis_of_compose(tmp_path) as client:
        client.mset(glossaries)
        for batch in range(40):
            pipeline = client.pipeline(transaction=False)
            for number in range(25):
                pipeline.set(f"cache:{batch}:{number}", b"c" * 8000, ex=3600)
            pipeline.execute()
        assert client.info()["evicted_keys"] > 0
        client.set("last", "written")
    with redis_of_compose(tmp_path) as client:
        assert client.mget(glossaries) == list(glossaries.values())
        assert client.get("last") == b"written"


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_compose_accepts_the_files_and_what_they_mount_exists(target):
    files = ["-f", "compose.yaml", *(["-f", "compose.cuda.yaml"] if target == "cuda" else [])]
    command = [require_program("docker-compose"), *files, "config", "--format", "json"]
    services = json.loads(output_of(*command, cwd=ROOT / "docker"))["services"]

    assert services.keys() == {"tolka", "redis", "prometheus", "grafana"}
    build = services["tolka"]["build"]
    assert f" AS {target}\n" in Path(build["context"], build["dockerfile"]).read_text()
    assert build["target"] == target
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        for volume in service["volumes"]:
            assert volume["type"] == "volume" or Path(volume["source"]).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "allowed", "is_loopback_only"),
    [
        ({}, "localhost", True),
        ({"PUBLISH_TOLKA": "127.0.0.1:9000"}, "127.0.0.1:9000", True),
        ({"PUBLISH_TOLKA": "0.0.0.0:8000"}, "0.0.0.0:8000", False),
        ({"PUBLISH_TOLKA": "0.0.0.0:8000", "TOLKA_ALLOWED_HOSTS": "a.example"}, "a.example", False),
    ],
)
def test_allowed_hosts_follow_where_tolka_is_published(variables, allowed, is_loopback_only):
    command = [require_program("docker-compose"), "config", "--format", "json"]
    config = output_of(*command, cwd=ROOT / "docker", env=clean_environment(**variables))
    given = json.loads(config)["services"]["tolka"]["environment"]["TOLKA_ALLOWED_HOSTS"]
    assert given == allowed
    assert load_settings(host="0.0.0.0", allowed_hosts=given).is_loopback_only is is_loopback_only


@pytest.mark.slow
def test_the_chat_profile_serves_hy_mt_to_tolka_alone(monkeypatch):
    command = [require_program("docker-compose"), "--env-file", "chat.env", "config"]
    env = clean_environment()
    del env["TOLKA_MODEL"]
    config = json.loads(output_of(*command, "--format", "json", cwd=ROOT / "docker", env=env))
    services, server = config["services"], config["services"]["llama"]
    assert "ports" not in server
    neighbours = {
        name for name, one in services.items() if server["networks"].keys() & one["networks"]
    }
    assert neighbours == {"tolka", "llama"}

    for name, value in services["tolka"]["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load_settings()
    offered = offered_by(settings)
    [model] = offered.chat
    assert model.url == f"http://llama:{server['environment']['LLAMA_ARG_PORT']}/v1"
    assert settings.chat_concurrency == int(server["environment"]["LLAMA_ARG_N_PARALLEL"])
    assert ("en", "de") in model.pairs
    assert (offered.needs_engines, offered.larger) == (False, None)
