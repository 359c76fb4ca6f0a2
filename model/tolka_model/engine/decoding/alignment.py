"""Which source tokens the decoder looked at while it wrote each token."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tolka_model.checkpoints.checkpoint import Alignment, Checkpoint
from tolka_model.engine.decoding.sentence import Sentence
from tolka_model.transformer.model import Decoder, DecoderBatch
from tolka_model.transformer.spec import Spec
from tolka_model.transformer.view import int32_tensor, make_view


def align(
    decoder: Decoder, cache: Sequence[Tensor], sentence: Sentence, checkpoint: Checkpoint
) -> NDArray[np.float16]:
    """[target tokens, source tokens] for the best hypothesis of a finished sentence."""
    tokens = sentence.ended[0].tokens
    if not tokens:
        return np.zeros((0, len(sentence.source_slots)), np.float16)
    room = len(sentence.target_slots)  # a cut-off output has none for its last token
    inputs = (checkpoint.start_token, *tokens)[:room]
    if len(sentence.queries) >= len(inputs):
        queries = torch.stack(sentence.queries[: len(inputs)], dim=1)
    else:
        queries = _find_queries(decoder, cache, sentence, inputs)
    weights = _cross_attention(queries, cache, sentence, checkpoint.spec)
    return combine(weights, len(tokens), checkpoint.alignment).half().cpu().numpy()


def _cross_attention(
    queries: Tensor, cache: Sequence[Tensor], sentence: Sentence, spec: Spec
) -> Tensor:
    """From [layers, tokens, heads * head_width] to [layers, tokens, heads, source tokens]."""
    slots, heads = (
        int32_tensor(sentence.source_slots, queries.device),
        (spec.heads, spec.head_width),
    )
    keys = torch.stack(
        [memory[:, : spec.attention_width].index_select(0, slots) for memory in cache]
    )
    keys = torch.unflatten(keys.float(), 2, heads).permute(0, 2, 3, 1)
    scores = torch.unflatten(queries.float(), 2, heads).transpose(1, 2) @ keys
    return (scores * spec.score_scale).softmax(-1).transpose(1, 2)


def _find_queries(
    decoder: Decoder, cache: Sequence[Tensor], sentence: Sentence, tokens: Sequence[int]
) -> Tensor:
    """One more pass over the finished output, for a sentence whose steps have not kept them."""
    layers: list[Tensor] = []
    device, count = cache[0].device, len(tokens)
    slots = sentence.target_slots[:count, 0]  # the search is over, so they may be written again
    batch = DecoderBatch(
        tokens=int32_tensor(tokens, device),
        new_slots=int32_tensor(slots, device).long(),
        target_view=make_view([slots], [count], device, causal=True),
        source_view=make_view([sentence.source_slots], [count], device),
        query_log=layers,
    )
    decoder(batch, cache)
    return torch.stack(layers)


def combine(weights: Tensor, count: int, alignment: Alignment) -> Tensor:
    """From [layers, steps, heads, source tokens] to [count, source tokens].

    A token is seen twice: at the step that writes it, and at the next, which reads it. The upper
    layers look for the source of the token to be written. T5's lower layers still deal with the
    token just read, and look at its source, which is the sharper sign of the two.
    """
    if alignment == "guided_head":
        return weights[-1, :count, 0]
    layers, steps = weights.shape[:2]
    writing = weights[layers // 2 :].mean(dim=(0, 2))[:count]
    if alignment == "upper_layers":
        return writing
    reading = weights[: max(layers // 3, 1)].mean(dim=(0, 2))[1:]
    return (writing + 2 * torch.cat([reading, writing[steps - 1 :]])) / 3
