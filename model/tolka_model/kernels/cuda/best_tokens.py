# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""Bans, log-softmax and top-k, with one read of the logits.

A step has too few rows to fill a GPU, so each row's vocabulary is cut into chunks. One kernel finds
the best of each chunk, and a second the best of those.
"""

import triton
import triton.language as tl

CHUNK = 2048  # tokens
BANS_AT_ONCE = 128


@triton.jit(do_not_specialize=["banned", "banned_width", "count"])
def best_of_chunk(
    logits,  # [rows, columns] float32; overwritten where a token is banned
    bias,  # [columns]
    banned,  # [rows, banned_width] padded with -1
    best_logits,  # [rows, chunks, count]
    best_tokens,  # [rows, chunks, count]
    log_sums,  # [rows, chunks] log Σ exp(logit)
    columns,
    banned_width,
    count,
    CHUNK: tl.constexpr,
    BANS: tl.constexpr,
):
    row, chunk = tl.program_id(0).to(tl.int64), tl.program_id(1)
    logits += row * columns
    first = chunk * CHUNK

    for start in range(0, banned_width, BANS):
        entry = start + tl.arange(0, BANS)
        ban = tl.load(banned + row * banned_width + entry, entry < banned_width, -1)
        tl.store(logits + ban, float("-inf"), (ban >= first) & (ban < first + CHUNK))
    tl.debug_barrier()  # the threads of this program read each other's bans below

    token = first + tl.arange(0, CHUNK)
    logit = tl.load(logits + token, token < columns, float("-inf"))
    logit += tl.load(bias + token, token < columns, 0.0).to(tl.float32)

    place = row * tl.num_programs(1) + chunk
    tl.store(log_sums + place, _log_sum_exp(logit))
    _store_best(logit, token, 0.0, count, best_logits + place * count, best_tokens + place * count)


@triton.jit(do_not_specialize=["chunks", "count"])
def best_of_row(
    best_logits,  # this and the next two as `best_of_chunk` left them
    best_tokens,
    log_sums,
    log_probabilities,  # [rows, count]
    tokens,  # [rows, count]
    chunks,
    count,
    ENTRIES: tl.constexpr,  # a power of two, at least chunks * count
):
    row = tl.program_id(0).to(tl.int64)
    entry = tl.arange(0, ENTRIES)
    log_sum = _log_sum_exp(tl.load(log_sums + row * chunks + entry, entry < chunks, float("-inf")))

    entries = chunks * count
    logit = tl.load(best_logits + row * entries + entry, entry < entries, float("-inf"))
    token = tl.load(best_tokens + row * entries + entry, entry < entries, 0)
    _store_best(logit, token, log_sum, count, log_probabilities + row * count, tokens + row * count)


@triton.jit
def _log_sum_exp(x):
    """NaN if any x is. That is how the engine learns of an overflow, since `max` skips NaN."""
    highest = tl.max(x, axis=0)
    shift = tl.where(highest == float("-inf"), 0.0, highest)
    return shift + tl.log(tl.sum(tl.exp(x - shift), axis=0))


@triton.jit
def _store_best(logit, token, shift, count, out_scores, out_tokens):
    """The `count` highest logits less `shift`, best first. The lower token wins a tie."""
    for rank in range(count):
        highest = tl.max(logit, axis=0)
        winner = tl.min(tl.where(logit == highest, token, 2**31 - 1), axis=0)
        tl.store(out_scores + rank, highest - shift)
        tl.store(out_tokens + rank, winner)
        logit = tl.where(token == winner, float("-inf"), logit)
