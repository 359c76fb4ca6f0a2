"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch

from tolka_model.errors import ModelError
from tolka_model.training.averaging import Checkpoints, best_steps
from tolka_model.training.batches import Batch, Example, make_batches
from tolka_model.training.loss import batch_loss, validation_loss
from tolka_model.training.models import set_dropout, trained_weights
from tolka_model.training.optimizer import (
    cooldown,
    learning_rate,
    make_optimizer,
    set_learning_rate,
)
from tolka_model.training.precision import mixed_precision
from tolka_model.training.recipe import Recipe
from tolka_model.training.state import Progress, load_state, save_state
from tolka_model.transformer.model import Transformer

CHECKPOINTS_IN_A_RUN = 15
CHECKPOINT_SHARE = 0.05  # of the time
LONGEST_INTERVAL = 600  # seconds between checkpoints, as in the paper
FEWEST_STEPS = 20  # between the checkpoints of a corpus whose epochs are shorter than that

OnStep = Callable[[Progress, float], None]  # is given the step's loss too


def checkpoint_interval(run_seconds: float, cost: float) -> float:
    """Longer where a checkpoint costs many seconds, so that most of the time goes to learning."""
    return min(max(run_seconds / CHECKPOINTS_IN_A_RUN, cost / CHECKPOINT_SHARE), LONGEST_INTERVAL)


class Trainer:
    """Trains `model` in place. It saves its state in `folder`, and goes on from what is there."""

    def __init__(
        self,
        model: Transformer,
        examples: Sequence[Example],
        validation: Sequence[Example],
        recipe: Recipe,
        folder: Path,
    ) -> None:
        self.model, self.examples, self.recipe = model, examples, recipe
        self.validation = make_batches(validation, recipe.batch_tokens, recipe.seed)
        self.optimizer = make_optimizer(model, recipe)
        self.checkpoints = Checkpoints(folder)
        self.progress = Progress()
        set_dropout(model, recipe.dropout)

        to_keep = trained_weights(model) if recipe.initial_share else {}
        self._initial = {name: weight.to("cpu", copy=True) for name, weight in to_keep.items()}
        self._state_file = folder / "state.pt"
        if self._state_file.exists():
            self.progress = load_state(self._state_file, model, self.optimizer)

    def step(self, batch: Batch, rate_factor: float = 1.0) -> float:
        """Moves every weight a little, in the direction that makes this batch more likely."""
        step = self.progress.step + 1
        torch.manual_seed(self.recipe.seed + step)  # the same dropout, if the run was resumed
        self.model.train()
        self.optimizer.zero_grad()
        with mixed_precision(self.model.decoder.output.weight.device):
            loss = batch_loss(self.model, batch, self.recipe.label_smoothing)
        loss.backward()  # type: ignore[no-untyped-call]
        limit = self.recipe.max_gradient_norm  # one odd batch must not throw the weights far off
        if not torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit).isfinite():
            raise ModelError(f"Training diverged: the gradient of step {step} is not finite.")
        set_learning_rate(self.optimizer, rate_factor * learning_rate(step, self.recipe))
        self.optimizer.step()
        self.progress.step = step
        return loss.item()

    def train(self, seconds: float, on_step: OnStep = lambda progress, loss: None) -> None:
        """Until `seconds` are spent, earlier runs included, or the model has stopped improving."""
        progress = self.progress
        started = time.monotonic() - progress.seconds
        due = progress.seconds + checkpoint_interval(seconds, cost=0)
        try:
            for batch, epoch_length in self._batches():
                time_left = 1 - progress.seconds / seconds if progress.seconds < seconds else 0
                loss = self.step(batch, cooldown(time_left, self.recipe))
                progress.batch += 1
                progress.seconds = time.monotonic() - started
                unsaved = progress.step - max(progress.validation_losses, default=0)
                epoch_has_passed = unsaved >= max(epoch_length, FEWEST_STEPS)
                if epoch_has_passed or progress.seconds >= min(due, seconds):
                    self.checkpoint()
                    cost = time.monotonic() - started - progress.seconds
                    progress.seconds += cost
                    due = progress.seconds + checkpoint_interval(seconds, cost)
                on_step(progress, loss)
                if progress.seconds >= seconds or self.has_converged():
                    break
        except KeyboardInterrupt:
            save_state(self._state_file, self.model, self.optimizer, progress)
            raise

    def checkpoint(self) -> None:
        """Validates the weights, keeps them if they are among the best, and saves the state."""
        step, losses = self.progress.step, self.progress.validation_losses
        loss = validation_loss(self.model, self.validation)
        best = best_steps(losses | {step: loss}, self.recipe.averaged_checkpoints)
        if step in best:
            self.checkpoints.save(step, trained_weights(self.model))
        losses[step] = loss
        save_state(self._state_file, self.model, self.optimizer, self.progress)
        self.checkpoints.keep_only(best)

    def has_converged(self) -> bool:
        losses = self.progress.validation_losses
        best = min(losses, key=losses.__getitem__, default=math.inf)
        since = [step for step in losses if step > max(best, self.recipe.warmup_steps)]
        return len(since) >= self.recipe.patience

    def keep_best(self) -> None:
        """Gives the model the mean of its best checkpoints.

        Early in a run each checkpoint is far better than the last, and the best alone beats the
        mean. So validation decides between the two.
        """
        best = best_steps(self.progress.validation_losses, self.recipe.averaged_checkpoints)
        self.optimizer.zero_grad()
        self.model.load_state_dict(self.checkpoints.average(best), strict=False)
        if validation_loss(self.model, self.validation) > self.progress.validation_losses[best[0]]:
            self.model.load_state_dict(self.checkpoints.average(best[:1]), strict=False)
        weights = trained_weights(self.model)
        for name, initial in self._initial.items():
            weights[name].lerp_(initial.to(weights[name].device), self.recipe.initial_share)

    def _batches(self) -> Iterator[tuple[Batch, int]]:
        """Epoch after epoch, from where the run stopped. Each comes with its epoch's length."""
        progress, recipe = self.progress, self.recipe
        while True:
            batches = make_batches(self.examples, recipe.batch_tokens, recipe.seed + progress.epoch)
            yield from ((batch, len(batches)) for batch in batches[progress.batch :])
            progress.epoch, progress.batch = progress.epoch + 1, 0
