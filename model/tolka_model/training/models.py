"""The model that training starts from."""

import torch
from torch import nn

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.weights import load_weights
from tolka_model.transformer.model import Transformer
from tolka_model.transformer.spec import Spec


def new_model(spec: Spec, seed: int) -> Transformer:
    """With random weights. Both embeddings and the output layer share one table (section 3.4)."""
    torch.manual_seed(seed)
    model = Transformer(spec)
    table = model.encoder.embedding.tokens.weight
    model.decoder.embedding.tokens.weight = model.decoder.output.weight = table
    return model


def pretrained_model(checkpoint: Checkpoint) -> Transformer:
    """In float32, whatever the files hold: 16 bits would round small updates away."""
    weights = load_weights(checkpoint)
    distinct = {id(weight): weight for weight in weights.values()}  # a tied table stays one
    copies = {key: nn.Parameter(w.to(torch.float32, copy=True)) for key, w in distinct.items()}
    with torch.device("meta"):
        model = Transformer(checkpoint.spec)
    model.load_state_dict({name: copies[id(w)] for name, w in weights.items()}, assign=True)
    return model


def freeze_token_tables(model: Transformer) -> None:
    """A small corpus lacks most tokens, and training their rows would only make them unlikely."""
    for table in (model.encoder.embedding.tokens, model.decoder.embedding.tokens):
        table.requires_grad_(False)
    model.decoder.output.requires_grad_(False)


def set_dropout(model: Transformer, rate: float) -> None:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate


def trained_weights(model: Transformer) -> dict[str, torch.Tensor]:
    """Those that training changes, by name. They are the model's own, and no copies."""
    return {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}
