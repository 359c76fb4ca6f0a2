"""A real Prometheus, with the config in deploy/, scrapes a service that has two gateways."""

import asyncio
import math
import os
import signal
import subprocess
import time
from collections import Counter

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from loadtest.corpus import read_corpus
from loadtest.traffic import Target, closed_loop
from tests.deploy.files import PROMETHEUS, alert_rules, dashboard_queries, read_yaml
from tests.fixtures.programs import require_program
from tests.fixtures.service import free_port, get_report, replicas, wait_for

SENTENCES = sorted(read_corpus(), key=len)[:10]
TRANSLATED = 'tolka_requests_total{route="/translate", status="200"}'
REFUSED = 'tolka_requests_total{route="/translate", status="400"}'


class Prometheus:
    def __init__(self, url):
        self.url = url
        self._moment = None

    def values(self, query):
        """As of the scrape last waited for: on a busy machine, a later one may time out."""
        asked = {"query": query, "time": self._moment or time.time()}
        reply = httpx.get(f"{self.url}/api/v1/query", params=asked, timeout=60)
        found = reply.json()["data"]["result"] if reply.status_code != 503 else []  # starting
        return [float(series["value"][1]) for series in found]

    def after_next_scrape(self, *queries):
        self._moment = None
        newer = f"timestamp(tolka_replicas) > {time.time()}"
        self._moment = wait_for(lambda: self.values(newer), "a scrape")[0] + 0.01
        return [sum(self.values(query)) for query in queries]


@pytest.fixture(scope="module")
def prometheus(service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    config = read_yaml(PROMETHEUS / "prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{service.port}"]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [require_program("prometheus"), "--config.file=prometheus.yml"]
    command += ["--storage.tsdb.path=data", f"--web.listen-address={address}", "--log.level=warn"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield Prometheus(f"http://{address}")
        finally:
            process.kill()


def scrape(url):
    reply = get_report(url, "/metrics")
    families = text_string_to_metric_families(reply.text)
    samples = (sample for family in families for sample in family.samples)
    return Counter({(sample.name, *sample.labels.values()): sample.value for sample in samples})


def send(url, count, **fields):
    return asyncio.run(closed_loop(Target(url, fields), SENTENCES, 8, count=count)).outcomes


def send_through_each_gateway(url):
    """The kernel chooses who accepts a connection, so go on until both have counted a lookup."""
    before = {gateway["pid"]: gateway["cache_lookups"] for gateway in replicas(url, "gateway")}
    outcomes = []

    def both_have_served():
        outcomes.extend(send(url, 16, cache=True))
        now = replicas(url, "gateway")
        return sum(gateway["cache_lookups"] > before[gateway["pid"]] for gateway in now) == 2

    wait_for(both_have_served, "both gateways to serve")
    assert all(outcome.ok for outcome in outcomes)
    return outcomes


def test_a_scrape_has_everything_that_was_answered_before_it(service_url):
    before = scrape(service_url)
    outcomes = send_through_each_gateway(service_url) + send(service_url, 10)
    after = scrape(service_url)

    added = after - before
    assert added["tolka_requests_total", "/translate", "200"] == len(outcomes)
    assert added["tolka_request_seconds_count", "/translate"] == len(outcomes)
    assert added["tolka_stage_seconds_count", "decoder"] >= 10
    assert added["tolka_batch_size_sum", "encoder"] >= 10  # counted in another process
    assert added["tolka_tokens_total", "target"] == sum(one.target_tokens for one in outcomes)
    assert [after["tolka_replicas", name] for name in ("gateway", "encoder", "decoder")] == [
        2,
        1,
        2,
    ]
    pools = [decoder["kv_blocks_total"] for decoder in replicas(service_url, "decoder")]
    assert after["tolka_kv_blocks", "free"] == sum(pools) > max(pools)


def test_paths_and_languages_that_clients_make_up_add_no_series(service_url):
    def series_after(word):
        httpx.get(f"{service_url}/{word}", timeout=60)
        send(service_url, 1, target_lang=word)
        return scrape(service_url).keys()

    assert series_after("xx") == series_after("yy")


def test_a_frozen_replica_does_not_stall_a_scrape_and_keeps_its_counts(service_url):
    before = scrape(service_url)
    (encoder,) = replicas(service_url, "encoder")
    os.kill(encoder["pid"], signal.SIGSTOP)
    try:
        (frozen,) = replicas(service_url, "encoder")
        during = scrape(service_url)
    finally:
        os.kill(encoder["pid"], signal.SIGCONT)
    assert not frozen["responding"]
    assert during == before


def test_prometheus_counts_what_was_sent_even_across_a_killed_gateway(service_url, prometheus):
    starts = 'tolka_replica_starts_total{deployment="gateway"}'
    before = prometheus.after_next_scrape(TRANSLATED, REFUSED, starts)
    sent = len(send_through_each_gateway(service_url))
    assert [outcome.status for outcome in send(service_url, 3, target_lang="xx")] == [400] * 3
    assert prometheus.after_next_scrape(TRANSLATED, REFUSED) == [before[0] + sent, before[1] + 3]

    killed = replicas(service_url, "gateway")[0]["pid"]
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: killed not in [one["pid"] for one in replicas(service_url)], "its end")
    wait_for(lambda: len(replicas(service_url, "gateway")) == 2, "another gateway")
    sent += len(send_through_each_gateway(service_url))

    after = prometheus.after_next_scrape(TRANSLATED, REFUSED, starts)
    assert after == [before[0] + sent, before[1] + 3, before[2] + 1]
    assert prometheus.values('max_over_time(tolka_replicas{deployment="gateway"}[1h])') == [2]
    for counter in ("tolka_requests_total", "tolka_tokens_total", "tolka_request_seconds_bucket"):
        assert prometheus.values(f"sum(resets({counter}[1h]))") == [0]


def test_every_dashboard_query_returns_data_and_every_alert_evaluates(service, prometheus):
    for _ in range(2):  # a rate needs two samples
        send(service.url, 2)
        send(service.url, 2, cache=True)
        stream = {"text": SENTENCES[0], "target_lang": "de", "stream": True}
        httpx.post(f"{service.url}/translate", json=stream, timeout=60).raise_for_status()
        prometheus.after_next_scrape()

    for query in dashboard_queries():
        filled = query.replace("$service", f"127.0.0.1:{service.port}")
        values = prometheus.values(filled.replace("$__rate_interval", "10m"))
        assert bool(values) != ("tolka_chat" in query), query  # this service has no chat model
        assert not any(map(math.isnan, values)), query

    (group,) = httpx.get(f"{prometheus.url}/api/v1/rules", timeout=60).json()["data"]["groups"]
    states = {rule["name"]: (rule["health"], rule["state"] == "firing") for rule in group["rules"]}
    assert states == {rule["alert"]: ("ok", False) for rule in alert_rules()}
