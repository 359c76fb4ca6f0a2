import gzip
import os
from pathlib import Path

import jsonschema
import pytest
import yaml
from pydantic import BaseModel

from tests.deploy.files import read_yaml
from tolka.cluster.planning.capacity import check_fit
from tolka.cluster.ray_internals.environment import OFFLINE
from tolka.settings import load_settings

MANIFEST = read_yaml("deploy/kubernetes/rayservice.yaml")
CLUSTER = MANIFEST["spec"]["rayClusterConfig"]
SERVE_CONFIG = yaml.safe_load(MANIFEST["spec"]["serveConfigV2"])
(APP,) = SERVE_CONFIG["applications"]
(WORKERS,) = CLUSTER["workerGroupSpecs"]


def ignored_keys(given, parsed):
    """Serve drops keys that it does not know, without a word."""
    if isinstance(given, list):
        return [key for pair in zip(given, parsed, strict=True) for key in ignored_keys(*pair)]
    if not isinstance(parsed, BaseModel):
        return []
    known = given.keys() & type(parsed).model_fields.keys()
    deeper = [key for name in known for key in ignored_keys(given[name], getattr(parsed, name))]
    return [*(given.keys() - known), *deeper]


def test_serve_understands_every_key_and_the_real_app_has_these_deployments():
    from ray._common.utils import import_attr
    from ray.serve._private.build_app import build_app
    from ray.serve.config import AutoscalingConfig
    from ray.serve.schema import ServeDeploySchema

    assert not ignored_keys(SERVE_CONFIG, ServeDeploySchema.model_validate(SERVE_CONFIG))
    for deployment in APP["deployments"]:
        scaling = deployment["autoscaling_config"]
        assert not ignored_keys(scaling, AutoscalingConfig(**scaling))
        assert callable(import_attr(scaling["policy"]["policy_function"]))

    application = import_attr(APP["import_path"])(APP["args"])  # refuses an unknown setting
    built = build_app(application, name=APP["name"], make_deployment_handle=lambda *_: None)
    assert {one.name for one in built.deployments} == {one["name"] for one in APP["deployments"]}

    misspelt = {"applications": [{**APP, "deployments": [{"name": "Decoder", "replicas": 2}]}]}
    assert ignored_keys(misspelt, ServeDeploySchema.model_validate(misspelt)) == ["replicas"]


def test_the_most_replicas_fit_on_half_the_most_pods_so_that_an_update_has_room():
    (container,) = WORKERS["template"]["spec"]["containers"]
    pod = {"CPU": float(container["resources"]["limits"]["cpu"])}
    pods = WORKERS["maxReplicas"] // 2
    check_fit(APP["deployments"], [pod] * pods)
    with pytest.raises(Exception, match="no room"):
        check_fit(APP["deployments"], [pod] * (pods - 1))


@pytest.mark.parametrize("group", [CLUSTER["headGroupSpec"], WORKERS], ids=["head", "workers"])
def test_pods_are_probed_unprivileged_and_report_to_nobody(group):
    pod = group["template"]["spec"]
    (container,) = pod["containers"]
    variables = {variable["name"]: variable["value"] for variable in container["env"]}
    assert variables.items() >= {item for item in OFFLINE.items() if "USAGE" in item[0]}
    assert container.keys() >= {"startupProbe", "livenessProbe", "readinessProbe"}
    assert pod["securityContext"]["runAsNonRoot"]


@pytest.mark.parametrize("group", [CLUSTER["headGroupSpec"], WORKERS], ids=["head", "workers"])
def test_a_cluster_or_a_pod_that_is_removed_outlasts_a_request(group):
    from ray._private import ray_constants

    name = "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"
    pod, longest = group["template"]["spec"], load_settings(**APP["args"]).request_timeout
    variables = {one["name"]: one["value"] for one in pod["containers"][0]["env"]}
    drain = float(variables.get(name, getattr(ray_constants, name)))
    assert longest < drain < pod.get("terminationGracePeriodSeconds", 30)
    assert longest < MANIFEST["spec"].get("rayClusterDeletionDelaySeconds", 60)


def closed(schema):
    """The schema, refusing unknown keys as `kubectl apply --validate=strict` does."""
    schema = dict(schema)
    if "properties" in schema:
        schema["properties"] = {name: closed(part) for name, part in schema["properties"].items()}
        schema.setdefault("additionalProperties", False)
    if "items" in schema:
        schema["items"] = closed(schema["items"])
    return schema


@pytest.mark.slow
def test_the_manifest_fits_kuberays_schema():
    if not (path := os.environ.get("RAYSERVICE_CRD")):
        pytest.skip("RAYSERVICE_CRD does not name KubeRay's ray.io_rayservices.yaml")
    text = Path(path).read_bytes()
    definition = yaml.safe_load(gzip.decompress(text) if path.endswith(".gz") else text)["spec"]
    versions = {f"{definition['group']}/{one['name']}": one for one in definition["versions"]}
    schema = closed(versions[MANIFEST["apiVersion"]]["schema"]["openAPIV3Schema"])
    validator = jsonschema.Draft4Validator(schema)

    assert MANIFEST["kind"] == definition["names"]["kind"]
    assert [f"{e.json_path}: {e.message}" for e in validator.iter_errors(MANIFEST)] == []
    misspelt = yaml.safe_load(yaml.safe_dump(MANIFEST).replace("livenessProbe", "livelinessProbe"))
    assert not validator.is_valid(misspelt)
