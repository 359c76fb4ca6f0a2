"""Workers that share a real store, and are stopped, cut off and crowded."""

import asyncio
import time
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.fixtures.backends import Gate, Reverser, pipeline_of
from tests.fixtures.waiting import eventually
from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.jobs import turns, worker
from tolka.jobs.models import ModelFilter
from tolka.jobs.run import Services
from tolka.jobs.worker import Worker
from tolka.models.offered import Offered
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline
from tolka.results import TranslationWarning
from tolka.settings.jobs import JobSettings
from tolka.store.jobs.record import JOBS, JobRequest, pack_ending, pack_head
from tolka.store.jobs.store import JobStore
from tolka.store.metering import Metering
from tolka.store.records import Records
from tolka.store.redis_client import RedisClient
from tolka.store.redis_table import RedisTable
from tolka.store.sqlite_table import SqliteTable
from tolka.store.stores import Stores

LEASE = 0.3
RAW = Options("de", "en", raw=True)  # one segment for each paragraph, and no repairs


def lines(count, word="Line"):
    return "".join(f"{word} {number}.\n\n" for number in range(count)).encode()


def kind_of(method, record=None, replaced=None, appended=None):
    """A table's method, or for a swap, what it does to the job."""
    if method != "swap":
        return method
    if record.revision == 1:
        return "create"
    return "finish" if record.expires else "append" if appended else "update"


class Link:
    """A gateway's way to the table. While it is cut, the gateway looks dead to the others."""

    def __init__(self, table):
        self.table = table
        self.is_cut = False
        self.lose_answer_to = None  # as `kind_of` names it; its next call is made and then fails
        self.refuses = lambda kind: False

    def __getattr__(self, name):
        async def call(*arguments, **options):
            kind = kind_of(name, *arguments)
            if self.is_cut or self.refuses(kind):
                raise JOBS.unavailable("the link is cut")
            answer = await getattr(self.table, name)(*arguments, **options)
            if self.lose_answer_to == kind:
                self.lose_answer_to = None
                raise JOBS.unavailable("the answer is lost")
            return answer

        return call


class Gateway(AsyncExitStack):
    def __init__(self, service, backend, slots, model):
        super().__init__()
        self.gate, self.link = Gate(backend), Link(service.table)
        settings = JobSettings(job_lease=LEASE, job_slots=slots)
        self.jobs = JobStore(Records(self.link), settings)
        memories = SimpleNamespace(delete_expired=lambda: asyncio.sleep(0))
        stores = Stores(None, memories, self.jobs, keys={}, usage=SimpleNamespace(add=service.bill))
        metering = Metering(stores.keys, stores.usage)
        pipeline = pipeline_of(service.checkpoints, self.gate)
        self.worker = Worker(
            Services(pipeline, Offered(service.checkpoints), model, stores, metering), settings
        )


class Service(AsyncExitStack):
    def __init__(self, table, served_checkpoints):
        super().__init__()
        self.table, self.checkpoints = table, served_checkpoints
        self.jobs = JobStore(Records(table), JobSettings())
        self.billed = []

    def bill(self, owner, pair, characters, requests):
        self.billed.append(characters)

    async def start(self, passes=None, slots=4, backend=None, model="1"):
        """With `passes`, the model answers so many segments, and then waits for `gate.open`."""
        gateway = await self.enter_async_context(Gateway(self, backend or Reverser(), slots, model))
        gateway.gate.open, gateway.gate.free_passes = passes is None, passes or 0
        ready = asyncio.ensure_future(asyncio.sleep(0))
        await gateway.enter_async_context(gateway.worker.running(ready))
        self.callback(setattr, gateway.link, "is_cut", False)  # or its shutdown would wait
        return gateway

    async def submit(self, content, owner="anna", models=None, through=None):
        arguments = JobRequest(RAW), models or self.checkpoints[0].name, nullcontext()
        return await (through or self).jobs.create(owner, "a.md", content, *arguments, len(content))

    async def wait(self, job, **expected):
        async with asyncio.timeout(60):
            while not expected.items() <= vars(head := await self.head(job)).items():
                await asyncio.sleep(0.01)
        return head

    async def head(self, job):
        return await self.jobs.head(job.owner, job.id)

    async def assert_translates(self, job, content):
        file = await self.jobs.result(await self.wait(job, status="done"))
        direct, _ = await pipeline_of(self.checkpoints, Reverser()).translate_file(
            content, "a.md", RAW
        )
        assert file == direct
        assert file.content != content


@pytest.fixture
async def on_redis(redis_server, served_checkpoints):
    client = RedisClient(redis_server.url, 60)
    async with Service(RedisTable(JOBS, client), served_checkpoints) as service:
        yield service
    await client.close()


@pytest.fixture
async def on_sqlite(tmp_path, served_checkpoints):
    table = SqliteTable(JOBS, tmp_path, ThisProcess().node_count)
    async with Service(table, served_checkpoints) as service:
        yield service


@pytest.fixture(params=["on_sqlite", "on_redis"])
def service(request):
    return request.getfixturevalue(request.param)


def asked(gateway):
    return sum(request.background for request in gateway.gate.requests)


async def test_a_dead_workers_job_goes_on_from_where_it_was(service, caplog):
    job, first = await service.submit(lines(50)), await service.start(passes=30)
    await service.wait(job, done=30, total=50)
    first.link.is_cut = True
    second = await service.start(passes=0)
    await eventually(lambda: asked(second))
    assert await service.wait(job, status="running", done=30)
    assert caplog.messages.count("job_taken_over") == 1
    second.gate.open = True
    await service.assert_translates(job, lines(50))
    assert asked(second) == 20

    # The first one wakes up with another translation, which is neither stored nor billed.
    done = await service.head(job)
    first.gate.open, first.link.is_cut = True, False
    await asyncio.sleep(LEASE)
    await first.aclose()
    assert await service.head(job) == done
    assert service.billed == [done.characters]


async def test_a_pause_of_all_workers_ends_no_lease(on_sqlite):
    job, busy = await on_sqlite.submit(lines(1)), await on_sqlite.start(passes=0)
    await eventually(lambda: busy.gate.waiting)
    other = await on_sqlite.start()
    busy.link.is_cut = True  # so that the other one is the first to look after the pause
    await asyncio.sleep(LEASE / 4)
    time.sleep(2 * LEASE)
    await asyncio.sleep(LEASE / 4)
    busy.link.is_cut, busy.gate.open = False, True
    await on_sqlite.wait(job, status="done")
    assert asked(other) == 0


async def test_a_large_job_has_time_to_store_its_result(on_sqlite, monkeypatch):
    monkeypatch.setattr(worker, "_BYTES_PER_LEASE", 2000)
    large, small = await on_sqlite.submit(lines(5000)), await on_sqlite.submit(lines(1))
    for job in (large, small):
        await on_sqlite.jobs.queue.claim(job, "a silent worker", job.models)
    await on_sqlite.start()
    await on_sqlite.wait(small, status="done")
    assert (await on_sqlite.head(large)).worker == "a silent worker"


async def test_a_new_model_uses_none_of_the_old_ones_answers(on_sqlite):
    job, old = await on_sqlite.submit(lines(10)), await on_sqlite.start(passes=5)
    await on_sqlite.wait(job, done=5)
    await old.aclose()
    new = await on_sqlite.start(model="2")
    await on_sqlite.wait(job, status="done")
    assert asked(new) == 10


async def test_a_job_for_other_models_waits_for_their_service_at_first(on_sqlite, monkeypatch):
    theirs = await on_sqlite.submit(lines(1), models="other")
    for leases, status in (1000, "queued"), (1, "done"):
        monkeypatch.setattr(worker, "_LEASES_FOR_OTHER_MODELS", leases)
        await on_sqlite.start()
        await on_sqlite.wait(await on_sqlite.submit(lines(1)), status="done")
        assert await on_sqlite.wait(theirs, status=status)


def test_a_long_queue_is_left_to_a_service_that_works_on_it(served_checkpoints, monkeypatch):
    clock = iter([0, 1000, 1001, 1301])
    monkeypatch.setattr("tolka.jobs.models.time", SimpleNamespace(monotonic=clock.__next__))
    running, waiting = (
        SimpleNamespace(id=id, models="other", source_lang="en", target_lang="de") for id in "ab"
    )
    ours = ModelFilter(Offered(served_checkpoints), patience=300).ours
    assert ours([running, waiting], {"a": 0, "b": 0}) == []
    assert ours([running, waiting], {"a": 0, "b": 1000}) == []
    assert ours([waiting], {"b": 1001}) == []  # between two of its jobs
    assert ours([waiting], {"b": 1301}) == [waiting]


async def test_a_write_with_an_old_head_changes_nothing_and_revives_nothing(service):
    queue, job = service.jobs.queue, await service.submit(lines(1))
    stale = await queue.claim(job, "one", job.models)
    assert await queue.claim(job, "two", job.models) is None
    current = await queue.claim(await queue.requeue(stale), "two", job.models)
    file, _ = await pipeline_of(service.checkpoints, Reverser()).translate_file(
        lines(1), "a.md", RAW
    )

    async def write_with(head):
        assert await queue.save(head, 1, 1, b"segments") is None
        assert await queue.finish(head, pack_ending(file, 1)) is None
        assert [await queue.part(job.id, name) for name in ("segments", "result")] == [b"", b""]

    await write_with(stale)
    assert await queue.unfinished() == [current]
    await service.jobs.delete(current)
    await write_with(current)
    assert await service.table.select() == await queue.unfinished() == []


async def test_shutdowns_cost_no_work(service, caplog):
    job = await service.submit(lines(20))
    for passes in (10, 0, 0, 0, 0):
        gateway = await service.start(passes)
        await eventually(lambda gateway=gateway: gateway.gate.waiting == 10)
        await service.wait(job, done=10)
        await gateway.aclose()
        head = await service.head(job)
        assert (head.status, head.done) == ("queued", 10)
    assert "job_taken_over" not in caplog.messages


async def test_a_job_survives_any_number_of_deaths(on_sqlite):
    job = await on_sqlite.submit(lines(10))
    for done in range(1, 6):
        gateway = await on_sqlite.start(passes=1)
        await on_sqlite.wait(job, done=done)
        gateway.link.is_cut = True
    await on_sqlite.start()
    await on_sqlite.assert_translates(job, lines(10))


async def test_a_job_waits_for_engines_that_are_not_ready(on_sqlite):
    job, gateway = await on_sqlite.submit(lines(1)), await on_sqlite.start()
    gateway.gate.error = TolkaError("The service is changing its model.", "not_ready", 503)
    await eventually(lambda: asked(gateway) > 5)
    assert not (await on_sqlite.head(job)).has_ended
    gateway.gate.error = None
    await on_sqlite.assert_translates(job, lines(1))


async def test_an_outage_of_redis_costs_no_work(on_redis, redis_server):
    job, busy = await on_redis.submit(lines(20)), await on_redis.start(passes=5)
    await on_redis.wait(job, done=5)
    idle = await on_redis.start()
    await asyncio.sleep(LEASE / 2)
    redis_server.kill()
    busy.gate.open = True
    await asyncio.sleep(2 * LEASE)
    redis_server.start()
    await eventually(lambda: on_redis.billed)
    await on_redis.assert_translates(job, lines(20))
    assert (asked(busy), asked(idle)) == (20, 0)


@pytest.mark.parametrize("write", ["update", "finish"])
async def test_a_write_whose_answer_is_lost_is_billed_once(on_sqlite, write, caplog):
    await on_sqlite.submit(lines(3))
    gateway = await on_sqlite.start(passes=0)
    gateway.link.lose_answer_to = write  # the first update is the claim
    await eventually(lambda: gateway.gate.waiting)
    assert "job_taken_over" not in caplog.messages
    gateway.gate.open = True
    await eventually(lambda: on_sqlite.billed)
    await gateway.aclose()
    assert (gateway.link.lose_answer_to, len(on_sqlite.billed), asked(gateway)) == (None, 1, 3)


async def test_an_upload_that_was_stored_but_not_confirmed_is_deleted(on_sqlite):
    gateway = await on_sqlite.start()
    gateway.link.lose_answer_to = "create"
    with pytest.raises(TolkaError):
        await on_sqlite.submit(lines(1), through=gateway)
    kept = await on_sqlite.wait(await on_sqlite.submit(lines(1), through=gateway), status="done")
    assert await on_sqlite.jobs.heads() == [kept]


async def test_a_store_with_room_for_heads_only_keeps_the_lease(on_sqlite, caplog):
    job, busy = await on_sqlite.submit(lines(5)), await on_sqlite.start(passes=3)
    busy.link.refuses = lambda kind: kind in ("finish", "append")
    await on_sqlite.wait(job, done=3)
    idle = await on_sqlite.start()
    await asyncio.sleep(2 * LEASE)
    busy.link.refuses, busy.gate.open = lambda *_: False, True
    await on_sqlite.assert_translates(job, lines(5))
    assert (asked(idle), caplog.messages.count("job_not_saved")) == (0, 1)


async def test_an_expired_job_that_cannot_be_deleted_stops_no_other(on_sqlite):
    expired = await on_sqlite.submit(lines(1))
    queue = JobStore(Records(on_sqlite.table), JobSettings.model_construct(job_ttl=0)).queue
    await queue.fail(expired, TolkaError("Broken.", "broken"))
    job, gateway = await on_sqlite.submit(lines(1)), await on_sqlite.start()
    gateway.link.refuses = lambda kind: kind == "delete"
    await on_sqlite.assert_translates(job, lines(1))


async def test_what_cannot_be_stored_ends_the_job(on_sqlite, monkeypatch):
    translate = Pipeline.translate_file

    async def with_half_a_character(self, content, *arguments, **options):
        if content == b"error":
            raise TolkaError("Bad key \ud800.", "bad_file")
        file, usage = await translate(self, content, *arguments, **options)
        return replace(file, warnings=(TranslationWarning("code", "\ud800"),)), usage

    monkeypatch.setattr(Pipeline, "translate_file", with_half_a_character)
    await on_sqlite.start()
    await on_sqlite.wait(await on_sqlite.submit(b"error"), error_message="Bad key ?.")
    await on_sqlite.wait(await on_sqlite.submit(lines(1)), error_code="internal_error")


async def test_an_unexpected_error_fails_the_job_and_quotes_nothing(on_sqlite, caplog):
    job, gateway = await on_sqlite.submit(lines(1)), await on_sqlite.start()
    gateway.gate.error = ValueError("the user's text")
    head = await on_sqlite.wait(job, status="failed", error_code="internal_error")
    assert job.id in head.error_message and "user's text" not in head.error_message
    assert "job_failure" in caplog.messages
    assert await on_sqlite.table.part_names(job.id) == set()


async def test_one_keys_jobs_leave_slots_for_other_keys(on_sqlite):
    many = [await on_sqlite.submit(lines(1), "anna") for _ in range(5)]
    await on_sqlite.start(passes=0)
    await on_sqlite.wait(many[1], status="running")
    for owner in ("ben", "carl"):
        await on_sqlite.wait(await on_sqlite.submit(lines(1), owner), status="running")
    statuses = [head.status for head in await on_sqlite.jobs.heads("anna")]
    assert statuses == ["running"] * 2 + ["queued"] * 3


async def test_keys_take_turns_at_a_slot(on_sqlite):
    for owner in ["anna"] * 3 + ["ben"] * 2 + ["carl"]:
        last = await on_sqlite.submit(lines(1), owner)
    await on_sqlite.start(slots=1)
    await eventually(lambda: len(on_sqlite.billed) == 6)
    ended = sorted(await on_sqlite.jobs.heads(), key=lambda head: head.expires)
    assert [head.owner for head in ended] == ["anna", "ben", last.owner, "anna", "ben", "anna"]


async def test_a_long_job_makes_room_for_another_key_and_then_goes_on(on_sqlite, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    long, gateway = await on_sqlite.submit(lines(50)), await on_sqlite.start(passes=30, slots=1)
    await on_sqlite.wait(long, done=30)
    short = await on_sqlite.submit(lines(1, "Word"), "ben")
    await on_sqlite.wait(short, status="running")
    assert await on_sqlite.wait(long, status="queued", done=30)
    await eventually(lambda: gateway.gate.waiting == 1)
    gateway.gate.requests.clear()
    gateway.gate.open = True
    await on_sqlite.assert_translates(long, lines(50))
    assert asked(gateway) == 20


async def test_no_job_makes_room_for_a_key_that_another_worker_serves(on_sqlite, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    for owner in ("anna", "ben"):
        job, gateway = await on_sqlite.submit(lines(3), owner), await on_sqlite.start(1, slots=1)
        await on_sqlite.wait(job, done=1)
    await on_sqlite.submit(lines(1), "anna")
    await asyncio.sleep(3 * LEASE)
    assert asked(gateway) == 3  # ben's job was never started again


async def test_redis_gets_a_large_file_in_pieces_and_keeps_none_that_it_does_not_commit(
    on_redis, redis_server
):
    content = bytes(range(256)) * 4096  # exactly four pieces
    job = await on_redis.submit(content)
    assert await on_redis.jobs.queue.source(job) == content
    assert not await on_redis.table.swap(pack_head(job), {"result": [content]}, {})
    await on_redis.head(job)  # follows the clean-up on the same connection
    lifetimes = [redis_server.client.ttl(key) for key in redis_server.client.scan_iter()]
    assert lifetimes == [-1] * 6  # three indexes, the request, the source and the reserve


@pytest.mark.parametrize(
    ("policy", "code"), [("volatile-lru", "jobs_unavailable"), ("allkeys-lru", "jobs_unsafe")]
)
async def test_a_redis_that_could_lose_a_file_does_not_accept_it(
    on_redis, redis_server, policy, code
):
    kept = await on_redis.submit(lines(1))
    used = redis_server.client.info("memory")["used_memory"]
    redis_server.client.config_set("maxmemory", used + 2_000_000, "maxmemory-policy", policy)
    with pytest.raises(TolkaError) as refusal:
        await on_redis.submit(b"x" * 5_000_000)
    assert refusal.value.code == code
    assert await on_redis.jobs.heads() == [kept]
