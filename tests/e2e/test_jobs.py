"""A job in `tolka serve`, with real Ray and Redis, through a restart and two kills."""

import itertools
import os
import signal

import httpx
import pytest

import tolka
from tests.fixtures.service import clean_environment, free_port, replicas, serving, wait_for
from tests.fixtures.toy import NUMBERS, write_toy_checkpoint
from tests.service.gateway.calls import metric
from tests.service.jobs.calls import describe, result, submit

COUNT = 2000
OPTIONS = {"source_lang": "en", "raw": True, "beam_size": 4}  # raw: one segment for each line
STAGE = 400  # sentences between one event and the next
SENTENCES = itertools.islice(itertools.permutations(NUMBERS["en"], 5), COUNT)  # all different
FILE = "".join(" ".join(words) + "\n\n" for words in SENTENCES).encode()


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_toy_checkpoint(tmp_path_factory.mktemp("toy"), train=True)


@pytest.mark.parametrize("store", ["redis", pytest.param("sqlite", marks=pytest.mark.slow)])
def test_a_job_survives_a_restart_and_the_death_of_its_gateway_and_its_decoder(
    request, toy, tmp_path, store
):
    arguments = ["--model", toy, "--device", "cpu", "--gateways", 1, "--decoders", 1]
    if store == "redis":
        arguments += ["--redis-url", request.getfixturevalue("redis_server").url]
    # With 4 beams, 8 rows let the job run one sentence at a time. Otherwise it would be done
    # before the first event.
    settings = {"BATCH_ROWS": 8, "JOB_LEASE": 2, "REDIS_TIMEOUT": 60, "DATA_DIR": tmp_path / "data"}
    env = clean_environment(**{f"TOLKA_{name}": str(value) for name, value in settings.items()})
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def await_done(count):
        wait_for(lambda: describe(http, id)["done"] >= count, f"{count} sentences")
        job = describe(http, id)
        assert job["status"] == "running" and job["done"] < job["total"] == COUNT
        return job["done"]

    with httpx.Client(base_url=url, timeout=60, verify=False) as http:
        with serving(tmp_path, *arguments, env=env, port=port):
            id = submit(http, FILE, "numbers.md", cache=False, **OPTIONS)
            await_done(1)

        with serving(tmp_path, *arguments, env=env, port=port) as service:
            [gateway], [decoder] = (replicas(url, name) for name in ("gateway", "decoder"))
            before_kill = await_done(describe(http, id)["done"] + STAGE)
            assert "job_taken_over" not in service.output()  # the restart cost no try
            decoded = metric(http, "tolka_stage_seconds_count", stage="decoder")
            os.kill(gateway["pid"], signal.SIGKILL)
            wait_for(lambda: "job_taken_over" in service.output(), "another gateway")
            await_done(describe(http, id)["done"] + 1)
            os.kill(decoder["pid"], signal.SIGKILL)
            wait_for(lambda: describe(http, id)["status"] == "done", "the job's end")
            translated = result(http, id).content
            since_kill = metric(http, "tolka_stage_seconds_count", stage="decoder") - decoded
            assert metric(http, "tolka_retries_total") > 0

    assert since_kill < COUNT - before_kill + STAGE / 2  # from zero, it would be COUNT
    with tolka.Translator(model=[str(toy)], device="cpu") as translator:
        whole = translator.translate_file(FILE, "numbers.md", "de", **OPTIONS)
    assert translated == whole.content
    assert translated.startswith(b"null eins zwei drei vier\n\n")
