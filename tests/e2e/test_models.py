"""Models trained here, and models of the published families, behind the HTTP API in int8."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest

from tests.fixtures import app, firefox, published, service
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tolka.gateway.app import create_app
from tolka.models.named import open_named
from tolka.models.offered import Offered
from tolka.pipeline.local import LocalBackend
from tolka.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


@pytest.fixture(scope="module")
def english_to_german(tmp_path_factory):
    return str(write_toy_checkpoint(tmp_path_factory.mktemp("en-de"), ("en", "de"), train=True))


def translate(url, **request):
    reply = httpx.post(f"{url}/translate", json={**request, "cache": False}, timeout=120)
    assert reply.status_code == 200, reply.text
    return reply.json()["translations"]


@contextmanager
def gateway_without_ray(model, precision, data_dir):
    settings = Settings(model=[str(model)], precision=precision, data_dir=data_dir)
    checkpoints = open_named(settings)
    with closing(LocalBackend(checkpoints, settings.engine_options())) as backend:
        gateway = create_app(settings, Offered(checkpoints), backend)
        with app.serving(gateway) as url:
            yield url


def test_the_papers_model_trained_here_translates_through_the_int8_engine(
    english_to_german, tmp_path
):
    sources, answers = zip(*toy_sentences(40), strict=True)
    with gateway_without_ray(english_to_german, "int8", tmp_path) as url:
        for beams in (1, 4):
            found = translate(url, text=sources, target_lang="de", beam_size=beams)
            assert tuple(translation["text"] for translation in found) == answers


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("write", [firefox.copy_toy, firefox.write_split_toy])
def test_firefoxs_toy_gives_marians_lines_over_http(write, precision, tmp_path, tmp_path_factory):
    sources, answers = zip(*firefox.toy_lines(), strict=True)
    with gateway_without_ray(write(tmp_path_factory.mktemp("toy")), precision, tmp_path) as url:
        found = translate(url, text=sources, target_lang="de")
    assert tuple(translation["text"] for translation in found) == answers


def test_several_models_and_a_pivot_under_mixed_load(english_to_german, tmp_path):
    chinese = str(write_toy_checkpoint(tmp_path / "zh-en", ("zh", "en"), train=True))
    marian = str(published.write_marian(tmp_path / "marian", "en", "fr"))
    m2m = str(published.write_m2m(tmp_path / "m2m"))
    models = [chinese, english_to_german, marian, f"{m2m}=de:es+it"]
    flags = ["--precision", "int8", *(word for model in models for word in ("--model", model))]

    known = [  # a request, its answer, and its models
        (
            {"text": text, "source_lang": source, "target_lang": pair[1], "beam_size": beams},
            answer,
            used,
        )
        for source, pair, used in [
            ("auto", ("zh", "de"), [chinese, english_to_german]),
            ("zh-CN", ("zh", "en"), [chinese]),
            ("en", ("en", "de"), [english_to_german]),
        ]
        for beams in (1, 4)
        for text, answer in toy_sentences(8, pair, seed=beams)
    ]
    environment = service.clean_environment(
        TOLKA_DATA_DIR=str(tmp_path / "data"), TOLKA_KV_CACHE_MB="16"
    )
    with service.serving(tmp_path, *flags, env=environment) as running:
        # Random weights write nonsense, but must write the same nonsense alone and under load.
        for source, target, model in [("en", "fr", marian), ("de", "es", m2m), ("de", "it", m2m)]:
            for text in published.ENGLISH[:3]:
                request = {"text": text, "source_lang": source, "target_lang": target, "raw": True}
                known.append((request, translate(running.url, **request)[0]["text"], [model]))
        load = random.Random(0).sample(known * 2, 2 * len(known))
        with ThreadPoolExecutor(16) as clients:
            found = list(clients.map(lambda job: translate(running.url, **job[0])[0], load))
        languages = httpx.get(f"{running.url}/languages", timeout=60).json()

    assert [(t["text"], t["models"]) for t in found] == [(text, used) for _, text, used in load]
    assert {row["code"]: row["targets"] for row in languages if row["targets"]} == {
        "zh": ["de", "en", "fr"],
        "en": ["de", "fr"],
        "de": ["es", "it"],
    }


def test_firefoxs_toy_gives_marians_lines_on_a_cluster(tmp_path):
    sources, answers = zip(*firefox.toy_lines(), strict=True)
    environment = service.clean_environment(TOLKA_DATA_DIR=str(tmp_path / "data"))
    flags = ["--precision", "int8", "--model", str(firefox.TOY)]
    with service.serving(tmp_path, *flags, env=environment) as running:
        found = translate(running.url, text=sources, source_lang="en", target_lang="de")
    assert tuple(translation["text"] for translation in found) == answers
