"""Which replicas are alive, and which of them answer."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import ray
from ray.exceptions import RayActorError, RayError

from tolka.cluster.ray_internals.head_store import TIMEOUT_SECONDS, HeadStore
from tolka.cluster.ray_internals.replicas import run_in_replicas
from tolka.cluster.telemetry.store import SnapshotStore
from tolka.errors import TolkaError

T = TypeVar("T")

PROBE_SECONDS = 2.0


class Membership:
    """A replica is a member from its first entry in `store` until Ray declares its actor dead."""

    def __init__(self) -> None:
        self.store = SnapshotStore(HeadStore("tolka-telemetry-1"))  # 1 is the format's version
        # Calls to a dead head block, so they must not share the threads that serve requests.
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="tolka-head")

    def alive_and_dead(self) -> tuple[set[str], set[str]]:
        """The members' names. One that does not answer counts as alive, since it may recover."""
        known = self.store.replicas()  # read first, or a replica that starts now would seem dead
        actors: list[Any] = ray.util.list_named_actors(all_namespaces=True)
        alive = known & {actor["name"] for actor in actors}
        return alive, known - alive

    async def descriptions(self) -> list[Mapping[str, Any]]:
        """The deployment, edition and so on of each live replica, even if Serve lists it later."""
        alive, _ = await self.in_thread(self.alive_and_dead)
        stored = await self.in_thread(self.store.read)
        return [entry.about for name, entry in stored.replicas.items() if name in alive]

    async def probe(self, names: Collection[str], function: Callable[..., None]) -> dict[str, bool]:
        """Run a function in replicas. Says which answered in time, and leaves out the dead."""
        calls = await self.in_thread(lambda: run_in_replicas(names, function))
        answers = {name: asyncio.wrap_future(call) for name, call in calls.items()}
        for answer in answers.values():
            answer.add_done_callback(_actor_died)  # reads a late error, which asyncio would log
        if answers:
            await asyncio.wait(answers.values(), timeout=PROBE_SECONDS)
        return {name: answer.done() for name, answer in answers.items() if not _actor_died(answer)}

    async def in_thread(self, call: Callable[[], T]) -> T:
        """Run a blocking call to Ray's head off the event loop."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS * 2):
                return await asyncio.get_running_loop().run_in_executor(self._executor, call)
        except (TimeoutError, RayError) as error:
            message = "Ray's head does not answer, so the replicas' metrics cannot be added up."
            raise TolkaError(message, "unavailable", status=503, retry_after=5) from error


def _actor_died(answer: asyncio.Future[None]) -> bool:
    finished = answer.done() and not answer.cancelled()
    return finished and isinstance(answer.exception(), RayActorError)
