# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""A step of beam search on the device, so that the next step need not wait for the host.

It does what `engine/decoding/search.py` and `constraints.py` do, to a copy of the beam table's
records. Every field is a pointer into those, whose rows are STRIDE 32-bit words apart.
"""

import triton
import triton.language as tl

COLUMNS_AT_ONCE = 64
CHOICE_FIELDS = tl.constexpr(5)  # as in `Choices`


@triton.jit(do_not_specialize=["count", "end_token"])
def advance(
    rows,  # [batch] each sentence's rows in order, then row 0 as padding
    log_probabilities,  # [batch, count] of each row's likeliest tokens
    candidates,  # [batch, count] those tokens
    choices,  # [batch, 2, CHOICE_FIELDS] float64 zeros; for a beam that ends, and one that goes on
    score,
    position,
    ended,
    beam,
    beams,
    max_tokens,
    forced,
    tokens,
    slots,
    own_slots,
    count,
    end_token,
    STRIDE: tl.constexpr,
    BEAMS: tl.constexpr,  # a power of two, at least the most beams
    COLUMNS: tl.constexpr,
):
    """The program of a sentence's first row does the whole sentence, and the others nothing."""
    at = tl.program_id(0)
    first = tl.load(rows + at) * STRIDE
    if (tl.load(beam + first) != 0) | (tl.load(score + first // 2) == float("-inf")):
        return
    width, length = tl.load(beams + first), tl.load(position + first) + 1
    ended_before = tl.load(ended + first)

    # Every candidate of every live beam, as one vector.
    entry = tl.arange(0, 2 * BEAMS * BEAMS)
    lane, column = entry // (2 * BEAMS), entry % (2 * BEAMS)
    parent = tl.load(rows + at + lane, lane < width, 0)
    old_score = tl.load(score + parent * (STRIDE // 2))
    wanted = tl.minimum(count, tl.where(width == 1, 1, width + 1))
    exists = (old_score > float("-inf")) & (column < wanted)
    cell = (at + lane) * count + column
    log_probability = tl.load(log_probabilities + cell, exists, float("-inf"))
    token = tl.load(candidates + cell, exists, 0).to(tl.int32)

    # An overflow is reported as a hypothesis with the score NaN, and nothing goes on.
    overflows = exists & (column == 0) & ~(tl.abs(log_probability) < float("inf"))
    failed = tl.max(overflows.to(tl.int32), axis=0) > 0
    if length <= tl.load(forced + first):
        log_probability = tl.where(entry == 0, 0.0, float("-inf"))
        token = tl.where(entry == 0, tl.load(tokens + first + length), token)
    new_score = tl.where(failed, float("-inf"), old_score + log_probability.to(tl.float64))
    ends = (token == end_token) | (length >= tl.load(max_tokens + first))
    place = tl.where(failed & (entry == 0), 0, _places(new_score, ends, entry, width))
    ends |= failed
    new_score = tl.where(failed, float("nan"), new_score)

    kept, goes_on = place >= 0, (place >= 0) & ~ends
    child = tl.load(rows + at + place, goes_on, 0)
    choice = choices + (2 * (at + place) + goes_on.to(tl.int32)) * CHOICE_FIELDS
    tl.store(choice, parent.to(tl.float64), kept)
    tl.store(choice + 1, child.to(tl.float64), kept)
    tl.store(choice + 2, token.to(tl.float64), kept)
    tl.store(choice + 3, log_probability.to(tl.float64), kept)
    tl.store(choice + 4, new_score, kept)

    # From here on, a vector has an entry for each of the sentence's rows.
    own = tl.arange(0, BEAMS)
    row = tl.load(rows + at + own, own < width, 0) * STRIDE
    takes = goes_on[None, :] & (place[None, :] == own[:, None])
    origin = tl.sum(tl.where(takes, parent[None, :], 0), axis=1) * STRIDE
    new_token = tl.sum(tl.where(takes, token[None, :], 0), axis=1)
    row_score = tl.max(tl.where(takes, new_score[None, :], float("-inf")), axis=1)
    ended_now = ended_before + tl.sum((kept & ends).to(tl.int32), axis=0)
    live = origin != 0

    _reorder(tokens, origin, row, live & (origin != row), length, COLUMNS)
    _reorder(slots, origin, row, live & (origin != row), length, COLUMNS)
    tl.store(score + row // 2, tl.where(ended_now < width, row_score, float("-inf")), own < width)
    tl.store(ended + first, ended_now)
    tl.store(position + row, length, live)
    tl.store(tokens + row + length, new_token, live)
    tl.store(slots + row + length, tl.load(own_slots + row + length, live), live)


@triton.jit
def _places(score, ends, entry, width):
    """A candidate's rank if it ends, its place among the new beams if not, or -1 if dropped."""
    place = tl.zeros_like(entry) - 1
    going_on = tl.zeros((), tl.int32)
    for rank in range(tl.where(width == 1, 1, 2 * width)):
        is_best = (score == tl.max(score, axis=0)) & (score > float("-inf"))
        winner = entry == tl.min(tl.where(is_best, entry, 2**31 - 1), axis=0)
        place = tl.where(winner, tl.where(ends, rank, going_on), place)
        going_on += tl.sum((winner & ~ends).to(tl.int32), axis=0)
        score = tl.where(winner, float("-inf"), score)
    return tl.where(place < width, place, -1)


@triton.jit
def _reorder(history, origin, destination, moves, length, COLUMNS: tl.constexpr):
    for start in range(0, length, COLUMNS):
        column = start + tl.arange(0, COLUMNS)[None, :]
        mask = moves[:, None] & (column < length)
        values = tl.load(history + origin[:, None] + column, mask)
        tl.debug_barrier()  # every thread has read before any writes, here or in `advance`
        tl.store(history + destination[:, None] + column, values, mask)


@triton.jit(do_not_specialize=["batch"])
def gather_inputs(
    rows,  # [batch]
    indexes,  # [2, batch] int64; gets the row, or 0 if it is not live, and its latest token's slot
    numbers,  # [5, batch]; gets its place, latest token, position, and target and source length
    banned,  # [batch, BANS]; gets its bans
    own_bans,  # [table's rows, BANS] padded with -1, with room for a ban for each token written
    score,
    position,
    source_length,
    no_repeat,
    tokens,
    slots,
    batch,
    STRIDE: tl.constexpr,
    BANS: tl.constexpr,
):
    """What the model needs to know of a row. Its list of bans gains, from the end, the tokens that
    would complete a run which it has."""
    at = tl.program_id(0)
    live = tl.load(rows + at)
    live = tl.where(tl.load(score + live * (STRIDE // 2)) > float("-inf"), live, 0)
    row = live * STRIDE
    size, latest = tl.load(no_repeat + row), tl.load(position + row)
    tl.store(indexes + at, live)
    tl.store(indexes + batch + at, tl.load(slots + row + latest))
    tl.store(numbers + at, at)
    tl.store(numbers + batch + at, tl.load(tokens + row + latest))
    tl.store(numbers + 2 * batch + at, latest)
    tl.store(numbers + 3 * batch + at, latest + 1)
    tl.store(numbers + 4 * batch + at, tl.load(source_length + row))

    entry = tl.arange(0, BANS)
    ban = tl.load(own_bans + live * BANS + entry)
    if (size > 0) & (size <= latest):
        column = BANS - entry  # from 1, after the start token
        repeats = (size <= column) & (column <= latest)
        for back in range(1, size):
            before = tl.load(tokens + row + column - back, repeats, -1)
            repeats &= before == tl.load(tokens + row + latest + 1 - back)
        ban = tl.where(repeats, tl.load(tokens + row + column, repeats), ban)
    tl.store(banned + at * BANS + entry, ban)
