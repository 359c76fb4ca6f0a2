"""What training minimises: how unlikely the model finds each token of the right translation."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tolka_model.training.batches import Batch
from tolka_model.training.precision import mixed_precision
from tolka_model.transformer.model import Transformer


def batch_loss(model: Transformer, batch: Batch, label_smoothing: float = 0.0) -> Tensor:
    """The cross-entropy for each target token, on average.

    The decoder reads the right translation, not its own output, and predicts each next token.
    Its causal mask hides the answer, so every position is trained in one pass:

        reads     <s>   Das    Haus
        predicts  Das   Haus   </s>

    Label smoothing (section 5.4) asks for only 1 - ε on the right token, and spreads ε over the
    whole vocabulary. The model becomes less sure, and translates better.
    """
    device = model.decoder.output.weight.device
    sources = [torch.tensor(example.source, device=device) for example in batch]
    targets = [torch.tensor(example.target, device=device) for example in batch]
    logits = model(sources, [target[:-1] for target in targets])  # [tokens, vocabulary]
    labels = torch.cat([target[1:] for target in targets])  # [tokens]
    return nn.functional.cross_entropy(logits, labels, label_smoothing=label_smoothing)


@torch.no_grad()
def validation_loss(model: Transformer, batches: Sequence[Batch]) -> float:
    """With no dropout and no smoothing. Its exponential is the perplexity."""
    model.eval()
    counts = [sum(len(example.target) - 1 for example in batch) for batch in batches]
    with mixed_precision(model.decoder.output.weight.device):
        losses = [batch_loss(model, batch).item() for batch in batches]
    return sum(loss * count for loss, count in zip(losses, counts, strict=True)) / sum(counts)
