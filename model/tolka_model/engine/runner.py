"""Drives a stage of the engine from a thread of its own."""

import queue
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, Protocol, TypeVar

from tolka_model.engine.messages import Load

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")
T = TypeVar("T")


class Stage(Protocol[In, Out]):
    """An encoder, a decoder, or both in a row. Not thread-safe."""

    @property
    def busy(self) -> bool:
        """Whether a step has work. A job that waits for its model to load is none."""

    def on_work(self, wake: Callable[[], None], /) -> None:
        """Have `wake` called, from any thread, when the stage becomes busy by itself."""

    def add(self, item: In, /) -> None: ...

    def cancel(self, job_id: str, /) -> None:
        """Forget a job and free what it holds. An unknown id is no error."""

    def step(self) -> list[Out]:
        """Do one batch of work. A job that cannot be done comes out as `Failed`."""

    def load(self) -> Load: ...


class Runner(Generic[In, Out]):
    """Steps a stage while it has work, and sleeps otherwise.

    A batch is whatever arrived during the last step, so an idle stage makes nobody wait.
    `deliver` is called on the runner's thread after every step, even one with no output.
    """

    def __init__(
        self,
        stage: Stage[In, Out],
        deliver: Callable[[list[Out]], None],
        on_crash: Callable[[BaseException], None] = lambda error: None,
    ) -> None:
        self.load = stage.load()
        self._stage = stage
        self._deliver = deliver
        self._on_crash = on_crash
        self._inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        stage.on_work(partial(self._inbox.put, lambda: None))
        self._thread = threading.Thread(target=self._run, name="tolka-engine", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def submit(self, items: Iterable[In]) -> None:
        self._post(self._stage.add, list(items))

    def cancel(self, job_ids: Iterable[str]) -> None:
        self._post(self._stage.cancel, list(job_ids))

    def close(self) -> None:
        self._inbox.put(None)
        self._thread.join()

    def _post(self, action: Callable[[T], None], arguments: list[T]) -> None:
        def command() -> None:
            for argument in arguments:
                action(argument)

        self._inbox.put(command)

    def _run(self) -> None:
        try:
            while self._obey_inbox():
                outputs = self._stage.step()
                self.load = self._stage.load()
                self._deliver(outputs)
        except BaseException as error:
            self._on_crash(error)
            raise

    def _obey_inbox(self) -> bool:
        """Run the commands that have arrived, waiting for one if idle. False once closed."""
        must_wait = not self._stage.busy
        while must_wait or not self._inbox.empty():
            if (command := self._inbox.get()) is None:
                return False
            command()
            must_wait = False
        return True
