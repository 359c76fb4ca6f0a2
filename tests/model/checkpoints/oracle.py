"""The same work done by transformers and by our engine."""

from dataclasses import replace

import torch
import transformers

from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Finished, Job, Request
from tolka_model.engine.options import EngineOptions


def load_oracle(checkpoint):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        checkpoint.folder, dtype=torch.float32
    )
    # Without the checkpoint's own defaults, such as BART's least length.
    defaults = model.generation_config
    model.generation_config = transformers.GenerationConfig(
        decoder_start_token_id=defaults.decoder_start_token_id,
        eos_token_id=defaults.eos_token_id,
        pad_token_id=defaults.pad_token_id,
    )
    return model.eval().requires_grad_(False)


def oracle_tokens(model, request):
    settings = model.generation_config
    is_marian = model.config.model_type == "marian"
    output = model.generate(
        torch.tensor([request.source]),
        attention_mask=torch.ones(1, len(request.source)),
        num_beams=request.beams,
        max_new_tokens=request.max_tokens,
        forced_bos_token_id=request.forced[0] if request.forced else None,
        bad_words_ids=[[settings.pad_token_id]] if is_marian else None,
        renormalize_logits=is_marian,
        **({"early_stopping": True} if request.beams > 1 else {}),
    )
    tokens = output[0, 1:].tolist()
    return tuple(tokens[:-1] if tokens[-1] == settings.eos_token_id else tokens)


def make_request(checkpoint, pair, text, beams, max_tokens):
    prompt = checkpoint.prompts[pair]
    tokens = (piece.token for piece in checkpoint.tokenizer.encode(text))
    source = (*prompt.prefix, *tokens, *prompt.suffix)
    return Request(checkpoint.name, source, max_tokens, beams=beams, forced=prompt.forced)


def engine_tokens(checkpoint, requests, precision, kv_cache_mb=8):
    """The best hypothesis of each request, all decoded together."""
    options = EngineOptions("cpu", precision, threads=1, kv_cache_mb=kv_cache_mb)
    engine = Engine([checkpoint], options)
    for index, request in enumerate(requests):
        engine.add(Job(str(index), request))
    answers = {}
    while engine.busy:
        for update in engine.step():
            assert isinstance(update, Finished), update
            answers[update.id] = update.result.hypotheses[0].tokens
    return [answers[str(index)] for index in range(len(requests))]


def int8_agreement(checkpoint, requests, answers, kv_cache_mb=8):
    """For each token of these greedy answers: does int8, given those before it, pick it too?"""
    steps = [
        (replace(request, forced=answer[:length], max_tokens=length + 1), answer[: length + 1])
        for request, answer in zip(requests, answers, strict=True)
        for length in range(len(request.forced), len(answer))
    ]
    found = engine_tokens(checkpoint, [request for request, _ in steps], "int8", kv_cache_mb)
    return [tokens == expected for tokens, (_, expected) in zip(found, steps, strict=True)]
