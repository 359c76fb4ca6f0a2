"""Adam, and its learning rate over time (section 5.3)."""

import torch
from torch import Tensor

from tolka_model.training.recipe import Recipe
from tolka_model.transformer.model import Transformer


def learning_rate(step: int, recipe: Recipe) -> float:
    """Equation 3: it rises in a line to its peak, and then falls as 1 / √step. Steps count from 1.

    Adam scales an update by the gradients that it has seen, and at first it has seen too few.
    """
    warmup = recipe.warmup_steps
    return recipe.learning_rate * min(step / warmup, float((warmup / step) ** 0.5))


def cooldown(time_left: float, recipe: Recipe) -> float:
    """A factor for the rate, which falls in a line from 1 to 0 as the run's last part passes.

    `time_left` is a share of the run. A short run ends while equation 3 is still high, and
    small last steps let the weights settle.
    """
    return min(time_left / recipe.cooldown_share, 1.0) if recipe.cooldown_share else 1.0


def make_optimizer(model: Transformer, recipe: Recipe) -> torch.optim.Adam:
    groups = [
        {"params": [weight], "scale": _size(weight) if recipe.relative_rates else 1.0}
        for weight in model.parameters()
        if weight.requires_grad
    ]
    return torch.optim.Adam(groups, betas=(0.9, 0.98), eps=1e-9, fused=True)


def set_learning_rate(optimizer: torch.optim.Adam, rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate * group["scale"]


def _size(weight: Tensor) -> float:
    """The root mean square, with a floor so that a tensor of zeros can still learn."""
    return max(weight.detach().square().mean().sqrt().item(), 1e-3)
