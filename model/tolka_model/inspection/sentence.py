"""Translates one sentence, and then runs it and its translation through the model once more."""

from functools import partial
from math import exp

import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.checkpoints.prompts import Pair
from tolka_model.engine.messages import Request
from tolka_model.inspection.calls import recorded_calls
from tolka_model.inspection.report import Candidate, EndedHypothesis, Inspection, Step
from tolka_model.inspection.search import branches, run_search
from tolka_model.inspection.tensors import attention_weights, encoder_vectors
from tolka_model.transformer.model import Transformer


@torch.inference_mode()
def inspect_sentence(
    model: Transformer, checkpoint: Checkpoint, pair: Pair, request: Request, with_vectors: bool
) -> Inspection:
    """`model` is plain and in float32. `request` has the prompt of `pair`."""
    search = run_search(model, checkpoint, request)
    target, tokenizer, prompt = search.best, checkpoint.tokenizer, checkpoint.prompts[pair]
    spell = partial(tokenizer.spelling, target=True)

    # Because of the mask, one pass gives each token the numbers that it had in its own step.
    with recorded_calls(model) as calls:
        model(torch.tensor(request.source), torch.tensor([checkpoint.start_token, *target[:-1]]))
    encoder, decoder = model.encoder.layers, model.decoder.layers
    decoder_attention = None
    if not model.spec.recurrent_decoder:
        decoder_attention = attention_weights((layer.self_attention for layer in decoder), calls)

    def step(at: int) -> Step:
        likeliest = search.beams[target[:at]].candidates
        candidates = [Candidate(spell(token), exp(score)) for token, score in likeliest]
        return Step(candidates, forced=at < len(request.forced))

    hypotheses = [
        EndedHypothesis(
            text=tokenizer.decode(tokens),
            length=len(tokens),
            log_probability=each.score * len(tokens) ** request.length_penalty,
            score=each.score,
        )
        for tokens, each in search.ended.items()
    ]
    return Inspection(
        model=checkpoint.name,
        source_lang=pair[0],
        target_lang=pair[1],
        spec=model.spec,
        beam_size=request.beams,
        translation=hypotheses[0].text,
        truncated=search.ended[target].truncated,
        source_tokens=[tokenizer.spelling(token, target=False) for token in request.source],
        source_ids=list(request.source),
        text_span=(len(prompt.prefix), len(request.source) - len(prompt.suffix)),
        start_token=spell(checkpoint.start_token),
        target_tokens=list(map(spell, target)),
        target_ids=list(target),
        encoder_attention=attention_weights((layer.self_attention for layer in encoder), calls),
        decoder_attention=decoder_attention,
        cross_attention=attention_weights((layer.cross_attention for layer in decoder), calls),
        steps=list(map(step, range(len(target)))),
        search=branches(search, spell),
        hypotheses=hypotheses,
        vectors=encoder_vectors(model.encoder, calls) if with_vectors else None,
    )
