"""`tolka scale`: finds the running service, and gives Serve its new replica counts."""

import os
from collections.abc import Mapping

from tolka.cluster.local import runs
from tolka.cluster.planning.scaling import rescaled
from tolka.cluster.planning.serve_config import available_resources, config_with, tolka_details
from tolka.cluster.ray_internals import environment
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
    from tolka.cluster.ray_internals.controller import connect  # Ray reads variables on import

    with connect(address) as controller:
        details = controller.details()
        if not (app := tolka_details(details).get("deployed_app_config")):
            raise TolkaError(f"Tolka does not run on the Ray cluster at {address}.", "no_service")
        deployed = tolka_details(details)["deployments"].keys()
        if deployed == {"Gateway"} and wanted.keys() - deployed:
            message = "This service has only chat models, and so no encoder or decoder."
            raise TolkaError(f"{message} Scale their servers, or its gateways.", "bad_scale")
        app = rescaled(app, wanted, available_resources(details, controller.nodes()))
        controller.apply(config_with(details, app))


def _local_run(settings: Settings) -> runs.LocalCluster | None:
    """The `tolka serve` on this machine that --address or --port names, or the only one."""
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
