"""Starting, scaling and stopping `tolka serve`. The tests share one service; the last ends it."""

import ipaddress
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from loadtest.corpus import read_corpus
from tests.fixtures.load import losing_nothing
from tests.fixtures.programs import require_program
from tests.fixtures.redis_server import RedisServer
from tests.fixtures.service import (
    TIMEOUT,
    clean_environment,
    free_port,
    get_report,
    replicas,
    retries,
    run_tolka,
    serving,
    wait_for,
)
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tolka_model.checkpoints.saving import save_checkpoint
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec

SENTENCES = [source for source, _ in toy_sentences(40)]
THREE = {"text": "three", "source_lang": "en", "target_lang": "de", "cache": False}


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_toy_checkpoint(tmp_path_factory.mktemp("toy"), train=True)


@pytest.fixture(scope="module")
def wide(toy, tmp_path_factory):
    """Untrained, English to French, with 16 KiB of states for each token."""
    tokenizer = Tokenizer.from_file(str(toy / "tokenizer.json"))
    thin = {"encoder_layers": 1, "decoder_layers": 1, "heads": 1, "feed_forward_width": 64}
    model = Transformer(Spec(tokenizer.get_vocab_size(), width=4096, **thin))
    return save_checkpoint(tmp_path_factory.mktemp("wide"), model, tokenizer, [("en", "fr")])


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture(scope="module")
def small(toy, wide, redis, tmp_path_factory):
    arguments = ("--model", toy, "--model", wide, "--device", "cpu", "--redis-url", redis.url)
    layout = ("--gateways", 1, "--encoders", 1, "--decoders", 2)
    usual_limit = ("sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "sh")
    folder = tmp_path_factory.mktemp("small")
    with serving(folder, *arguments, *layout, prefix=usual_limit) as service:
        yield service


def redis_state(url):
    return get_report(url, "/status").json()["gateway"]["redis"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "nobody/no-such-model"], "nobody/no-such-model"),
        (["--decoders", "0"], "at least 1"),
        (["--decoders", "9999"], "no room for 9999 decoders"),
    ],
)
def test_a_service_that_cannot_start_says_why_in_one_line(toy, arguments, words):
    model = [] if "--model" in arguments else ["--model", toy]
    env = clean_environment(HF_HUB_OFFLINE="1")
    refused = run_tolka("serve", "--port", free_port(), *model, *arguments, env=env)
    assert refused.returncode == 1
    (line,) = [line for line in refused.stderr.splitlines() if not line.startswith("Starting")]
    assert line.startswith("tolka: ")
    assert words in line


def test_a_model_of_the_papers_spec_translates(small):
    body = {"text": "three one four", "source_lang": "en", "target_lang": "de"}
    reply = httpx.post(f"{small.url}/translate", json=body, timeout=TIMEOUT)
    assert reply.json()["translations"][0]["text"] == "drei eins vier"


def test_megabytes_of_states_reach_the_decoder(small):
    body = {"text": " ".join(["one"] * 300), "source_lang": "en", "target_lang": "fr", "raw": True}
    reply = httpx.post(f"{small.url}/translate", json=body, timeout=TIMEOUT)
    assert reply.json()["usage"]["source_tokens"] >= 300


def test_killing_and_freezing_redis_loses_nothing(small, redis):
    with losing_nothing(small.url, SENTENCES, cache=True) as load:
        for stop, restore in ((redis.kill, redis.start), (redis.freeze, redis.thaw)):
            stop()
            wait_for(lambda: redis_state(small.url) == "down", "Redis to be reported down")
            load.await_replies()
            restore()
            wait_for(lambda: redis_state(small.url) == "up", "Redis to be used again")


def test_scaling_down_loses_nothing_and_restarts_nothing(small):
    before = {replica["pid"] for replica in replicas(small.url)}
    with losing_nothing(small.url, SENTENCES):
        scaled = run_tolka("scale", "decoder=1", "encoder=1:2", "--port", small.port)
        assert (scaled.returncode, scaled.stderr) == (0, "")
        wait_for(lambda: len(replicas(small.url, "decoder")) == 1, "a decoder to go")
    assert {replica["pid"] for replica in replicas(small.url)} < before


def test_silent_connections_lock_nobody_out_and_are_closed(small):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as held:
        address = ("127.0.0.1", small.port)
        silent = [held.enter_context(socket.create_connection(address, 60)) for _ in range(1500)]
        silent[0].sendall(b"POST /translate HTTP/1.1\r\nHost: tol")
        silent[1].sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert silent[1].recv(4096).startswith(b"HTTP/1.1 200")
        reply = httpx.post(f"{small.url}/translate", json=THREE, timeout=60)
        assert reply.json()["translations"][0]["text"] == "drei"
        silent[1].sendall(b"GET /hea")
        while silent[1].recv(4096):  # the rest of the first reply
            pass
        assert [connection.recv(1) for connection in silent] == [b""] * len(silent)


def test_with_every_decoder_frozen_it_is_not_ready_until_one_is_replaced(small):
    frozen = [psutil.Process(replica["pid"]) for replica in replicas(small.url, "decoder")]
    for process in frozen:
        process.suspend()
    try:
        wait_for(lambda: httpx.get(f"{small.url}/readyz").status_code == 503, "a 503", 60)
        assert httpx.get(f"{small.url}/healthz").status_code == 200
        reply = httpx.post(f"{small.url}/translate", json=THREE, timeout=TIMEOUT)
        assert reply.json()["translations"][0]["text"] == "drei"
        assert httpx.get(f"{small.url}/readyz").status_code == 200
    finally:
        for process in frozen:
            process.kill()


def test_replicas_outlive_the_fork_server_and_are_still_replaced(small):
    encoder = psutil.Process(replicas(small.url, "encoder")[0]["pid"])
    gateways = [one["pid"] for one in replicas(small.url, "gateway")]
    encoder.parent().kill()
    encoder.kill()
    reply = httpx.post(f"{small.url}/translate", json=THREE, timeout=TIMEOUT)
    assert reply.json()["translations"][0]["text"] == "drei"
    assert [one["pid"] for one in replicas(small.url, "gateway")] == gateways


def test_ctrl_c_answers_the_requests_in_progress_and_leaves_nothing(small):
    started = small.processes()
    texts = [f"{first} {second}" for first in SENTENCES for second in SENTENCES[:5]]
    body = {"text": texts, "source_lang": "en", "target_lang": "de", "cache": False}
    (encoder,) = (psutil.Process(one["pid"]) for one in replicas(small.url, "encoder"))
    stalled = socket.create_connection(("127.0.0.1", small.port))
    stalled.sendall(b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
    with ThreadPoolExecutor() as pool:
        encoder.suspend()  # so that most of the work is still to do when the service closes
        reply = pool.submit(httpx.post, f"{small.url}/translate", json=body, timeout=TIMEOUT)
        try:
            wait_for(lambda: replicas(small.url, "gateway")[0]["queue"], "the request to arrive")
            os.killpg(small.process.pid, signal.SIGINT)
            wait_for(lambda: not _accepts(small.url), "the port to close")
        finally:
            encoder.resume()
        assert len(reply.result().json()["translations"]) == len(texts)
    with stalled:
        assert small.process.wait(TIMEOUT) == 0
    assert [process for process in started if process.is_running()] == []
    assert "Traceback" not in small.output()


def _accepts(url):
    try:
        return httpx.get(f"{url}/healthz", timeout=5).is_success
    except httpx.TransportError:
        return False


@pytest.mark.slow
def test_killing_the_launcher_leaves_nothing_and_no_log_holds_a_key(toy, tmp_path):
    env = clean_environment(TOLKA_API_KEYS="key-0123456789", TOLKA_DATA_DIR=str(tmp_path))
    with serving(tmp_path, "--model", toy, "--decoders", 1, env=env) as service:
        started = service.processes()
        folder = started[1].cmdline()[-1]
        search = subprocess.run(
            ["grep", "-rlD", "skip", "key-0123456789", folder], capture_output=True
        )
        assert (search.returncode, search.stdout) == (1, b"")
        service.process.kill()
        service.process.wait()
        _, alive = psutil.wait_procs(started[2:], timeout=TIMEOUT)
    assert alive == []


@pytest.mark.slow
def test_segments_that_were_in_two_crashes_pass_through_quarantine(tmp_path):
    texts = sorted(read_corpus(), key=len)[-6:]
    body = {"text": texts, "source_lang": "en", "target_lang": "de", "beam_size": 8, "cache": False}
    layout = ("--gateways", 2, "--decoders", 1, "--device", "cpu")
    with serving(tmp_path, *layout) as service, ThreadPoolExecutor(4) as clients:

        def translate():
            reply = httpx.post(f"{service.url}/translate", json=body, timeout=TIMEOUT)
            return reply.raise_for_status().json()

        def busy_decoders():
            return {
                one["pid"] for one in replicas(service.url, "decoder") if one["running"]
            } - killed

        expected, killed = translate(), set()
        replies = [clients.submit(translate) for _ in range(4)]
        for _ in range(2):
            (pid,) = wait_for(busy_decoders, "a decoder at work")
            os.kill(pid, signal.SIGKILL)
            killed.add(pid)
        assert [reply.result() for reply in replies] == [expected] * 4
        assert retries(service.url) > 4 * len(texts)
        assert "no_turn" not in service.output()


@pytest.mark.slow
def test_a_model_that_a_replica_cannot_load_gets_one_line(tmp_path):
    weights = write_toy_checkpoint(tmp_path) / "model.safetensors"
    tensors = load_file(weights)
    tensors.popitem()
    save_file(tensors, weights)
    refused = run_tolka("serve", "--port", free_port(), "--model", tmp_path, "--decoders", 1)
    _, line = refused.stderr.splitlines()
    shutil.rmtree(re.search(r"Logs: (.+)\)", line)[1])
    assert refused.returncode == 1
    assert "lacks the weight" in line


@pytest.mark.slow
def test_ray_contacts_nothing_beyond_loopback(toy, tmp_path):
    trace = tmp_path / "trace"
    strace = [require_program("strace"), "-f", "--seccomp-bpf", "-o", trace]
    strace += ["-e", "trace=connect,sendto,sendmsg,sendmmsg", "-s", "0"]
    with serving(tmp_path, "--model", toy, "--decoders", 1, prefix=strace) as service:
        assert replicas(service.url)
    found = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert found
    assert all(ipaddress.ip_address(one.removeprefix("::ffff:")).is_loopback for one in found)
