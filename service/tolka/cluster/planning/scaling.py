"""A running application's config, with other replica counts."""

from collections.abc import Mapping, Sequence
from typing import Any

from tolka.cluster.planning.capacity import Resources, check_fit
from tolka.cluster.planning.layout import autoscaling
from tolka.settings.cluster import Replicas


def rescaled(
    app: Mapping[str, Any], wanted: Mapping[str, Replicas], nodes: Sequence[Resources]
) -> dict[str, Any]:
    """Changes nothing but the counts. Raises if the nodes cannot hold them."""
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
    # Other deployments count at their minimum: their maximum may rely on nodes yet to be added.
    check_fit(deployments.values(), nodes, at_minimum=deployments.keys() - wanted.keys())
    return {**app, "deployments": list(deployments.values())}
