"""The part of ../test_promises.py that only a whole cluster shows."""

import httpx

from tests.fixtures.service import get_report
from tests.test_promises import HOUSE, check_metrics, field_paths, under

REPLICA = """
    deployment replica node address pid responding queue running kv_blocks_used kv_blocks_total
    cache_hits cache_lookups device precision threads gpus gpu_share
"""


def test_a_cluster_has_every_released_metric(service_url):
    fields = {"text": HOUSE, "target_lang": "de", "cache": False, "stream": True}
    httpx.post(f"{service_url}/translate", json=fields, timeout=120).raise_for_status()
    check_metrics(get_report(service_url, "/metrics").text)


def test_a_clusters_status_has_its_released_fields(service_url):
    expected = {"nodes", *under("replicas[]", REPLICA).split()}
    assert expected - field_paths(get_report(service_url, "/status").json()) == set()
