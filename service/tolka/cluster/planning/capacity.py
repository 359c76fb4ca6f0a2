"""Whether replicas fit on nodes. Ray would leave one that does not fit pending for ever."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from tolka.errors import TolkaError

Resources = dict[str, float]  # under Ray's names: CPU, GPU, memory

_ROUNDING = 1e-6


def check_fit(
    deployments: Iterable[Mapping[str, Any]],
    nodes: Sequence[Resources],
    at_minimum: Container[str] = (),
) -> None:
    """Raise unless a Serve config's deployments fit, at their maximum unless in `at_minimum`."""
    free = [_FreeResources(node) for node in nodes]
    wanted = [(one["name"], _count(one, at_minimum), _needs(one)) for one in deployments]
    wanted.sort(key=lambda one: (one[2]["GPU"], one[2]["memory"] * -one[1]), reverse=True)
    for name, count, needs in wanted:
        for placed in range(count):
            if not any(node.reserve(needs) for node in free):
                raise _refusal(name.lower(), count, placed, needs, free)


class _FreeResources:
    def __init__(self, node: Resources) -> None:
        self._free = {name: node.get(name, 0.0) for name in ("memory", "CPU")}
        whole, part = divmod(node.get("GPU", 0.0), 1)
        self._gpus = [1.0] * int(whole) + [part]  # a replica's share cannot span two GPUs

    def shortage(self, needs: Resources) -> str | None:
        if needs["GPU"] > max(self._gpus) + _ROUNDING:
            return "GPU"
        short = (name for name, free in self._free.items() if needs[name] > free + _ROUNDING)
        return next(short, None)

    def reserve(self, needs: Resources) -> bool:
        if self.shortage(needs):
            return False
        for name in self._free:
            self._free[name] -= needs[name]
        tightest = min(free for free in self._gpus if needs["GPU"] <= free + _ROUNDING)
        self._gpus[self._gpus.index(tightest)] -= needs["GPU"]
        return True


def _count(deployment: Mapping[str, Any], at_minimum: Container[str]) -> int:
    if bounds := deployment.get("autoscaling_config"):
        bound = "min_replicas" if deployment["name"] in at_minimum else "max_replicas"
        return int(bounds.get(bound, 1))
    count = deployment.get("num_replicas")
    return count if isinstance(count, int) else 1


def _needs(deployment: Mapping[str, Any]) -> Resources:
    options = deployment.get("ray_actor_options") or {}
    return {
        "CPU": options.get("num_cpus") or 0.0,
        "GPU": min(1.0, options.get("num_gpus") or 0.0),
        "memory": options.get("memory") or 0.0,
    }


def _refusal(
    name: str, count: int, placed: int, needs: Resources, free: Sequence[_FreeResources]
) -> TolkaError:
    lacking = {node.shortage(needs) for node in free}
    if "memory" in lacking:
        each = f"{needs['memory'] / 2**30:.1f} GB of memory"
    elif "CPU" in lacking or not needs["GPU"]:
        each = f"{needs['CPU']:g} of a CPU"
    else:
        each = f"{needs['GPU']:g} of a GPU"
    message = (
        f"There is no room for {count} {name}{'s' * (count > 1)}: each needs {each}, and beside "
        f"the other replicas {placed} would fit. Ask for fewer or smaller replicas."
    )
    return TolkaError(message, "no_room")
