"""A store with little room, at an upgrade and while other gateways compete for that room."""

import asyncio
import os
import sqlite3
import subprocess
from contextlib import closing, nullcontext, suppress

import pytest

from tests.service.store.test_migration import fill_folder
from tolka.pipeline.options import Options
from tolka.settings import Settings
from tolka.store.jobs.record import Ending, JobRequest
from tolka.store.records import StoreFull
from tolka.store.redis_client import RedisClient
from tolka.store.stores import open_stores

REQUEST = JobRequest(Options(target_lang="de"))


async def one_node():
    return 1


def open_jobs(folder, redis=None):
    return open_stores(Settings(data_dir=folder), redis, one_node).jobs


def upload(jobs, content):
    return jobs.create("anna", "a.txt", content, REQUEST, "t5", nullcontext(), 0)


def mount(folder, size):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
        pytest.skip("a small disk takes the right to mount")


@pytest.fixture
def disk(tmp_path):
    """24 MB."""
    mount(tmp_path, "24m")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_released_file_that_nearly_fills_its_disk_opens_and_shrinks(disk):
    fill_folder(disk)
    file, rows = disk / "jobs.sqlite3", [os.urandom(1 << 20) for _ in range(20)]
    with closing(sqlite3.connect(file)) as db, db:
        [id] = db.execute("SELECT id FROM heads WHERE NOT finished").fetchone()
        db.execute("DELETE FROM parts WHERE id = ? AND name = 'source'", [id])
        db.executemany("INSERT INTO parts VALUES (?, 'source', ?)", [(id, row) for row in rows])

    async def use(jobs):
        head = await jobs.head(None, id)
        assert await jobs.queue.source(head) == b"".join(rows)
        await jobs.delete(head)

    asyncio.run(use(open_jobs(disk)))
    assert file.stat().st_size < 100_000


async def compete(gateways):
    """One finishes and deletes jobs, while the others try to upload into any room that is free."""
    content, heads = os.urandom(1_500_000), []
    ending = Ending({}, {"warnings": b"[]", "sentences": b"null", "result": content})
    with suppress(StoreFull):
        while True:
            heads.append(await upload(gateways[0], content))

    async def keep_uploading(jobs):
        while heads:
            with suppress(StoreFull):
                await upload(jobs, bytes(100_000))
            await asyncio.sleep(0.001)

    assert len(heads) > 3
    others = asyncio.gather(*map(keep_uploading, gateways[1:]))
    try:
        for head in heads:
            await asyncio.sleep(0.2)  # for the others to fill the store
            assert (await gateways[0].result(await gateways[0].queue.finish(head, ending))).content
        for head in heads:
            await asyncio.sleep(0.2)
            await gateways[0].delete(head)
    finally:
        heads.clear()
        await others


def test_uploads_cannot_take_the_room_for_finishing_and_deleting_on_a_disk(disk):
    asyncio.run(compete([open_jobs(disk) for _ in range(4)]))


def test_a_redis_that_stays_full_takes_a_result_for_its_reserve(redis_server, tmp_path):
    async def use():
        jobs = open_jobs(tmp_path, redis := RedisClient(redis_server.url, 60))
        head = await upload(jobs, bytes(500_000))
        redis_server.client.config_set("maxmemory", 1)  # as if others took any room at once
        parts = {"warnings": b"[]", "sentences": b"null", "result": os.urandom(500_000)}
        done = await jobs.queue.finish(head, Ending({}, parts))
        assert (await jobs.result(done)).content == parts["result"]
        await redis.close()

    asyncio.run(use())


def test_a_job_takes_no_more_of_redis_than_it_counts_for(redis_server, tmp_path):
    async def use():
        redis = RedisClient(redis_server.url, 60)
        head = await upload(open_jobs(tmp_path, redis), os.urandom(5 << 20))
        await redis.close()
        return head.size

    size, client = asyncio.run(use()), redis_server.client
    assert (
        size < sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) < 1.05 * size
    )
