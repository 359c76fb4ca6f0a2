"""`tolka status`: the replicas, nodes, queues and caches of a running service."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tolka.cli.terminal import printable

if TYPE_CHECKING:
    from rich.table import Table

_ORDER = ("gateway", "encoder", "decoder")


def status(
    url: Annotated[str | None, Option(help="The service: http://127.0.0.1:8000.")] = None,
) -> None:
    """Show replicas, nodes, queues and cache use. The key is TOLKA_ADMIN_KEY or TOLKA_API_KEY."""
    from rich.console import Console

    from tolka.client import Client
    from tolka.settings import load_settings

    settings = load_settings()
    with Client(url or settings.url, settings.admin_key, timeout=30, patience=0) as client:
        report = client.status()
    replicas = sorted(report.get("replicas", []), key=lambda one: _ORDER.index(one["deployment"]))
    console = Console(highlight=False, markup=False)
    if not console.is_terminal:
        console.width = 200
    console.print(_table(replicas))
    console.print(_summary(report, replicas))
    for server in report.get("chat_servers", []):
        console.print(printable(_chat_server(server)))


def _chat_server(server: dict[str, Any]) -> str:
    place = f" at {server['address']}" if "address" in server else ""
    state = f"{server['state']}, {server['calls']} calls under way"
    return f"Chat model {server['model']}{place}: {state}. {server['error'] or ''}".strip()


def _table(replicas: list[dict[str, Any]]) -> "Table":
    from rich.table import Table

    columns = ("replica", "node", "pid", "device", "queue", "running", "KV cache", "models")
    table = Table(*columns, box=None, pad_edge=False)
    for replica in replicas:
        used, total = replica["kv_blocks_used"], replica["kv_blocks_total"]
        cells = (
            f"{replica['deployment']} {replica['replica']}",
            f"{replica.get('address', '')} {replica['node'][:6]}".strip(),
            str(replica.get("pid", "")),
            _device(replica),
            str(replica["queue"]) if replica["responding"] else "no answer",
            str(replica["running"]) if total else "",
            f"{used}/{total}" if total else "",
            str(len(replica["models"])) if "models" in replica else "",
        )
        table.add_row(*map(printable, cells))
    return table


def _device(replica: dict[str, Any]) -> str:
    if "device" not in replica:
        return ""
    if replica["gpus"]:
        return f"gpu {replica['gpus'][0]} x{replica['gpu_share']:g} {replica['precision']}"
    return f"{replica['device']} x{replica['threads']} {replica['precision']}"


def _summary(report: dict[str, Any], replicas: list[dict[str, Any]]) -> str:
    counts = Counter(replica["deployment"] for replica in replicas)
    hits = sum(replica["cache_hits"] for replica in replicas)
    lookups = sum(replica["cache_lookups"] for replica in replicas)
    redis = report["gateway"]["redis"]
    place = f"Redis, {redis}" if redis else "in each gateway"
    return (
        f"\nReplicas: {', '.join(f'{name}={counts[name]}' for name in _ORDER)}\n"
        f"Nodes in use: {report.get('nodes', 1)}\n"
        f"Translation cache ({place}): {hits} hits in {lookups} lookups"
    )
