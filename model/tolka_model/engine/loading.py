"""From a checkpoint and options to modules that are ready to run."""

from collections.abc import Mapping

import torch
from torch import Tensor

from tolka_model.errors import ModelError
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec


def build_model(spec: Spec, weights: Mapping[str, Tensor]) -> Transformer:
    """A Transformer that holds these very tensors."""
    with torch.device("meta"):
        model = Transformer(spec)
    for name, expected in model.state_dict().items():
        if name not in weights:
            raise ModelError(f"The weight {name} is missing.")
        if weights[name].shape != expected.shape:
            found, wanted = list(weights[name].shape), list(expected.shape)
            raise ModelError(f"The weight {name} has the shape {found}, but must have {wanted}.")
    model.load_state_dict(weights, assign=True)
    return model.requires_grad_(False).eval()
