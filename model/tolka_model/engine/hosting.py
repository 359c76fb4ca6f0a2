"""Several models behind one stage."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Generic, Protocol, TypeVar

from tolka_model.engine.messages import Failed, Job, Load

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")


class ModelStage(Protocol[In, Out]):
    """One model's part of a `Stage`."""

    @property
    def busy(self) -> bool: ...

    @property
    def has_interactive(self) -> bool:
        """Whether any of its jobs is not a background one."""

    def add(self, item: In, /) -> None: ...

    def cancel(self, job_id: str, /) -> None: ...

    def step(self, contended: bool, /) -> list[Out]:
        """`contended` says that some model has interactive jobs, so background ones give way."""

    def load(self) -> Load: ...


class SharedStage(Generic[In, Out]):
    """Models with work take a step each in turn, so a busy one cannot starve the others."""

    def __init__(
        self,
        stages: Mapping[str, ModelStage[In, Out]],
        job_of: Callable[[In], Job],
        refuse: Callable[[In], Failed | None],
    ) -> None:
        self._stages = stages
        self._job_of = job_of
        self._refuse = refuse
        self._turns = deque(stages.values())
        self._refused: list[Out | Failed] = []
        self._batch_size = 0

    @property
    def busy(self) -> bool:
        return bool(self._refused) or any(stage.busy for stage in self._turns)

    def add(self, item: In) -> None:
        job = self._job_of(item)
        if job.request.model not in self._stages:
            self._refused.append(Failed(job.id, "mismatch", f"{job.request.model} is not loaded."))
        elif refusal := self._refuse(item):
            self._refused.append(refusal)
        else:
            self._stages[job.request.model].add(item)

    def cancel(self, job_id: str) -> None:
        for stage in self._turns:
            stage.cancel(job_id)

    def step(self) -> list[Out | Failed]:
        outputs, self._refused, self._batch_size = self._refused, [], 0
        for _ in range(len(self._turns)):
            stage = self._turns[0]
            self._turns.rotate(-1)
            if stage.busy:
                outputs += stage.step(any(each.has_interactive for each in self._turns))
                self._batch_size = stage.load().batch_size
                break
        return outputs

    def load(self) -> Load:
        loads = [stage.load() for stage in self._turns]
        return Load(
            waiting=sum(load.waiting for load in loads),
            running=sum(load.running for load in loads),
            batch_size=self._batch_size,
            blocks_used=sum(load.blocks_used for load in loads),
            blocks_total=sum(load.blocks_total for load in loads),
        )
