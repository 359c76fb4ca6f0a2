import io
import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tolka_model.errors import ModelError
from tolka_model.training.averaging import Checkpoints
from tolka_model.training.batches import Example, make_batches
from tolka_model.training.clock import checkpoint_interval
from tolka_model.training.loop import Trainer
from tolka_model.training.loss import batch_loss, validation_loss
from tolka_model.training.models import new_model, set_dropout, trained_weights
from tolka_model.training.optimizer import learning_rate
from tolka_model.training.recipe import Recipe
from tolka_model.training.state import save_atomically
from tolka_model.transformer.spec import Spec

SPEC = Spec(12, None, 1, 1, width=16, heads=2, head_width=8, feed_forward_width=32)
RECIPE = Recipe(batch_tokens=150, learning_rate=0.01, warmup_steps=10, averaged_checkpoints=2)


def copying(count, seed):
    rng = random.Random(seed)
    rows = (rng.sample(range(2, 12), rng.randint(1, 4)) for _ in range(count))
    return [Example((*row, 1), (0, *row, 1)) for row in rows]


def make_trainer(folder, recipe=RECIPE, validation=None):
    folder.mkdir(exist_ok=True)
    model = new_model(SPEC, seed=0)
    return Trainer(model, copying(200, 0), validation or copying(30, 1), recipe, folder)


def run_until(trainer, step, error=KeyboardInterrupt):
    def stop(progress, loss):
        if progress.step == step:
            raise error

    with pytest.raises(error):
        trainer.train(3600, stop)
    return trainer


def test_an_epoch_has_each_example_once_in_batches_of_like_length():
    examples = copying(200, 0)
    batches = make_batches(examples, 60, seed=0)
    assert sorted(example for batch in batches for example in batch) == sorted(examples)
    assert all(sum(example.size for example in batch) <= 60 for batch in batches)
    assert all(batch[-1].size - batch[0].size <= 2 for batch in batches)
    assert batches == make_batches(examples, 60, seed=0) != make_batches(examples, 60, seed=1)
    assert [len(batch) for batch in make_batches(examples[:3], 1, seed=0)] == [1, 1, 1]


@pytest.mark.parametrize("step", [1, 100, 4000, 100_000])
def test_the_default_schedule_is_the_papers_equation_3(step):
    expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
    assert learning_rate(step, Recipe()) == pytest.approx(expected, rel=0.01)


def test_the_rate_falls_to_zero_in_the_last_part_of_the_time(tmp_path, monkeypatch):
    recipe = replace(RECIPE, cooldown_share=0.4)
    trainer, factors = make_trainer(tmp_path, recipe), []
    monkeypatch.setattr("time.monotonic", lambda: trainer.progress.step)  # a second for each step

    def record(progress, loss):
        rate = trainer.optimizer.param_groups[0]["lr"]
        factors.append(rate / learning_rate(progress.step, recipe))

    trainer.train(10, record)
    assert factors == pytest.approx([1] * 7 + [0.75, 0.5, 0.25])


def test_costly_checkpoints_are_rarer_but_never_more_than_ten_minutes_apart():
    assert [checkpoint_interval(900, cost) for cost in (1, 10, 100)] == [60, 200, 600]


def test_dropout_acts_in_training_and_not_in_validation():
    model, batch = new_model(SPEC, seed=0), copying(10, 0)
    plain = validation_loss(model, [batch])
    set_dropout(model, 0.3)
    assert validation_loss(model, [batch]) == plain
    assert batch_loss(model.train(), batch) != batch_loss(model, batch)


@pytest.mark.parametrize(("error", "saved"), [(KeyboardInterrupt, 27), (SystemExit, 20)])
def test_a_stopped_run_ends_with_the_weights_of_an_unbroken_one(error, saved, tmp_path):
    whole = run_until(make_trainer(tmp_path / "whole"), 45)
    run_until(make_trainer(tmp_path / "parts"), 27, error)  # an exit saves nothing, like a kill
    resumed = make_trainer(tmp_path / "parts")
    assert resumed.progress.step == saved
    run_until(resumed, 45)
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)
    first, second = whole.progress.validation_losses.values()
    assert second < first


def test_overfitting_ends_the_run_and_the_best_weights_are_kept(tmp_path):
    unlearnable = [Example((2, 3, 1), (0, 1, 1, 1, 0))]
    trainer = make_trainer(tmp_path, replace(RECIPE, patience=2), unlearnable)
    trainer.train(3600)
    losses = trainer.progress.validation_losses
    assert trainer.has_converged() and losses[trainer.progress.step] > min(losses.values())
    assert len(list(tmp_path.glob("step-*"))) == 2
    trainer.keep_best()
    assert validation_loss(trainer.model, trainer.validation) <= min(losses.values())


def test_a_run_with_no_time_still_has_a_checkpoint_and_blends_it_with_the_start(tmp_path):
    trainer = make_trainer(tmp_path, replace(RECIPE, initial_share=0.25))
    trainer.train(0)
    assert list(trainer.progress.validation_losses) == [1]
    first = trained_weights(new_model(SPEC, seed=0))
    expected = {n: 0.75 * w + 0.25 * first[n] for n, w in trained_weights(trainer.model).items()}
    trainer.keep_best()
    torch.testing.assert_close(trained_weights(trainer.model), expected)


def test_the_initial_weights_are_kept_if_training_only_made_them_worse(tmp_path):
    recipe, unlearnable = replace(RECIPE, initial_share=0.25), [Example((2, 1), (0, 0, 0, 0))]
    first = make_trainer(tmp_path, recipe, unlearnable)
    initial_loss = first.validate()
    run_until(first, 45)
    resumed = make_trainer(tmp_path, recipe, unlearnable)
    assert resumed.validate() > initial_loss
    resumed.keep_best()
    assert resumed.validate() == pytest.approx(initial_loss)


def test_a_state_with_no_initial_loss_is_resumed(tmp_path):
    run_until(make_trainer(tmp_path), 25)
    state = torch.load(tmp_path / "state.pt")
    del state["progress"]["initial_loss"]
    torch.save(state, tmp_path / "state.pt")
    assert make_trainer(tmp_path).progress.step == 25


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_save_that_is_cut_short_raises_its_cause_and_keeps_the_old_file(
    error, tmp_path, monkeypatch
):
    class Failing(io.FileIO):
        def write(self, content):
            if len(content) > 10_000:
                raise error
            return super().write(content)

    path = tmp_path / "state.pt"
    save_atomically({"step": 1}, path)
    monkeypatch.setattr(Path, "open", lambda path, mode: Failing(path, mode))
    with pytest.raises(error):
        save_atomically({"weights": torch.zeros(10_000)}, path)
    assert torch.load(path) == {"step": 1}


def test_checkpoints_are_averaged(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    for step in (1, 2, 6):
        checkpoints.save(step, {"weight": torch.tensor([step, -2.0 * step])})
    assert checkpoints.average([1, 2, 6])["weight"].tolist() == pytest.approx([3, -6])


def test_a_gradient_that_is_not_finite_stops_the_run_before_it_reaches_the_weights(tmp_path):
    trainer = make_trainer(tmp_path)
    trainer.model.decoder.output.weight.register_hook(lambda gradient: gradient * torch.inf)
    with pytest.raises(ModelError, match="diverged"):
        trainer.train(3600)
    assert all(weight.isfinite().all() for weight in trainer.model.parameters())
