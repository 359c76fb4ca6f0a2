"""POST /inspect on t5-small, with its limits."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import numpy as np
import psutil
import pytest

from tests.fixtures.app import serving
from tests.fixtures.published import ENGLISH
from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import eventually, wait_until
from tests.service.gateway.calls import (
    HAUS,
    HOUSE,
    admin,
    bearer,
    make_key,
    refusal,
    translate,
    upload,
)
from tests.service.gateway.conftest import connect
from tests.service.gateway.inspection.oracle import (
    check_against_transformers,
    check_arithmetic,
    check_search,
)
from tests.service.gateway.test_file_pool import has_ended, workers
from tolka.gateway.app import create_app
from tolka.gateway.inspection.inspector import MAX_IN_LINE, Inspector, _Pool
from tolka.models.named import open_named
from tolka.models.offered import Offered
from tolka.pipeline.local import LocalBackend
from tolka.settings import Settings

ANIMAL = "The animal did not cross the street because it was tired"


def inspect(http, key=None, **fields):
    return http.post("/inspect", json=HOUSE | fields, headers=bearer(key))


@pytest.mark.parametrize("beams", [1, 4])
def test_t5_small_agrees_with_transformers(http, served_checkpoints, beams):
    report = inspect(http, text=ANIMAL, beam_size=beams, vectors=True).raise_for_status().json()
    check_against_transformers(report, served_checkpoints[0])
    check_arithmetic(report)
    check_search(report)
    assert report["target_tokens"][:2] == ["▁Das", "▁Tier"]
    assert report["steps"][1]["candidates"][0]["token"] == "▁Tier"
    assert not np.triu(report["decoder_attention"], 1).any()
    start, end = report["text_span"]
    assert "".join(report["source_tokens"][start:end]) == f" {ANIMAL}".replace(" ", "▁")


def test_the_translation_is_that_of_a_raw_request_in_float32(
    http, served_checkpoints, running_app, request
):
    backend = LocalBackend(served_checkpoints, Settings(precision="float32").engine_options())
    request.addfinalizer(backend.close)
    with running_app(wrap=lambda _: backend) as url, connect(url) as raw:
        for text, beam_size in zip(ENGLISH, (1, 2, 3, 8), strict=False):
            fields = {"text": text, "beam_size": beam_size}
            [expected] = translate(raw, raw=True, **fields).json()["translations"]
            assert inspect(http, **fields).json()["translation"] == expected["text"]


def test_the_reply_is_compressed_only_for_a_client_that_takes_that(http):
    packed = inspect(http)
    plain = http.post("/inspect", json=HOUSE, headers={"Accept-Encoding": "identity"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert "Content-Encoding" not in plain.headers
    assert plain.json() == packed.json()
    assert (plain.json()["translation"], plain.json()["vectors"]) == (HAUS, None)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": " \n"}, (400, "invalid_request")),
        ({"text": ["One.", "Two."]}, (400, "invalid_request")),
        ({"text": "house " * 65, "source_lang": "en"}, (413, "segment_too_long")),
        ({"text": "x" * 1001}, (413, "segment_too_long")),
        ({"beam_size": 9}, (400, "invalid_request")),
        ({"format": "html"}, (400, "unknown_field")),
        ({"model": "other"}, (400, "unknown_model")),
        ({"target_lang": "ja"}, (400, "unsupported_language")),
        ({"source_lang": "de"}, (400, "unsupported_language")),
        ({"text": "Дом очень маленький, а сад за ним тихий."}, (400, "unsupported_language")),
    ],
)
def test_bad_input_is_refused(http, fields, expected):
    assert refusal(inspect(http, **fields)) == expected


@pytest.mark.parametrize("text", ["house " * 64, "\u200b", "</s> 🙂"])
def test_odd_text_within_the_limits_is_inspected(http, text):
    report = inspect(http, text=text, source_lang="en", vectors=True).raise_for_status().json()
    assert report["source_tokens"].count("</s>") == 1


def test_a_chat_model_is_refused(chat_gateway):
    assert refusal(inspect(chat_gateway(), source_lang="en")) == (400, "not_inspectable")


def test_a_pair_that_goes_through_english_is_refused_with_its_legs(tmp_path, request):
    pairs = ("fr", "en"), ("en", "de")
    folders = [str(write_toy_checkpoint(tmp_path / pair[0], pair)) for pair in pairs]
    settings = Settings(model=folders, data_dir=tmp_path, precision="float32", self_test=False)
    checkpoints = open_named(settings)
    backend = LocalBackend(checkpoints, settings.engine_options())
    request.addfinalizer(backend.close)
    with serving(create_app(settings, Offered(checkpoints), backend)) as url, connect(url) as http:
        response = inspect(http, text="un deux", source_lang="fr")
    assert refusal(response) == (400, "unsupported_language")
    assert "Inspect fr to en or en to de." in response.text


def test_a_model_that_is_too_large_is_refused_by_name_with_no_worker(gateway):
    http, before = gateway(inspect_memory_mb=1200), workers()
    response = inspect(http)
    assert refusal(response) == (400, "not_inspectable")
    assert "t5-small" in response.text and "TOLKA_INSPECT_MEMORY_MB" in response.text
    assert workers() <= before


def test_the_time_limit(gateway):
    response = inspect(gateway(inspect_timeout=0.01))
    assert refusal(response) == (413, "too_large")
    assert "TOLKA_INSPECT_TIMEOUT" in response.text


def test_it_counts_as_a_translation(gateway):
    http, characters = gateway(admin_key="admin"), len(HOUSE["text"])
    key = make_key(http, characters_per_month=characters + 5)["key"]
    assert refusal(inspect(http)) == (401, "missing_key")
    assert refusal(inspect(http, key, target_lang="ja"))[0] == 400
    assert inspect(http, key).is_success
    assert refusal(inspect(http, key)) == (429, "quota_exceeded")
    [row] = wait_until(lambda: admin(http, "GET", "usage").json()["usage"])
    assert (row["characters"], row["requests"], row["target_lang"]) == (characters, 1, "de")


async def test_a_hang_up_leaves_the_line_and_keeps_the_worker(running_app, monkeypatch):
    asked, left, begun = [], [], []
    real_inspect, real_take = Inspector.inspect, _Pool._take

    async def noted_inspect(self, text, *rest):
        asked.append(text)
        try:
            return await real_inspect(self, text, *rest)
        finally:
            left.append(text)

    with running_app(inspect_timeout=600, request_timeout=600) as url, connect(url) as http:
        before = workers()
        assert inspect(http).is_success
        [worker] = map(psutil.Process, workers() - before)
        monkeypatch.setattr(Inspector, "inspect", noted_inspect)
        monkeypatch.setattr(_Pool, "_take", lambda self: begun.append(1) or real_take(self))
        worker.suspend()
        try:
            async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as client:
                for count in range(1, MAX_IN_LINE + 2):
                    request = asyncio.create_task(client.post("/inspect", json=HOUSE))
                    await eventually(lambda count=count: begun and len(asked) == count)
                    request.cancel()
                    await eventually(lambda count=count: len(left) == count)
        finally:
            worker.resume()
        assert inspect(http).json()["translation"] == HAUS
        assert len(begun) == 2  # the first that was abandoned, and this one
        assert workers() - before == {worker.pid}


def test_one_worker_has_a_short_line_and_holds_up_no_translation(running_app):
    with running_app(inspect_timeout=600) as url, connect(url) as http:
        before = workers()
        assert inspect(http).is_success
        [worker] = map(psutil.Process, workers() - before)
        assert worker.nice() == min(os.nice(0) + 10, 19)
        with ThreadPoolExecutor(MAX_IN_LINE + 1) as threads:
            worker.suspend()
            try:
                asked = [threads.submit(inspect, http) for _ in range(MAX_IN_LINE + 1)]
                refused = next(as_completed(asked)).result()
                assert translate(http).json()["translations"][0]["text"] == HAUS
                assert upload(http).is_success
            finally:
                worker.resume()
        assert refusal(refused) == (503, "overloaded") and "Retry-After" in refused.headers
        assert sum(each.result().is_success for each in asked) == MAX_IN_LINE
    wait_until(lambda: has_ended(worker.pid))
