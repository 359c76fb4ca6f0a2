"""Any number of models behind one stage, each loaded when a job needs it."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.memory import Part
from tolka_model.engine.budget import MB, divide, overhead_bytes
from tolka_model.engine.cuda.memory import is_device_lost, no_room, spare_bytes
from tolka_model.engine.kv_cache import KVCache
from tolka_model.engine.loading import Loader, half_bytes, load_model
from tolka_model.engine.messages import Encoded, Failed, Job, Load, ModelKey
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.precision import resolve
from tolka_model.engine.residency import Residency, Resident
from tolka_model.engine.turns import Share, Turns
from tolka_model.errors import ModelError

In = TypeVar("In", bound=Job | Encoded, contravariant=True)
Out = TypeVar("Out")
Finder = Callable[[str, str], Checkpoint]  # by name and revision; it may block on a download

# A GPU takes one, so that no other thread of the stage uses it while graphs are recorded.
_LOADS_AT_ONCE = {"cpu": 2, "cuda": 1}
_LOOK_AGAIN_SECONDS = 0.05  # while a model waits for room
# A float32 variant is several times as large, and most are loaded only to be compared with int8.
_FULL_PRECISION_IDLE_SECONDS = 60.0

logger = logging.getLogger(__name__)


class ModelStage(Protocol[In, Out]):
    """One model's part of a `Stage`."""

    @property
    def busy(self) -> bool: ...

    @property
    def has_interactive(self) -> bool:
        """Whether any of its jobs is not a background one."""

    def refuse(self, item: In, /) -> Failed | None: ...

    def add(self, item: In, /) -> None: ...

    def cancel(self, job_id: str, /) -> None: ...

    def step(self, contended: bool, /) -> list[Out]:
        """`contended` says that some model has interactive jobs, so background ones give way."""

    def load(self) -> Load: ...


@dataclass(eq=False, slots=True)
class _Loaded:
    stage: ModelStage[Any, Any]
    resident: Resident
    load: Load = field(default_factory=Load)  # as it was last counted
    share: Share = field(default_factory=Share)


@dataclass(eq=False, slots=True)
class _Wanted:
    """A model that jobs wait for."""

    key: ModelKey
    checkpoint: Checkpoint | None = None  # once it is found
    items: dict[str, Any] = field(default_factory=dict)  # by job id


class SharedStage(Generic[In, Out]):
    """Models with work share the time, so a busy one cannot starve the others.

    `checkpoints` are loaded at once, as far as the budget holds them, and `find` opens any other.
    Models are found and read on other threads, which hand them over through `_events`.
    """

    parts: ClassVar[Sequence[Part]]

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        options: EngineOptions,
        load: Loader = load_model,
        find: Finder | None = None,
        read: Callable[[Checkpoint, EngineOptions, Loader], Any] | None = None,
    ) -> None:
        """`read` takes the place of `_read`, for stages that share their weights."""
        self.options = options = resolve(options)
        self._load, self._find, self._reader = load, find, read or self._read
        self._named = {checkpoint.name: checkpoint for checkpoint in checkpoints}
        self._revisions = {c.name: c.revision for c in checkpoints}  # for requests that give none
        self._loaded: dict[ModelKey, _Loaded] = {}
        self._models: frozenset[ModelKey] = frozenset()
        self._wanted: dict[ModelKey, _Wanted] = {}
        self._without_model: dict[str, _Wanted] = {}  # by job id
        self._turns = Turns()
        self._busy: dict[Share, _Loaded] = {}
        self._interactive: set[Share] = set()
        self._refused: list[Out | Failed] = []
        self._waiting = self._running = self._batch_size = 0
        self._events = _Events()
        self._readers: dict[ModelKey, threading.Thread] = {}
        self._will_look_again = False

        specs, sizes = [c.spec for c in checkpoints], [self._size(c, options) for c in checkpoints]
        self._gpu_bytes = spare_bytes(options, specs) if options.device == "cuda" else None
        self._budget = divide(options, self.parts, specs, sizes, self._gpu_bytes)
        self._cache = KVCache(self._budget.cache, options.device)
        self._residency = Residency(self._budget.models, _LOADS_AT_ONCE[options.device])
        for checkpoint, size in zip(checkpoints, sizes, strict=True):
            if size <= self._residency.free:
                key = ModelKey(checkpoint.name, checkpoint.revision, False)
                self._residency.admit(key, size)
                self._adopt(key, checkpoint, self._reader(checkpoint, options, load))
        if checkpoints and not self._loaded:
            raise self._too_large(checkpoints[0].name, sizes[0])

    @staticmethod
    def _read(checkpoint: Checkpoint, options: EngineOptions, load: Loader) -> Any:
        """The slow part of a load, which any thread may do."""
        raise NotImplementedError

    def _start(
        self, checkpoint: Checkpoint, read: Any, options: EngineOptions
    ) -> ModelStage[In, Any]:
        """The rest, between two steps. On a GPU it records graphs, which write to the KV cache."""
        raise NotImplementedError

    @property
    def busy(self) -> bool:
        return bool(self._busy or self._refused) or not self._events.queue.empty()

    def on_work(self, wake: Callable[[], None]) -> None:
        self._events.wake = wake

    def add(self, item: In) -> None:
        job = item.job if isinstance(item, Encoded) else cast(Job, item)
        request = job.request
        key = ModelKey(
            request.model,
            request.revision or self._revisions.get(request.model, ""),
            request.full_precision and self.options.precision != "float32",
        )
        model = self._loaded.get(key)
        if not model or model.resident.leaving:
            wanted = self._without_model[job.id] = self._wanted.get(key) or self._want(key)
            wanted.items[job.id] = item
        elif refusal := model.stage.refuse(item):
            self._refused.append(refusal)
        else:
            model.stage.add(item)
            self._count(model)

    def cancel(self, job_id: str) -> None:
        if wanted := self._without_model.pop(job_id, None):
            del wanted.items[job_id]
            if not wanted.items and self._residency.line.pop(wanted.key, None) is not None:
                del self._wanted[wanted.key]
        for model in list(self._busy.values()):
            model.stage.cancel(job_id)
            self._count(model)

    def step(self) -> list[Out | Failed]:
        while not self._events.queue.empty():
            self._events.queue.get()(self)
        outputs, self._refused, self._batch_size = self._refused, [], 0
        if self._busy:
            model = self._busy[self._turns.choose(self._busy, self._interactive)]
            # Others wait for the room of a model that is leaving, so it gives way to none of them.
            leaving, began = model.resident.leaving, time.monotonic()
            outputs += model.stage.step(
                model.stage.has_interactive if leaving else bool(self._interactive)
            )
            model.resident.used = time.monotonic()
            model.share.seconds = model.resident.used - began
            self._count(model)
            self._batch_size = model.load.batch_size
        return outputs

    def load(self) -> Load:
        pool, without_model = self._cache.pool, len(self._without_model)
        return Load(
            waiting=self._waiting + without_model,
            running=self._running,
            batch_size=self._batch_size,
            blocks_used=pool.used,
            blocks_total=pool.total,
            without_model=without_model,
            models=self._models,
        )

    def close(self) -> None:
        """Wait for the weights that are being read, so that they are freed with the stage."""
        for reader in self._readers.values():
            reader.join()
        self._events.queue = queue.SimpleQueue()  # a download may keep `_events` for long

    def _count(self, model: _Loaded) -> None:
        """Call after any change to its jobs. So a step never looks at the idle models."""
        before, model.load = model.load, model.stage.load()
        self._waiting += model.load.waiting - before.waiting
        self._running += model.load.running - before.running
        model.resident.busy = model.stage.busy
        if model.resident.busy:
            self._busy[model.share] = model
        else:
            self._busy.pop(model.share, None)
        if model.stage.has_interactive:
            self._interactive.add(model.share)
        else:
            self._interactive.discard(model.share)

    def _want(self, key: ModelKey) -> _Wanted:
        wanted = self._wanted[key] = _Wanted(key)
        named = self._named.get(key.name)
        self._events.run(partial(_open, key, named, self._find), SharedStage._on_found, key)
        return wanted

    def _on_found(self, key: ModelKey, found: Checkpoint | Exception) -> None:
        wanted = self._wanted[key]
        if isinstance(found, Exception):
            self._fail(key, found)
        elif key.revision != found.revision or not wanted.items:
            self._revisions.setdefault(key.name, found.revision)
            self._add_again(key)
        elif (size := self._size(found, self._options_for(key))) > self._budget.models:
            self._fail(key, self._too_large(key.name, size))
        else:
            wanted.checkpoint = found
            self._residency.ask(key, size)
            self._arrange()

    def _arrange(self) -> None:
        dropped, admitted = self._residency.arrange()
        for key in dropped:
            del self._loaded[key]
            self._models -= {key}
        for key in admitted:
            checkpoint = self._wanted[key].checkpoint
            assert checkpoint is not None
            read = partial(self._reader, checkpoint, self._options_for(key), self._load)
            self._readers[key] = self._events.run(read, SharedStage._on_read, key)
        residents = self._residency.residents.values()
        unsettled = self._residency.line or any(one.leaving for one in residents)
        if unsettled and not self._will_look_again:
            self._will_look_again = True
            self._events.run(partial(time.sleep, _LOOK_AGAIN_SECONDS), SharedStage._look_again)

    def _look_again(self, _: object) -> None:
        self._will_look_again = False
        self._arrange()

    def _on_read(self, key: ModelKey, read: Any) -> None:
        del self._readers[key]
        try:
            if isinstance(read, Exception):
                raise read
            self._adopt(key, cast(Checkpoint, self._wanted[key].checkpoint), read)
        except Exception as error:
            del self._residency.residents[key]
            self._fail(key, error)
        else:
            self._add_again(key)
        self._arrange()

    def _adopt(self, key: ModelKey, checkpoint: Checkpoint, read: Any) -> None:
        checkpoint = replace(checkpoint, tokenizer=cast(Any, None))  # large, and of no use here
        stage = self._start(checkpoint, read, self._options_for(key))
        self._loaded[key] = _Loaded(stage, self._residency.residents[key])
        self._models |= {key}
        self._residency.loaded(key)
        if key.full_precision:
            self._expire(self._residency.residents[key])

    def _expire(self, resident: Resident, _: object = None) -> None:
        left = resident.used + _FULL_PRECISION_IDLE_SECONDS - time.monotonic()
        if left > 0:
            self._events.run(partial(time.sleep, left), SharedStage._expire, resident)
        else:
            resident.leaving = True
            self._arrange()

    def _add_again(self, key: ModelKey) -> None:
        for job_id, item in self._wanted.pop(key).items.items():
            del self._without_model[job_id]
            self.add(item)

    def _fail(self, key: ModelKey, error: Exception) -> None:
        """Nothing is remembered, so the next job tries again."""
        if is_device_lost(error):
            raise error  # this process must be replaced
        message = str(error)
        if not isinstance(error, ModelError):
            logger.error("%s could not be loaded", key.name, exc_info=error)
            message = f"{key.name} could not be loaded: {type(error).__name__}: {error}"
        error.__traceback__ = None  # it holds the weights that were read
        for job_id in self._wanted.pop(key).items:
            del self._without_model[job_id]
            self._refused.append(Failed(job_id, "unavailable", message))

    def _options_for(self, key: ModelKey) -> EngineOptions:
        return replace(self.options, precision="float32") if key.full_precision else self.options

    def _size(self, checkpoint: Checkpoint, options: EngineOptions) -> int:
        return sum(
            half_bytes(checkpoint, options, part) + overhead_bytes(checkpoint.spec, options, part)
            for part in self.parts
        )

    def _too_large(self, name: str, size: int) -> ModelError:
        if sum(self._budget) == self._gpu_bytes:
            return no_room(name)
        return ModelError(
            f"{name} needs {-(-size // MB)} MB, and there is room for {self._budget.models // MB}. "
            f"Raise TOLKA_MODEL_MEMORY_MB to at least {-(-(size + self._budget.cache) // MB)}."
        )


class _Events:
    """Work on other threads, which hold no reference to the stage: it may be closed meanwhile."""

    def __init__(self) -> None:
        self.queue: queue.SimpleQueue[Callable[[Any], None]] = queue.SimpleQueue()
        self.wake: Callable[[], None] = lambda: None

    def run(
        self, work: Callable[[], object], then: Callable[..., None], *arguments: object
    ) -> threading.Thread:
        """The stage's next step calls its method `then`, with what `work` gave or raised last."""

        def run() -> None:
            try:
                outcome = work()
            except Exception as error:
                outcome = error
            self.queue.put(lambda stage: then(stage, *arguments, outcome))
            self.wake()

        thread = threading.Thread(target=run, name="tolka-loader", daemon=True)
        thread.start()
        return thread


def _open(key: ModelKey, named: Checkpoint | None, find: Finder | None) -> Checkpoint:
    """A named model is found again too, since its folder may hold other weights by now."""
    found = find(key.name, key.revision) if find else named
    if not found or key.revision not in ("", found.revision):
        raise ModelError(f"{key.name}{key.revision and '@'}{key.revision} is not served here.")
    return found
