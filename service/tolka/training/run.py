"""One run of `tolka train`, from messages to a model folder and its scores."""

import hashlib
import random
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import orjson

from tolka.errors import TolkaError
from tolka.evaluation.comparison import Comparison, compare
from tolka.evaluation.messages import Message
from tolka.evaluation.systems import Output, run_system
from tolka.training.examples import Direction, ExampleMaker
from tolka.training.machine import check_memory, prepare_process
from tolka.training.replay import replay_examples
from tolka.training.starts import FromBase, FromNothing
from tolka.training.workspace import move_into_place, open_workspace
from tolka.translator import Translator
from tolka_model.training.batches import Example
from tolka_model.training.loop import Trainer
from tolka_model.training.state import Progress

FEWEST_MESSAGES = 30
_ALONE = {"languages": [], "escalate_to": ""}  # whatever the environment says

# Shares of the time: the most that each kind of preparation may take, and a margin at the end.
_FOR_REPLAY = 0.05
_FOR_EXAMPLES = 0.25
_FOR_SLACK = 0.015


class Listener(Protocol):
    def say(self, line: str) -> None: ...

    def step(self, progress: Progress, loss: float, seconds: float) -> None:
        """`seconds` is what the loop has in all."""


@dataclass(frozen=True)
class TrainingRun:
    start: FromBase | FromNothing
    source_lang: str
    target_lang: str
    output: Path
    seconds: float  # for everything, from `began` on
    began: float  # by `time.monotonic`
    device: str | None = None


def train_model(run: TrainingRun, messages: Sequence[Message], listener: Listener) -> Comparison:
    """Gives the scores before and after, on the messages that it set aside."""
    device = prepare_process(run.device)
    training, validation = split_messages(messages)
    settings = {
        "data": hashlib.sha256(orjson.dumps(sorted(map(tuple, messages)))).hexdigest(),
        "languages": f"{run.source_lang}:{run.target_lang}",
        "model": run.start.identity,
    }
    with open_workspace(run.output, settings) as workspace:
        direction = run.start.prepare(training, workspace)
        check_memory(direction.checkpoint, device)
        examples, held_out = _make_examples(run, direction, training, validation, listener)
        scoring_began = time.monotonic()
        before, replay = _ask_base(run, direction, training, validation, listener)

        model = run.start.model().to(device)
        trainer = Trainer(model, examples + replay, held_out, run.start.recipe, workspace)
        _train(run, trainer, time.monotonic() - scoring_began, listener)

        draft = workspace / "model"
        shutil.rmtree(draft, ignore_errors=True)
        run.start.save(model, draft)
        del model, trainer  # scoring loads the saved model beside them
        with Translator(model=[str(draft)], device=device.type, **_ALONE) as translator:
            after = _translate(run, str(run.output), translator, validation)
        move_into_place(draft, run.output)
    return compare(validation, [before, after], run.target_lang)


def split_messages(messages: Sequence[Message]) -> tuple[list[Message], list[Message]]:
    """Those to learn from, in random order, and those to validate with."""
    if len(messages) < FEWEST_MESSAGES:
        raise TolkaError(
            f"Training needs at least {FEWEST_MESSAGES} different translations, and the data has "
            f"{len(messages)}. A memory or a glossary makes better use of so few.",
            "bad_document",
        )
    shuffled = random.Random(0).sample(sorted(messages), len(messages))
    count = min(len(messages) // 10, max(len(messages) // 200, 120), 1000)
    return shuffled[count:], shuffled[:count]


def _make_examples(
    run: TrainingRun,
    direction: Direction,
    training: list[Message],
    validation: list[Message],
    listener: Listener,
) -> tuple[list[Example], list[Example]]:
    maker = ExampleMaker(direction)
    held_out = [example for message in validation for example in maker.examples(message)]
    deadline = time.monotonic() + max(_FOR_EXAMPLES * run.seconds, 10)
    examples: list[Example] = []
    for done, message in enumerate(training):
        if time.monotonic() > deadline:  # then there is no time to learn from more either
            listener.say(f"There is time for only {done:,} translations. Raise --minutes for more.")
            break
        examples += maker.examples(message)

    # Two messages may share a sentence, or differ only in what placeholders hide.
    examples = list(dict.fromkeys(examples))
    seen = {example.source for example in examples}
    held_out = [example for example in held_out if example.source not in seen] or held_out

    skipped = ", ".join(f"{count:,} {reason}" for reason, count in maker.skipped.most_common())
    skipped = f" Skipped {skipped}." if skipped else ""
    if not examples or not held_out:
        raise TolkaError(f"Too few sentences are fit to learn from.{skipped}", "bad_document")
    listener.say(
        f"Learning from {len(examples):,} sentences, with {len(validation):,} translations "
        f"set aside for validation.{skipped}"
    )
    return examples, held_out


def _ask_base(
    run: TrainingRun,
    direction: Direction,
    training: list[Message],
    validation: list[Message],
    listener: Listener,
) -> tuple[Output, list[Example]]:
    """What there was before training, and examples that keep the other languages."""
    if run.start.base is None:
        return Output("the source, unchanged", [message.source for message in validation]), []
    with Translator(model=[run.start.base], device=run.device, **_ALONE) as translator:
        before = _translate(run, run.start.base, translator, validation)
        deadline = time.monotonic() + _FOR_REPLAY * run.seconds
        replay = replay_examples(translator, direction, training, deadline)
    if replay:
        listener.say(f"Added {len(replay):,} of the model's own, to keep its other languages.")
    return before, replay


def _train(run: TrainingRun, trainer: Trainer, scoring_seconds: float, listener: Listener) -> None:
    if trainer.progress.step:
        listener.say(f"Going on from step {trainer.progress.step:,}.")
    began = time.monotonic()
    listener.say(f"Validation loss {trainer.validate():.3f}")
    now = time.monotonic()
    # The end has two validations, two saves that each take about as long, and scoring again.
    reserve = 4 * (now - began) + scoring_seconds + _FOR_SLACK * run.seconds
    seconds = run.seconds - (now - run.began) - reserve
    if seconds <= 0 and not trainer.progress.step:
        listener.say("Preparing took all the time, so nothing will be learned. Raise --minutes.")
    trainer.train(seconds, lambda progress, loss: listener.step(progress, loss, seconds))
    reason = "it had stopped improving" if trainer.has_converged() else "the time was up"
    listener.say(f"Stopped after {trainer.progress.step:,} steps: {reason}.")
    trainer.keep_best()


def _translate(
    run: TrainingRun, name: str, translator: Translator, messages: list[Message]
) -> Output:
    sources = [message.source for message in messages]
    return run_system(name, translator, sources, run.source_lang, run.target_lang)
