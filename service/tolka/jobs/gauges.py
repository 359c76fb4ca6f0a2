"""How many jobs there are, and how old. The store knows, so any one gateway can tell."""

import time
from typing import get_args

from prometheus_client import generate_latest

from tolka.errors import TolkaError
from tolka.metrics import JOBS, OLDEST_JOB_SECONDS, STORE_REGISTRY
from tolka.store.jobs.record import Status
from tolka.store.jobs.store import JobStore


async def job_metrics(jobs: JobStore) -> bytes:
    """In Prometheus's text format. Empty while the store is down, so that a scrape still works."""
    try:
        heads = await jobs.heads()
    except TolkaError:
        return b""
    now = time.time()
    for status in get_args(Status):
        ages = [now - head.created for head in heads if head.status == status]
        JOBS.labels(status).set(len(ages))
        if status in ("queued", "running"):
            OLDEST_JOB_SECONDS.labels(status).set(max(ages, default=0))
    return generate_latest(STORE_REGISTRY)
