"""Finds a model's screen, with no text to go by: the model translates seeded random tokens."""

import logging
from ctypes import CDLL
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka_model.checkpoints.checkpoint import Checkpoint, Prompt
from tolka_model.kernels.cpu.activity import sparse_layers
from tolka_model.kernels.cpu.modules import Int8Decoder, Int8Encoder, Int8OutputLayer
from tolka_model.kernels.cpu.packing import pack_half, pack_output
from tolka_model.kernels.cpu.screen import Screen, fit_screen
from tolka_model.transformer.model import DecoderBatch, Transformer
from tolka_model.transformer.view import make_view, packed_slots

FEWEST_TOKENS = 8192  # a smaller output layer is scored as fast in full
SENTENCES, LENGTH = 32, 16  # of a batch, and of a sentence
FITTED_BATCHES, CHECKED_BATCHES = 8, 2

# What a screen must reach on states that it was not fitted to, each with another best token.
FEWEST_CHECKED = 200
MOST_MISSED = 0.01
MOST_ERROR = 0.03  # of the best token's log-probability, on average

logger = logging.getLogger(__name__)


class Answers(NamedTuple):
    """What the unscreened output layer says."""

    states: Tensor
    log_probabilities: Tensor
    tokens: Tensor


@torch.inference_mode()
def find_screen(checkpoint: Checkpoint, model: Transformer, kernels: CDLL) -> Screen | None:
    """None if the model is better off without one."""
    spec = checkpoint.spec
    if spec.output_size < FEWEST_TOKENS or spec.max_positions < 2 * LENGTH:
        return None
    screen, answers = calibrate(checkpoint, model, kernels)
    layer = Int8OutputLayer(kernels, pack_output(kernels, model.decoder.output, screen))
    found = _answer(layer, answers.states)
    same = found.tokens == answers.tokens
    missed = float((found.log_probabilities.isfinite() & same).logical_not().float().mean())
    error = float((found.log_probabilities - answers.log_probabilities)[same].abs().mean())
    suits = len(same) >= FEWEST_CHECKED and missed <= MOST_MISSED and error <= MOST_ERROR
    logger.info(
        "The screen of %s missed %.1f%% of %d best tokens; log-probabilities moved by %.3f.",
        *(checkpoint.name, 100 * missed, len(same), error),
    )
    return screen if suits else None


def calibrate(checkpoint: Checkpoint, model: Transformer, kernels: CDLL) -> tuple[Screen, Answers]:
    sparse = sparse_layers(kernels, model)
    encoder = Int8Encoder(kernels, pack_half(kernels, model.encoder, sparse))
    decoder = Int8Decoder(kernels, pack_half(kernels, model.decoder, sparse))
    random = np.random.RandomState(0)  # the one generator that NumPy never changes
    prompts = _some_prompts(checkpoint, random)
    batches = [
        _translate_noise(checkpoint, encoder, decoder, prompts[index::FITTED_BATCHES], random)
        for index in np.arange(FITTED_BATCHES + CHECKED_BATCHES) % FITTED_BATCHES
    ]
    screen = fit_screen(model.decoder.output, torch.cat(batches[:FITTED_BATCHES]).nan_to_num())

    # One state for each best token, so that rare tokens count as much as common ones.
    answers = _answer(decoder.output, torch.cat(batches[FITTED_BATCHES:]))
    _, firsts = np.unique(answers.tokens.numpy(), return_index=True)
    return screen, Answers(*(part[firsts] for part in answers))


def _some_prompts(checkpoint: Checkpoint, random: np.random.RandomState) -> list[Prompt]:
    pairs, count = sorted(checkpoint.prompts), SENTENCES * FITTED_BATCHES
    if not pairs:
        return [Prompt(suffix=(checkpoint.end_token,))] * count
    return [checkpoint.prompts[pairs[index]] for index in random.randint(len(pairs), size=count)]


def _translate_noise(
    checkpoint: Checkpoint,
    encoder: Int8Encoder,
    decoder: Int8Decoder,
    prompts: list[Prompt],
    random: np.random.RandomState,
) -> Tensor:
    """The states of a greedy search that neither ends nor repeats a token."""
    spec, count, cpu = checkpoint.spec, len(prompts), torch.device("cpu")
    # Vocabularies begin with their commonest tokens. Sources range from those to the whole of it.
    skews = random.uniform(1, 5, (count, 1))
    noise = (spec.vocab_size * random.rand(count, LENGTH) ** skews).astype(int).tolist()
    sources = [(*p.prefix, *text, *p.suffix) for p, text in zip(prompts, noise, strict=True)]
    lengths = [len(source) for source in sources]
    encoded = encoder(torch.tensor([token for source in sources for token in source]), lengths)

    shape = (spec.decoder_layers, len(encoded) + count * LENGTH, 2 * spec.attention_width)
    cache, slots = list(torch.empty(shape, dtype=torch.float16)), torch.arange(shape[1])
    decoder.remember_source(encoded, slots[: len(encoded)], cache)
    source_view = make_view(packed_slots(lengths), [1] * count, cpu)
    target_slots = slots[len(encoded) :].view(LENGTH, count)

    never = (*checkpoint.banned_tokens, checkpoint.end_token, checkpoint.start_token)
    written, states = torch.tensor([never] * count, dtype=torch.int32), []
    for step in range(LENGTH):
        view = make_view(list(target_slots[: step + 1].T.numpy()), [1] * count, cpu)
        view.position.fill_(step)
        batch = DecoderBatch(written[:, -1].contiguous(), target_slots[step], view, source_view)
        states.append(decoder(batch, cache))
        tokens = decoder.output.best(states[-1], 1, written)[1].int()
        for row, prompt in enumerate(prompts):
            if step < len(prompt.forced):
                tokens[row] = prompt.forced[step]
        written = torch.cat([written, tokens], dim=1)
    return torch.cat(states)


def _answer(layer: Int8OutputLayer, states: Tensor) -> Answers:
    no_bans = torch.empty(len(states), 0, dtype=torch.int32)
    return Answers(states, *layer.best(states, 1, no_bans))
