"""Changes the replica counts of a running service."""

import os
from collections.abc import Mapping
from typing import Any

from tolka.cluster import environment, runs
from tolka.cluster.capacity import check_fit
from tolka.cluster.layout import autoscaling
from tolka.errors import TolkaError
from tolka.settings import Settings
from tolka.settings.cluster import Replicas


def scale_service(settings: Settings, wanted: Mapping[str, Replicas]) -> None:
    """Returns once Serve has the new target. Replicas then start, or drain."""
    if run := _local_run(settings):
        address, variables = run.address, environment.local(run.folder)
    elif address := settings.address or os.environ.get("RAY_ADDRESS", ""):
        variables = environment.joining(address)
    else:
        message = "No `tolka serve` of yours runs on this machine. For a cluster, give --address."
        raise TolkaError(message, "no_service")
    os.environ.clear()
    os.environ.update(variables)
    from tolka.cluster import control  # only now: Ray reads the environment on import

    with control.connect(address) as cluster:
        details = cluster.details()
        app = (control.tolka_details(details) or {}).get("deployed_app_config")
        if not app:
            raise TolkaError(f"Tolka does not run on the Ray cluster at {address}.", "no_service")
        app = rescaled(app, wanted)
        # Bounds that the change leaves alone may be waiting for nodes that do not exist yet.
        needed = [one if one["name"] in wanted else _least(one) for one in app["deployments"]]
        check_fit(needed, control.room_for_tolka(cluster, details))
        cluster.apply(control.config_with(details, app))


def rescaled(app: Mapping[str, Any], wanted: Mapping[str, Replicas]) -> dict[str, Any]:
    """An application's config with other counts, and all else as it was."""
    deployments = {one["name"]: dict(one) for one in app.get("deployments", [])}
    for name, replicas in wanted.items():
        deployment = deployments.setdefault(name, {"name": name})
        deployment.pop("num_replicas", None)
        if bounds := deployment.get("autoscaling_config"):
            bounds = {key: value for key, value in bounds.items() if key != "initial_replicas"}
            bounds.update(min_replicas=replicas.least, max_replicas=replicas.most)
            deployment["autoscaling_config"] = bounds
        elif replicas.least == replicas.most:
            deployment["num_replicas"] = replicas.least
        else:
            deployment["autoscaling_config"] = autoscaling(name, replicas)
    return {**app, "deployments": list(deployments.values())}


def _least(deployment: dict[str, Any]) -> dict[str, Any]:
    if bounds := deployment.get("autoscaling_config"):
        return {**deployment, "autoscaling_config": {"max_replicas": bounds.get("min_replicas", 1)}}
    return deployment


def _local_run(settings: Settings) -> runs.Run | None:
    """The `tolka serve` on this machine that is meant, if one is."""
    found = runs.running()
    if settings.address:
        return next((run for run in found if run.address == settings.address), None)
    if on_port := [run for run in found if run.port == settings.port]:
        return on_port[0]
    if not found:
        return None
    if len(found) == 1 and "port" not in settings.model_fields_set:
        return found[0]
    ports = ", ".join(sorted(str(run.port) for run in found))
    raise TolkaError(f"Name the service with --port. This machine has: {ports}.", "no_service")
