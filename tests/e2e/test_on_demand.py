"""A real service with no named model, behind a hub and a registry on loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.fixtures import service
from tests.fixtures.firefox import write_firefox_model
from tests.fixtures.hub import Hub, own_cache
from tests.fixtures.published import write_marian
from tests.fixtures.registry import Registry

OPUS = "Helsinki-NLP/opus-mt-en-fi"
MODELS = {"de": "firefox/en-de", "fr": "firefox/en-fr", "es": "firefox/en-es", "fi": OPUS}


def test_models_come_on_demand_take_turns_and_outlive_a_decoder(tmp_path):
    with Hub() as hub, Registry() as registry:
        hub.publish(OPUS, write_marian(tmp_path / "fi", "en", "fi"))
        for seed, code in enumerate(["de", "fr", "es"]):
            pair = "en", code
            folder = write_firefox_model(tmp_path / code, pair=pair, seed=seed, words_only=True)
            registry.publish(folder, pair)
        environment = service.clean_environment(
            **hub.variables(tmp_path / "hub"),
            **registry.variables(),
            **own_cache(tmp_path / "cache"),
            TOLKA_CATALOGUE="firefox,opus",
            TOLKA_DATA_DIR=str(tmp_path / "data"),
            TOLKA_KV_CACHE_MB="4",
            TOLKA_MODEL_MEMORY_MB="9",
            TOLKA_SELF_TEST="false",  # seeded models write nonsense
        )
        del environment["TOLKA_MODEL"]
        flags = "--decoders", 1, "--device", "cpu", "--precision", "int8"
        with service.serving(tmp_path, *flags, env=environment) as running:

            def translate(target):
                request = {"text": "The house.", "source_lang": "en", "target_lang": target}
                request |= {"raw": True, "cache": False}
                reply = httpx.post(f"{running.url}/translate", json=request, timeout=120)
                assert reply.status_code == 200, reply.text
                return reply.json()["translations"][0]["text"]

            def states():
                listed = httpx.get(f"{running.url}/models").json()["models"]
                by_name = {model["name"]: model["state"] for model in listed}
                return [by_name[name] for name in MODELS.values()]

            service.wait_for(lambda: states() == ["loaded", *["available"] * 3], "the first pair")
            assert hub.downloads() == []

            with ThreadPoolExecutor(8) as clients:
                hub.faults[".bin"] = "stall"
                finnish = [clients.submit(translate, "fi") for _ in range(3)]
                service.wait_for(lambda: states()[-1] == "downloading", "the download")
                assert translate("de")
                hub.resume.set()
                assert len({each.result() for each in finnish}) == 1
                expected = list(map(translate, MODELS))
                assert len(set(expected)) == len(MODELS)
                service.wait_for(lambda: set(states()) == {"loaded", "downloaded"}, "an eviction")

                [decoder] = service.replicas(running.url, "decoder")
                os.kill(decoder["pid"], signal.SIGSTOP)  # so that it has segments when it dies
                answers = clients.map(translate, [*MODELS] * 8)
                time.sleep(2)
                os.kill(decoder["pid"], signal.SIGKILL)
                assert list(answers) == expected * 8
                service.wait_for(lambda: service.retries(running.url), "a retry", seconds=30)

        weights = [path for _, path in registry.requests if "/model." in path]
        assert len(weights) == len(set(weights)) == 3
        assert hub.downloads().count("pytorch_model.bin") == 1
