# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Attention that reads keys and values where they lie in the paged cache.

One program computes one head of one query. A decoder step has one query for each row, so there is
no matrix product to be had, and the time goes into reading memory.
"""

import triton
import triton.language as tl

KEYS_AT_ONCE = 64  # most sentences take one turn of the loop


# Triton compiles a kernel again whenever an integer or an address changes in divisibility by 16.
# These change from step to step, and the compiler gains nothing from knowing it.
@triton.jit(do_not_specialize=["slots", "group", "visible", "position", "slots_stride"])
def attend(
    query,  # [queries, heads * HEAD_WIDTH]
    memory,  # [slots, 2 * heads * HEAD_WIDTH]
    bias,  # [heads, 2 * reach + 1], or None
    out,  # [queries, heads * HEAD_WIDTH]
    slots,  # this and the next three are a `View`
    group,
    visible,
    position,
    query_stride,
    memory_stride,
    slots_stride,
    reach,
    scale,
    HEADS: tl.constexpr,
    HEAD_WIDTH: tl.constexpr,
    LANES: tl.constexpr,  # HEAD_WIDTH, rounded up to a power of two
    KEYS: tl.constexpr,
):
    row, head = tl.program_id(0).to(tl.int64), tl.program_id(1)
    lane = tl.arange(0, LANES)
    in_head = lane < HEAD_WIDTH
    column = head * HEAD_WIDTH + lane

    key_count = tl.load(visible + row)
    own_position = tl.load(position + row)
    own_slots = slots + tl.load(group + row).to(tl.int64) * slots_stride
    q = tl.load(query + row * query_stride + column, in_head, 0.0).to(tl.float32) * scale

    # Softmax in one pass: whenever a higher score turns up, what was summed so far is rescaled.
    highest = tl.full((), float("-inf"), tl.float32)
    total = tl.zeros((), tl.float32)
    weighted = tl.zeros((LANES,), tl.float32)
    for first in range(0, key_count, KEYS):
        key = first + tl.arange(0, KEYS)
        seen = key < key_count
        slot = tl.load(own_slots + key, seen, 0).to(tl.int64)  # a cache can pass 2^31 values
        cells = memory + slot[:, None] * memory_stride + column[None, :]
        wanted = seen[:, None] & in_head[None, :]
        k = tl.load(cells, wanted, 0.0).to(tl.float32)
        v = tl.load(cells + HEADS * HEAD_WIDTH, wanted, 0.0).to(tl.float32)

        score = tl.sum(k * q[None, :], axis=1)
        if bias is not None:
            distance = tl.minimum(tl.maximum(key - own_position, -reach), reach)
            score += tl.load(bias + head * (2 * reach + 1) + reach + distance).to(tl.float32)
        score = tl.where(seen, score, float("-inf"))

        new_highest = tl.maximum(highest, tl.max(score, axis=0))
        rescale = tl.exp(highest - new_highest)
        weight = tl.exp(score - new_highest)
        total = total * rescale + tl.sum(weight, axis=0)
        weighted = weighted * rescale + tl.sum(weight[:, None] * v, axis=0)
        highest = new_highest

    result = (weighted / total).to(out.dtype.element_ty)
    tl.store(out + row * (HEADS * HEAD_WIDTH) + column, result, in_head)
