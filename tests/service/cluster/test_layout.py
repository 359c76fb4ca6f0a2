from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ray.serve._private.deploy_utils import get_app_code_version
from ray.serve.schema import DeploymentSchema, ServeApplicationSchema, ServeDeploySchema

from tolka.cluster.autoscaling import by_segments
from tolka.cluster.planning import layout
from tolka.cluster.planning.capacity import check_fit
from tolka.cluster.planning.scaling import rescaled
from tolka.cluster.secret_settings import secret_variables
from tolka.errors import TolkaError
from tolka.settings import load_settings
from tolka.settings.cluster import DEPLOYMENTS, Replicas
from tolka_model.transformer.spec import Spec

GB = 1 << 30
NODE = {"CPU": 2, "memory": 16 * GB}
DEPLOY = Path(__file__).parents[3] / "deploy"


def plan(cores=2, memory=16, gpus=0, model="base", **settings):
    node = {"CPU": cores, "memory": memory * GB, "GPU": gpus}
    settings = load_settings(**{"threads": None, "model": model or [], **settings})
    return layout.plan(settings, [Spec()] * len(settings.model), [node])


def counts(app):
    return [one["autoscaling_config"]["max_replicas"] for one in app["deployments"]]


@pytest.fixture(autouse=True)
def no_threads_setting(monkeypatch):
    monkeypatch.delenv("TOLKA_THREADS", raising=False)


@pytest.mark.parametrize(
    ("cores", "replicas", "threads"),
    [(1, [1, 1, 1], 1), (2, [1, 1, 2], 1), (8, [1, 1, 2], 2), (64, [5, 3, 6], 7)],
)
def test_defaults_fit_the_cores(cores, replicas, threads):
    app = plan(cores)
    assert (counts(app), app["args"]["threads"]) == (replicas, threads)


def test_two_of_each_fit_on_two_cores():
    assert counts(plan(gateways=2, encoders=2, decoders=2)) == [2, 2, 2]


def test_defaults_shrink_to_the_memory_but_an_explicit_count_is_refused():
    assert counts(plan(memory=1.8)) == [1, 1, 1]
    with pytest.raises(TolkaError, match=r"no room for 2 decoders.*GB of memory"):
        plan(memory=1.8, decoders=2)


def reserved_mb(app):
    return [one["ray_actor_options"]["memory"] >> 20 for one in app["deployments"][1:]]


@pytest.mark.parametrize(
    ("memory", "replicas", "budget"),
    [(16, [1, 1, 2], None), (3.5, [1, 1, 2], 640), (2.5, [1, 1, 1], 640), (1.7, [1, 1, 1], 256)],
)
def test_the_room_for_the_catalogues_shrinks_to_the_memory(memory, replicas, budget):
    app = plan(memory=memory, model=None)
    assert (counts(app), app["args"].get("model_memory_mb")) == (replicas, budget)
    assert reserved_mb(app)[1] == 400 + (budget or 1024 + 128)


def test_a_stated_budget_is_reserved_or_refused():
    assert reserved_mb(plan(model=None, model_memory_mb=2000)) == [2400, 2400]
    assert reserved_mb(plan(model_memory_mb=2000)) == reserved_mb(plan())  # it cannot be filled
    with pytest.raises(TolkaError, match="GB of memory"):
        plan(memory=4, model=None, model_memory_mb=2000)
    with pytest.raises(TolkaError, match="Lower TOLKA_KV_CACHE_MB"):
        plan(model_memory_mb=200, kv_cache_mb=200)


@pytest.mark.parametrize(
    ("gpus", "decoders", "share"), [(1, None, 0.5), (1, 2, 0.333), (4, None, 1)]
)
def test_gpus_are_shared_or_given_whole(gpus, decoders, share):
    app = plan(cores=8, memory=64, gpus=gpus, decoders=decoders)
    assert app["args"]["device"] == "cuda"
    assert [one["ray_actor_options"]["num_gpus"] for one in app["deployments"][1:]] == [share] * 2


def test_what_the_gpus_cannot_hold_is_refused():
    with pytest.raises(TolkaError, match="no GPU"):
        plan(device="cuda")
    with pytest.raises(TolkaError, match=r"0\.6 of a GPU"):  # 1.8 of 2, but a share cannot be split
        plan(gpus=2, encoders=1, decoders=2, encoder_gpus=0.6, decoder_gpus=0.6)


def test_a_replica_must_fit_on_one_node():
    decoder = {"name": "Decoder", "num_replicas": 1, "ray_actor_options": {"num_cpus": 3}}
    check_fit([decoder], [{"CPU": 0}, {"CPU": 3}])
    with pytest.raises(TolkaError):
        check_fit([decoder], [{"CPU": 2}, {"CPU": 2}])


def test_secrets_stay_out_of_the_arguments():
    secrets = {"api_keys": "hush1,hush2", "redis_url": "redis://:hush3@127.0.0.1"}
    assert "hush" not in repr(plan(**secrets))
    assert secret_variables(load_settings(**secrets)) == {
        f"TOLKA_{name.upper()}": value for name, value in secrets.items()
    }


def test_rescaling_changes_no_code_version():
    app = plan()
    changed = rescaled(app, {"Decoder": Replicas(3, 3), "Encoder": Replicas(1, 4)}, [NODE])
    assert counts(changed) == [1, 4, 3]
    assert len({get_app_code_version(ServeApplicationSchema(**one)) for one in (app, changed)}) == 1


def test_rescaling_checks_the_maximum_only_of_the_deployments_that_it_changes():
    app = plan(cores=64, memory=256, encoders="1:50")
    assert counts(rescaled(app, {"Decoder": Replicas(2, 2)}, [{**NODE, "memory": 8 * GB}]))[1] == 50
    with pytest.raises(TolkaError, match="no room for 50 encoders"):
        rescaled(app, {"Encoder": Replicas(1, 50)}, [NODE])


@pytest.mark.parametrize("text", ["0", "3:1", "", "two", "1:", "-1", "1.5", "1:2:3"])
def test_bad_counts_are_refused(text):
    with pytest.raises(ValueError, match="at least 1"):
        Replicas.parse(text)


def test_the_policy_counts_segments_and_waits_for_reports():
    config = SimpleNamespace(target_ongoing_requests=48)
    context = SimpleNamespace(config=config, target_num_replicas=2, aggregated_metrics=None)
    assert by_segments(context)[0] == 2
    context.aggregated_metrics = {"segments": {"a": 100, "b": 44}}
    assert by_segments(context)[0] == 3


@pytest.mark.parametrize("name", ["serve-cpu.yaml", "serve-gpu.yaml"])
def test_the_serve_configs_name_only_what_exists(name):
    config = yaml.safe_load((DEPLOY / name).read_text())
    ServeDeploySchema.model_validate(config)  # which ignores unknown keys
    (app,) = config["applications"]
    assert set(config) <= set(ServeDeploySchema.model_fields)
    assert set(app) <= set(ServeApplicationSchema.model_fields)
    assert (app["name"], app["import_path"]) == (layout.APP_NAME, layout.IMPORT_PATH)
    load_settings(**app["args"])
    assert tuple(one["name"] for one in app["deployments"]) == DEPLOYMENTS
    for one in app["deployments"]:
        assert set(one) <= set(DeploymentSchema.model_fields)
        assert set(one["autoscaling_config"]) <= set(layout.autoscaling("Decoder", Replicas(1, 2)))
        assert one["autoscaling_config"]["policy"] == {"policy_function": layout.POLICY}
