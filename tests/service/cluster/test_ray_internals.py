"""Ray's private API: only `ray_internals/` uses it, and it still has the shape that we rely on.

When one of these fails after a change of Ray's version, fix the module that it names. Then run
tests/e2e, with its slow tests, which check how that API behaves.
"""

import ast
import dataclasses
import inspect
import pkgutil
from pathlib import Path

import pytest

import tolka.cluster

CLUSTER = Path(tolka.cluster.__file__).parent
PUBLIC_MODULES = {"ray", "ray.exceptions", "ray.serve", "ray.serve.handle", "ray.serve.schema"}
SERVE = "ray.serve._private"
NODE = "ray._private.node:Node"
CLIENT = f"{SERVE}.client:ServeControllerClient"
DASHBOARD = "ray.dashboard.modules.serve.sdk:ServeSubmissionClient"

# For each of our modules: an object of Ray's, and the attributes or parameters that it must have.
RELIED_ON = {
    "controller": {
        "ray.serve.context:_get_global_client": "raise_if_no_controller_running",
        CLIENT: "get_serve_details deploy_apps http_config",
        DASHBOARD: "get_serve_details deploy_applications",
        "ray.util.state:list_nodes": "address filters limit",
    },
    "fork_server": {
        "ray._private.workers.default_worker:": "__file__",
        "ray._raylet:setproctitle": "",
    },
    "head_store": {
        "ray._raylet:GcsClient": "",
        "ray._raylet:InnerGcsClient": (  # to which GcsClient forwards
            "internal_kv_put internal_kv_keys internal_kv_multi_get internal_kv_del"
        ),
    },
    "node": {
        NODE: (
            "ray_params head shutdown_at_exit spawn_reaper gcs_address plasma_store_socket_name "
            "dead_processes start_head_processes start_ray_processes"
        ),
        f"{NODE}.start_api_server": "include_dashboard",
        "ray._private.parameter:RayParams": (
            "temp_dir include_dashboard include_log_monitor no_monitor object_store_memory "
            "min_worker_port max_worker_port node_manager_port dashboard_agent_listen_port "
            "metrics_agent_port metrics_export_port runtime_env_agent_port gcs_address num_gpus "
            "worker_path"
        ),
        "ray._private.services:wait_for_node": "timeout",
        "ray._private.accelerators:NvidiaGPUAcceleratorManager": (
            "get_current_node_num_accelerators"
        ),
    },
    "replicas": {
        "ray.serve.context:_get_global_client": "",
        f"{SERVE}.common:DeploymentID": "name app_name",
        f"{SERVE}.common:DeploymentTargetInfo": "running_replicas",
        f"{SERVE}.common:ReplicaID": "unique_id to_full_id_str",
        f"{SERVE}.common:RunningReplicaInfo": "replica_id replica_metadata",
        f"{SERVE}.common:RequestMetadata": (
            "request_id internal_request_id call_method is_streaming _by_reference "
            "_on_separate_loop"
        ),
        f"{SERVE}.constants:SERVE_NAMESPACE": "",
        f"{SERVE}.long_poll:LongPollClient": "call_in_event_loop client_id",
        f"{SERVE}.long_poll:LongPollNamespace": "DEPLOYMENT_TARGETS",
        f"{SERVE}.replica_result:gRPCReplicaResult": "cancel __aiter__",
        "ray.serve.request_router:PendingRequest": "args kwargs metadata",
        "ray.serve.request_router:RunningReplica": "replica_info",
        "ray.serve.request_router:RunningReplica.try_send_request": "with_rejection",
    },
}

# What no signature shows: an object of Ray's, and text that its source must hold.
IN_SOURCE = [
    ("replicas", CLIENT, "self._controller"),
    ("replicas", "ray.actor", "def __ray_call__"),
    ("fork_client", "ray._private.workers.default_worker", "--runtime-env-hash"),
    ("node", "ray.dashboard.modules.usage_stats.usage_stats_head", "~/ray_bootstrap_config.yaml"),
    ("environment", "ray._common.usage.usage_lib", "RAY_USAGE_STATS_REPORT_URL"),
    ("environment", "ray._common.usage.usage_constants", "RAY_USAGE_STATS_ENABLED"),
    ("environment", "ray._private.ray_constants", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"),
]


def find(module, name):
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        pytest.fail(f"Ray no longer has {name}, which ray_internals/{module}.py uses.")


def members(thing):
    names = set(dir(thing))
    if dataclasses.is_dataclass(thing):
        names |= {field.name for field in dataclasses.fields(thing)}
    if inspect.isfunction(function := thing.__init__ if inspect.isclass(thing) else thing):
        names |= set(inspect.signature(function).parameters)
    return names


def ray_imports(source):
    """Each (module, name) that the source imports from Ray."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((one.name, "") for one in node.names if one.name.split(".")[0] == "ray")
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "ray":
            yield from ((node.module, one.name) for one in node.names)


def private_uses(source):
    """Imports from outside Ray's public modules, and private attributes of anything but `self`."""
    found = [
        f"{module}:{name}"
        for module, name in ray_imports(source)
        if module not in PUBLIC_MODULES or name.startswith("_")
    ]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            is_private = node.attr.startswith("_") and not node.attr.endswith("__")
            if is_private or node.attr.startswith("__ray"):
                found.append(ast.unparse(node))
    return found


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in RELIED_ON for name in RELIED_ON[module]]
)
def test_ray_still_has_what_we_use(module, name):
    missing = set(RELIED_ON[module][name].split()) - members(find(module, name))
    assert not missing, f"Ray's {name} has lost {missing}, which ray_internals/{module}.py uses."


@pytest.mark.parametrize(("module", "name", "text"), IN_SOURCE)
def test_rays_source_still_holds_what_we_rely_on(module, name, text):
    found = text in inspect.getsource(find(module, name))
    assert found, f"Ray's {name} has lost {text!r}, which ray_internals/{module}.py relies on."


def test_every_private_import_is_in_the_table():
    for path in (CLUSTER / "ray_internals").glob("*.py"):
        imports = ray_imports(path.read_text())
        private = {f"{module}:{name}" for module, name in imports if module not in PUBLIC_MODULES}
        assert private <= set(RELIED_ON.get(path.stem, ()))


def test_only_ray_internals_uses_rays_private_api():
    """import-linter cannot check this: it sees all of Ray as one module."""
    paths = [path for path in CLUSTER.rglob("*.py") if path.parent.name != "ray_internals"]
    assert paths
    assert [(path.name, use) for path in paths for use in private_uses(path.read_text())] == []


@pytest.mark.parametrize(
    "source",
    [
        "import ray._private.node",
        "from ray import _raylet",
        "from ray.serve.context import _get_global_client",
        "from ray.dashboard.modules.serve.sdk import ServeSubmissionClient",
        "ray._private.worker.global_worker",
        "actor.__ray_call__.remote(print)",
    ],
)
def test_a_private_use_is_noticed(source):
    assert private_uses(source)
