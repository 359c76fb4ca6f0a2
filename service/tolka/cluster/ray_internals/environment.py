"""The variables that Ray needs. It reads them on import, so this file must not import it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import psutil

OFFLINE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # Ray reports once that reports are off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # use loopback, on Linux too; no route look-up
}

# These lower Ray's CPU use, both when idle and for each call. The user's own values override them.
_LOW_OVERHEAD = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.25",  # a start waits for several of its turns
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "2",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_enable_metrics_collection": "0",  # Ray's own; `/metrics` does not use them
    "REPORTER_UPDATE_INTERVAL_MS": "600000",
    "RAY_metrics_report_interval_ms": "600000",
    "RAY_event_stats": "0",
    "RAY_memory_monitor_refresh_ms": "1000",
    "RAY_raylet_report_resources_period_milliseconds": "500",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_prestart_worker_first_driver": "0",  # otherwise an idle Python starts for each core
    "RAY_enable_worker_prestart": "0",
    "RAY_agent_register_timeout_ms": "120000",  # the defaults are too short on a busy machine
    "RAY_raylet_start_wait_time_s": "120",
    "RAY_worker_register_timeout_seconds": "180",
    "RAY_raylet_client_connect_timeout_milliseconds": "50",  # a raylet's wait for its own store
    "RAY_raylet_client_num_connect_attempts": "400",
    "RAY_worker_niceness": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "SERVE_SOCKET_REUSE_PORT_ENABLED": "0",
    "OMP_NUM_THREADS": "1",  # an engine sets its own number
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "no_grpc_proxy": "127.0.0.1",
}


def local(folder: Path) -> dict[str, str]:
    """The whole environment of a process that starts or joins the cluster kept in `folder`."""
    token = folder / "token"
    if not token.exists():
        token.touch(mode=0o600)
        token.write_text(secrets.token_hex(32))
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_REDIS_ADDRESS")  # another cluster's
    }
    access = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN_PATH": str(token)}
    return {**_LOW_OVERHEAD, **inherited, **OFFLINE, **access}


def joining(address: str) -> dict[str, str]:
    """The whole environment of a process that joins a cluster that Tolka did not start.

    Without OFFLINE, Ray replaces 127.0.0.1 by the LAN address, and so misses a head on loopback.
    """
    host, _, port = address.partition(":")
    with suppress(psutil.Error):
        if host in ("127.0.0.1", "localhost") and any(
            one.laddr and one.laddr.ip.endswith("127.0.0.1") and str(one.laddr.port) == port
            for one in psutil.net_connections("tcp")
            if one.status == psutil.CONN_LISTEN
        ):
            return {**os.environ, **OFFLINE}
    return {**os.environ, "RAY_USAGE_STATS_ENABLED": "0"}
