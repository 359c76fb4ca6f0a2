"""Kills a gateway, and its Redis, in the middle of writes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.fixtures.service import clean_environment
from tests.fixtures.waiting import wait_until
from tests.service.gateway.conftest import connect


def write_until_killed(request, store, write):
    """The results of each `write(http, number)` that was answered. Redis is started again."""
    variables = {f"TOLKA_{name.upper()}": str(value) for name, value in store.items()}
    command = [sys.executable, "-m", "tests.service.gateway.dialects.lone_gateway"]
    confirmed = []

    def write_until_cut_off(http):
        with suppress(httpx.TransportError):
            for number in range(500):
                confirmed.append(write(http, number))

    with (
        subprocess.Popen(
            command,
            cwd=request.config.rootpath,
            env=clean_environment(TOLKA_ACCESS_LOG="false", **variables),
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            writer = pool.submit(write_until_cut_off, connect(process.stdout.readline().strip()))
            wait_until(lambda: len(confirmed) >= 10 or writer.done(), seconds=180)
        finally:
            process.kill()
        writer.result()
    assert len(confirmed) >= 10
    if "redis_url" in store:
        redis = request.getfixturevalue("redis_server")
        redis.kill()
        redis.start()
    return confirmed
