"""A real service with more models than its replicas can hold."""

import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.fixtures import service
from tests.fixtures.toy import NUMBERS, write_toy_checkpoint


def test_models_take_turns_in_the_budget_and_a_killed_decoder_loses_nothing(tmp_path):
    pairs = list(itertools.permutations(("en", "de", "zh"), 2))
    flags = ["--decoders", 2, "--precision", "int8"]
    for seed, pair in enumerate(pairs):
        flags += ["--model", write_toy_checkpoint(tmp_path / "-".join(pair), pair, seed=seed)]
    environment = service.clean_environment(  # a decoder has room for two toys
        TOLKA_DATA_DIR=str(tmp_path / "data"),
        TOLKA_KV_CACHE_MB="4",
        TOLKA_MODEL_MEMORY_MB="9",
        TOLKA_SELF_TEST="false",
    )
    with service.serving(tmp_path, *flags, env=environment) as running:

        def translate(pair):
            source, target = pair
            request = {"text": NUMBERS[source][1], "source_lang": source, "target_lang": target}
            request |= {"raw": True, "cache": False}
            reply = httpx.post(f"{running.url}/translate", json=request, timeout=120)
            assert reply.status_code == 200, reply.text
            return reply.json()["translations"][0]["text"]

        expected = list(map(translate, pairs))
        decoders = service.replicas(running.url, "decoder")
        assert [len(decoder["models"]) for decoder in decoders] == [2, 2]
        with ThreadPoolExecutor(12) as clients:
            answers = clients.map(translate, pairs * 10)
            found = [next(answers)]
            os.kill(decoders[0]["pid"], signal.SIGKILL)
            assert [*found, *answers] == expected * 10
