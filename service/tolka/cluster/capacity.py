"""Whether replicas fit on nodes. Ray would leave one that does not fit pending for ever."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tolka.errors import TolkaError

Resources = dict[str, float]  # under Ray's names: CPU, GPU, memory

_ROUNDING = 1e-6


def check_fit(deployments: Iterable[Mapping[str, Any]], nodes: Sequence[Resources]) -> None:
    """Refuse deployments, as a Serve config has them, that cannot reach their most replicas."""
    rooms = [_Room(node) for node in nodes]
    wanted = [(one["name"], _most(one), _needs(one)) for one in deployments]
    wanted.sort(key=lambda one: (one[2]["GPU"], one[2]["memory"] * -one[1]), reverse=True)
    for name, count, needs in wanted:
        for placed in range(count):
            if not any(room.take(needs) for room in rooms):
                raise _refusal(name.lower(), count, placed, needs, rooms)


class _Room:
    def __init__(self, node: Resources) -> None:
        self._free = {name: node.get(name, 0.0) for name in ("memory", "CPU")}
        whole, part = divmod(node.get("GPU", 0.0), 1)
        self._gpus = [1.0] * int(whole) + [part]  # a replica's share cannot span two

    def lacks(self, needs: Resources) -> str | None:
        if needs["GPU"] > max(self._gpus) + _ROUNDING:
            return "GPU"
        short = (name for name, free in self._free.items() if needs[name] > free + _ROUNDING)
        return next(short, None)

    def take(self, needs: Resources) -> bool:
        if self.lacks(needs):
            return False
        for name in self._free:
            self._free[name] -= needs[name]
        tightest = min(free for free in self._gpus if needs["GPU"] <= free + _ROUNDING)
        self._gpus[self._gpus.index(tightest)] -= needs["GPU"]
        return True


def _most(deployment: Mapping[str, Any]) -> int:
    if bounds := deployment.get("autoscaling_config"):
        return int(bounds.get("max_replicas", 1))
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
    name: str, count: int, placed: int, needs: Resources, rooms: Sequence[_Room]
) -> TolkaError:
    lacking = {room.lacks(needs) for room in rooms}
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
