"""The Serve application: `import_path: tolka.cluster.app:build`."""

from typing import Any

from ray import serve

from tolka.cluster.deployments.engines import Decoder, Encoder
from tolka.cluster.deployments.gateway import Gateway
from tolka.models.offered import needs_engines
from tolka.settings import load_settings

_COMMON: dict[str, Any] = {
    "ray_actor_options": {"num_cpus": 0.1},
    "max_ongoing_requests": 100_000,  # no limit here: the gateway does its own admission
    "max_surge_percent": 100,  # an update starts the new replica before it drains the old
    # Serve replaces a replica after three checks time out, which is 17 s after it froze.
    "health_check_period_s": 2,
    "health_check_timeout_s": 5,
    "logging_config": {"enable_access_log": False},
}


def build(args: dict[str, Any]) -> serve.Application:
    """`args` are settings. The `TOLKA_*` variables of the node that builds fill in the rest."""
    settings = load_settings(**args)
    options = {**_COMMON, "graceful_shutdown_timeout_s": settings.request_timeout + 5}
    stages = (Encoder, Decoder) if needs_engines(settings) else ()
    engines = [serve.deployment(stage, **options).bind(settings) for stage in stages]
    gateway = serve.deployment(serve.ingress()(Gateway), graceful_shutdown_wait_loop_s=1, **options)
    given = {name for name, value in args.items() if value is not None}
    application: serve.Application = gateway.bind(settings, given, *engines)
    return application
