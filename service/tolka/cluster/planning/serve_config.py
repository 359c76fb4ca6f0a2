"""Tolka's place in a Serve instance that other applications may share.

`details` is what Serve's controller reports: its options, applications, deployments and replicas.
"""

from typing import Any

from tolka.cluster.planning.capacity import Resources

APP_NAME = "tolka"
Json = dict[str, Any]


def tolka_details(details: Json) -> Json:
    """Empty if Tolka is not deployed."""
    return details["applications"].get(APP_NAME) or {}


def config_with(details: Json, app: Json | None) -> Json:
    """The config that Serve has now, with Tolka's part replaced, or removed."""
    others = [config for one in _others(details) if (config := one.get("deployed_app_config"))]
    kept = ("proxy_location", "http_options", "grpc_options", "target_capacity")
    config = {key: details[key] for key in kept if details.get(key) is not None}
    return {**config, "applications": [*others, app] if app else others}


def available_resources(details: Json, nodes: dict[str, Resources]) -> list[Resources]:
    """What each node has, less what other Serve applications reserve."""
    for app in _others(details):
        for deployment in app["deployments"].values():
            for replica in deployment["replicas"]:
                node = nodes.get(replica.get("node_id"), {})
                for resource, amount in deployment["required_resources"].items():
                    node[resource] = node.get(resource, 0) - amount
    return list(nodes.values())


def _others(details: Json) -> list[Json]:
    return [app for name, app in details["applications"].items() if name != APP_NAME]
