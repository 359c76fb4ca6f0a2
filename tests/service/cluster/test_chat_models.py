"""Which engines a service with chat models has, and what they load."""

import pytest

from tests.fixtures.service import clean_environment, run_tolka
from tests.fixtures.toy import write_toy_checkpoint
from tolka.cluster.deployments.edition import edition_of
from tolka.cluster.local import launcher
from tolka.cluster.planning import layout
from tolka.cluster.secret_settings import secret_variables
from tolka.models.named import open_named
from tolka.models.offered import download_ahead, needs_engines, offered_by
from tolka.settings import Settings

CHAT = "big@http://127.0.0.1:9/v1=en+de:en+de"
T5 = "google-t5/t5-small"


def plan(settings):
    specs = [checkpoint.spec for checkpoint in offered_by(settings).named]
    return layout.plan(settings, specs, [{"CPU": 2, "memory": 16 << 30}])


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_toy_checkpoint(tmp_path / "toy")


@pytest.mark.parametrize(
    ("given", "loaded", "has_engines"),
    [
        ({"model": [CHAT]}, [], False),
        ({"model": [CHAT], "languages": "en,de"}, [], False),
        ({"model": [CHAT], "languages": "en,fr"}, [], True),
        ({"model": [CHAT], "escalate_to": "big"}, [], False),
        ({"model": [], "escalate_to": CHAT}, [], True),
        ({"model": [CHAT, "toy"]}, ["toy"], True),
        ({"model": ["toy", CHAT], "escalate_to": "big"}, ["toy"], True),
        ({"model": [CHAT], "escalate_to": "toy"}, ["toy"], True),
        ({"model": [T5, "toy"], "escalate_to": "toy"}, [T5, "toy"], True),
        ({"model": [T5], "escalate_to": "toy"}, [T5, "toy"], True),
    ],
)
def test_gateways_and_engines_agree_on_the_models(toy, given, loaded, has_engines):
    settings = Settings(**given)
    offered, in_engines, options = (
        offered_by(settings),
        open_named(settings),
        settings.engine_options(),
    )
    assert [checkpoint.name for checkpoint in in_engines] == loaded
    assert edition_of(in_engines, options) == edition_of(offered.named, options)
    assert needs_engines(settings) == offered.needs_engines == has_engines
    assert len(plan(settings)["deployments"]) == (3 if has_engines else 1)


def test_the_larger_checkpoint_is_downloaded_ahead_and_gets_memory(toy):
    def reserved(settings):
        return [one["ray_actor_options"]["memory"] for one in plan(settings)["deployments"]]

    alone, both = Settings(model=["toy"]), Settings(model=["toy"], escalate_to=T5)
    assert [each.name for each in download_ahead(offered_by(both), both)] == ["toy", T5]
    assert reserved(both) == reserved(Settings(model=["toy", T5])) > reserved(alone)


def test_only_chat_models_need_no_gpu_and_their_key_is_no_argument():
    settings = Settings(model=[CHAT], device="cuda", chat_api_key="sk-secret")
    assert "sk-secret" not in str(plan(settings))
    assert secret_variables(settings) == {"TOLKA_CHAT_API_KEY": "sk-secret"}


def test_a_cluster_gets_absolute_paths(toy):
    (profile := toy.with_name("own.toml")).touch()
    given = Settings(model=[CHAT], escalate_to="toy=en:de", chat_profile="own.toml")
    sent = launcher._with_absolute_paths(given)
    assert (sent.model, sent.escalate_to, sent.chat_profile) == (
        [CHAT],
        f"{toy}=en:de",
        str(profile),
    )
    given = Settings(model=[CHAT], escalate_to="big", chat_profile="hy-mt")
    assert launcher._with_absolute_paths(given) == given


def test_tolka_models_downloads_nothing_for_a_chat_model(tmp_path):
    done = run_tolka("models", "--model", CHAT, env=clean_environment(HF_HUB_CACHE=str(tmp_path)))
    assert "big needs no download" in done.stdout
    assert "offline" not in done.stdout
    assert not list(tmp_path.iterdir())
