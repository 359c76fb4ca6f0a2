"""The training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch

from tolka_model.errors import ModelError
from tolka_model.training.averaging import Checkpoints, best_steps
from tolka_model.training.batches import Batch, Example, make_batches
from tolka_model.training.clock import Clock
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

FEWEST_STEPS = 20  # between the checkpoints of a corpus whose epochs are shorter than that

OnStep = Callable[[Progress, float], None]  # is given the step's loss too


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
        clock = Clock(seconds, progress.seconds)
        try:
            for batch, epoch_length in self._batches():
                loss = self.step(batch, cooldown(clock.share_left, self.recipe))
                progress.batch += 1
                progress.seconds = clock.after_step()
                unsaved = progress.step - max(progress.validation_losses, default=0)
                if clock.checkpoint_is_due or unsaved >= max(epoch_length, FEWEST_STEPS):
                    self.checkpoint()
                    progress.seconds = clock.after_checkpoint()
                on_step(progress, loss)
                if not clock.share_left or self.has_converged():
                    break
        except KeyboardInterrupt:
            save_state(self._state_file, self.model, self.optimizer, progress)
            raise

    def validate(self) -> float:
        loss = validation_loss(self.model, self.validation)
        if self.progress.step == 0:
            self.progress.initial_loss = loss
        return loss

    def checkpoint(self) -> None:
        """Validates the weights, keeps them if they are among the best, and saves the state."""
        step, losses = self.progress.step, self.progress.validation_losses
        loss = self.validate()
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
        """Gives the model the mean of its best checkpoints, blended with its initial weights.

        Early in a run each checkpoint is far better than the last, and the best alone beats the
        mean. So validation decides between the two.
        """
        best = best_steps(self.progress.validation_losses, self.recipe.averaged_checkpoints)
        lowest = self.progress.validation_losses[best[0]]
        self.optimizer.zero_grad()  # frees memory for the mean
        self.model.load_state_dict(self.checkpoints.average(best), strict=False)
        if self.validate() > lowest:
            self.model.load_state_dict(self.checkpoints.average(best[:1]), strict=False)

        # If training only made the model worse, its initial weights are the best.
        share = self.recipe.initial_share if lowest < self.progress.initial_loss else 1.0
        weights = trained_weights(self.model)
        for name, initial in self._initial.items():
            weights[name].lerp_(initial.to(weights[name].device), share)

    def _batches(self) -> Iterator[tuple[Batch, int]]:
        """Epoch after epoch, from where the run stopped. Each comes with its epoch's length."""
        progress, recipe = self.progress, self.recipe
        while True:
            batches = make_batches(self.examples, recipe.batch_tokens, recipe.seed + progress.epoch)
            yield from ((batch, len(batches)) for batch in batches[progress.batch :])
            progress.epoch, progress.batch = progress.epoch + 1, 0
