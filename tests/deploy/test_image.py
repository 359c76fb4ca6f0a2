"""The CPU image without a Docker engine: its instructions, replayed in an empty folder.

A new virtual environment stands for the base image. Steps that need root are left to the host.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from huggingface_hub.constants import HF_HOME

from tests.deploy.files import ROOT, output_of, read_yaml
from tests.fixtures.programs import require_program
from tests.fixtures.service import free_port, replicas, wait_for
from tolka.cluster.ray_internals.environment import OFFLINE

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

DOCKERFILE = ROOT / "docker/Dockerfile"
HOUSE = {"text": "The house is small.", "target_lang": "de"}


def instructions(target):
    """(keyword, rest) for each line of the base stage and of the target's."""
    stage = None
    for line in DOCKERFILE.read_text().replace("\\\n", " ").splitlines():
        keyword, _, rest = line.partition(" ")
        if keyword == "FROM":
            stage = rest.split()[-1]
        elif keyword.isupper() and stage in ("base", target):
            yield keyword, rest.strip()


@dataclass
class Image:
    variables: dict
    last: dict  # the last instruction of each kind

    @contextmanager
    def running(self, *command, **variables):
        options = {"env": self.variables | variables, "cwd": self.last["WORKDIR"]}
        process = psutil.Popen(command, **options, start_new_session=True)
        try:
            yield process
        finally:
            started = []
            with suppress(psutil.NoSuchProcess):
                started = [process, *process.children(recursive=True)]
                process.terminate()
            for straggler in psutil.wait_procs(started, timeout=60)[1]:
                with suppress(psutil.Error):
                    straggler.kill()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    output_of(sys.executable, "-m", "venv", root / "python")
    of_the_network = re.compile(r"(?i)pip_|hf_|ssl_|requests_ca|.*_proxy")
    variables = {name: value for name, value in os.environ.items() if of_the_network.match(name)}
    variables |= {"PATH": f"{root}/python/bin:/usr/bin:/bin", "HF_HOME": HF_HOME}
    last = {}
    for keyword, rest in instructions("cpu"):
        last[keyword] = rest = re.sub(r"(?<![\w.])/(src|home)\b", rf"{root}/\1", rest)
        if keyword == "ENV":
            variables |= dict(pair.split("=", 1) for pair in shlex.split(rest))
        elif keyword == "COPY":
            *sources, destination = rest.split()
            Path(destination).mkdir(parents=True, exist_ok=True)
            for source in (ROOT / source for source in sources):
                if source.is_dir():
                    shutil.copytree(source, destination, dirs_exist_ok=True)
                else:
                    shutil.copy(source, destination)
        elif keyword == "RUN" and "apt-get" not in rest:
            as_this_user = re.sub(r"useradd [^&]*&&|-[og] tolka", "", rest)
            output_of("sh", "-c", as_this_user, env=variables, cwd=root)
    return Image(variables, last)


@pytest.fixture
def short_folder():
    """Ray keeps Unix sockets below it, and their paths have a limit."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder


def test_hadolint_finds_nothing():
    assert output_of(require_program("hadolint"), DOCKERFILE) == ""


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_the_image_ends_as_the_user_of_the_pods(target):
    cluster = read_yaml("deploy/kubernetes/rayservice.yaml")["spec"]["rayClusterConfig"]
    pod = cluster["headGroupSpec"]["template"]["spec"]["securityContext"]
    assert list(instructions(target))[-1] == ("USER", f"{pod['runAsUser']}:{pod['runAsGroup']}")


def test_its_command_translates_turns_healthy_and_stops_cleanly(image):
    command = json.loads(image.last["ENTRYPOINT"]) + json.loads(image.last["CMD"])
    check = json.loads(image.last["HEALTHCHECK"].partition("CMD")[2])
    place = {"TOLKA_HOST": "127.0.0.1", "TOLKA_PORT": str(free_port())}

    def healthy():
        done = subprocess.run(check, env=image.variables | place, capture_output=True)
        return done.returncode == 0

    url = f"http://127.0.0.1:{place['TOLKA_PORT']}"
    assert not healthy()
    with image.running(*command, **place) as service:
        wait_for(lambda: httpx.get(f"{url}/readyz").is_success, "Tolka")
        assert healthy()
        reply = httpx.post(f"{url}/translate", json=HOUSE, timeout=60)
        assert reply.json()["translations"][0]["text"] == "Das Haus ist klein."
        service.terminate()
        assert service.wait(60) == 0


def test_it_runs_the_rayservice_on_a_head_that_can_be_away(image, redis_server, short_folder):
    """One node, started as KubeRay starts a head, with room for the replicas as well."""
    spec = read_yaml("deploy/kubernetes/rayservice.yaml")["spec"]
    cluster = spec["rayClusterConfig"]
    port, dashboard, agent = free_port(), free_port(), free_port()
    url = f"http://127.0.0.1:{port}"
    config = yaml.safe_load(spec["serveConfigV2"])
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    Path(short_folder, "serve.yaml").write_text(yaml.safe_dump(config))
    flags = cluster["headGroupSpec"]["rayStartParams"] | {
        "num-cpus": 8,
        "port": free_port(),
        "dashboard-port": dashboard,
        "dashboard-agent-listen-port": agent,
    }
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": OFFLINE["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"],
        "RAY_AUTH_MODE": cluster["authOptions"]["mode"],
        "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        "RAY_TMPDIR": short_folder,
        "RAY_REDIS_ADDRESS": f"127.0.0.1:{redis_server.port}",
    }
    start = ["ray", "start", "--head", "--block", *(f"--{k}={v}" for k, v in flags.items())]

    def passes(probe):
        place = {52365: agent, 8000: port}[probe["httpGet"]["port"]]
        return httpx.get(f"http://127.0.0.1:{place}{probe['httpGet']['path']}").is_success

    with image.running(*start, **variables) as head:
        (worker,) = cluster["workerGroupSpecs"][0]["template"]["spec"]["containers"]
        wait_for(lambda: passes(worker["startupProbe"]), "the head")
        api = f"http://127.0.0.1:{dashboard}"
        assert httpx.get(f"{api}/api/serve/applications/").status_code == 401
        deploy = ["serve", "deploy", "--address", api, f"{short_folder}/serve.yaml"]
        output_of(*deploy, env=image.variables | variables)
        wait_for(lambda: httpx.get(f"{url}/readyz").is_success, "Tolka")
        wait_for(lambda: len(replicas(url)) == 6, "two of each replica")
        assert passes(worker["readinessProbe"]) and passes(worker["livenessProbe"])

        (store,) = (child for child in head.children() if child.name() == "gcs_server")
        store.suspend()
        try:
            assert httpx.get(f"{url}/metrics", timeout=60).status_code == 503
            assert httpx.post(f"{url}/translate", json=HOUSE, timeout=60).is_success
        finally:
            store.resume()
        counted = 'tolka_requests_total{route="/translate",status="200"} 1.0'
        wait_for(lambda: counted in httpx.get(f"{url}/metrics", timeout=60).text, "the count")
