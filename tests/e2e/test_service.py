"""`tolka serve` with real Ray, real HTTP and t5-small."""

import json
import os
import signal
import subprocess

import httpx
import psutil

from loadtest.corpus import read_corpus
from loadtest.traffic import Target, closed_loop
from tests.fixtures.load import losing_nothing
from tests.fixtures.programs import require_program
from tests.fixtures.service import TIMEOUT, get_report, replicas, run_tolka, wait_for
from tolka.client import Client

SENTENCES = read_corpus()


def translate(url, text, **fields):
    body = {"text": text, "target_lang": "de", "cache": False, **fields}
    return httpx.post(f"{url}/translate", json=body, timeout=TIMEOUT)


def blocks_used(url):
    return sum(replica["kv_blocks_used"] for replica in replicas(url, "decoder"))


def test_the_printed_curl_line_translates(service):
    require_program("curl")
    line = next(line for line in service.output().splitlines() if line.strip().startswith("curl"))
    reply = subprocess.run(f"{line} --noproxy '*'", shell=True, capture_output=True, check=True)
    assert json.loads(reply.stdout)["translations"][0]["text"] == "Das Haus ist klein."


def test_the_terminal_has_our_logs_and_nothing_of_ray_or_of_the_text(service):
    reply = translate(service.url, "The zeppelin is late.")
    wait_for(lambda: reply.headers["X-Request-ID"] in service.output(), "the request's log line")
    lines = [line for line in service.output().splitlines() if line]
    plain = [line.split()[0] for line in lines if not line.startswith("{")]
    assert plain[-3:] == ["Starting", "Tolka", "curl"]
    assert "zeppelin" not in service.output().lower()


def test_the_service_answers_as_the_engine_in_process_does(service_url, app_url):
    fields = {"alternatives": 2, "alignment": True}
    remote, local = (translate(url, SENTENCES[:3], **fields) for url in (service_url, app_url))
    assert remote.status_code == 200
    assert remote.json() == local.json()


async def test_64_connections_with_4_beams_are_admitted_and_change_no_answer(service_url):
    target = Target(service_url, {"beam_size": 4}, timeout=TIMEOUT)
    crowd = await closed_loop(target, SENTENCES, 64, count=64)
    assert {outcome.status for outcome in crowd.outcomes} == {200}
    alone = await closed_loop(target, SENTENCES, 1, count=3)
    assert [one.text for one in alone.outcomes] == [one.text for one in crowd.outcomes[:3]]


def test_a_client_that_hangs_up_frees_its_work(service_url):
    texts = [f"{sentence} It was day {day}." for day in range(10) for sentence in SENTENCES]
    body = {"text": texts, "target_lang": "de", "cache": False, "stream": True, "beam_size": 8}
    with httpx.stream("POST", f"{service_url}/translate", json=body, timeout=TIMEOUT) as reply:
        assert reply.status_code == 200
        wait_for(lambda: blocks_used(service_url), "the work to start")

    def idle():
        return not any(one["queue"] or one["kv_blocks_used"] for one in replicas(service_url))

    wait_for(idle, "the work to be dropped", seconds=60)
    assert 'status="499"' in get_report(service_url, "/metrics").text


def test_replicas_are_forks_of_one_process_and_the_service_is_small(service):
    parents = {psutil.Process(one["pid"]).parent() for one in replicas(service.url)}
    assert [parent.cmdline()[0] for parent in parents] == ["ray::ForkServer"]
    living = [one for one in service.processes() if one.status() != psutil.STATUS_ZOMBIE]
    assert sum(process.memory_full_info().pss for process in living) < 2.5e9


def test_only_replicas_listen_beyond_loopback(service):
    exposed = {
        process.pid
        for process in service.processes()
        if process.status() != psutil.STATUS_ZOMBIE
        for connection in process.net_connections("tcp")
        if connection.status == "LISTEN" and not connection.laddr.ip.endswith(("127.0.0.1", "::1"))
    }
    assert exposed <= {replica["pid"] for replica in replicas(service.url)}


def test_status_shows_replicas_nodes_queues_and_caches(service_url):
    shown = run_tolka("status", "--url", service_url).stdout
    assert "gateway=2, encoder=1, decoder=2" in shown
    assert "Nodes in use: 1" in shown
    assert all(word in shown for word in ("queue", "KV cache", "lookups", "int8"))


def test_scale_refuses_what_the_machine_cannot_hold(service):
    refused = run_tolka("scale", "decoder=9999", "--port", service.port)
    assert refused.returncode == 1
    assert refused.stderr.startswith("tolka: There is no room for 9999 decoders")
    assert len(replicas(service.url, "decoder")) == 2


def test_a_second_service_on_the_port_gets_one_line(service):
    refused = run_tolka("serve", "--port", service.port)
    assert refused.returncode == 1
    (line,) = refused.stderr.splitlines()
    assert f"port {service.port}: Address already in use" in line


def test_a_stream_outlives_its_decoder(service_url):
    text, deltas = " ".join(SENTENCES[:12]), []
    victim = replicas(service_url, "decoder")[0]["pid"]

    def on_delta(index, delta):
        if not deltas:
            os.kill(victim, signal.SIGKILL)
        deltas.append(delta)

    with Client(service_url) as client:
        expected = client.translate(text, "de", cache=False).text
        with losing_nothing(service_url, SENTENCES[:10], 4):
            streamed = client.translate(text, "de", cache=False, on_delta=on_delta)
            assert streamed.text == "".join(deltas) == expected

    def replaced():
        pids = {decoder["pid"] for decoder in replicas(service_url, "decoder")}
        return len(pids - {victim}) == 2

    wait_for(replaced, "a new decoder")


def test_a_default_service_refuses_another_sites_name(service_url):
    reply = httpx.get(f"{service_url}/languages", headers={"Host": "other.example"}, timeout=60)
    assert (reply.status_code, reply.json()["code"]) == (403, "host_not_allowed")


def test_a_file_is_read_in_a_gateways_worker_without_torch_or_ray(service):
    form, file = {"target_lang": "de"}, {"file": ("a.md", b"The house is small.\n")}
    reply = httpx.post(f"{service.url}/translate/file", data=form, files=file, timeout=TIMEOUT)
    assert reply.text == "Das Haus ist klein.\n"
    gateways = [psutil.Process(each["pid"]) for each in replicas(service.url, "gateway")]
    children = [child for gateway in gateways for child in gateway.children()]
    workers = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
    libraries = " ".join(each.path for worker in workers for each in worker.memory_maps())
    assert workers and "/torch/" not in libraries and "/ray/" not in libraries
