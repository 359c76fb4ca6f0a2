# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""Attention that reads keys and values where they lie in the paged cache.

Both kernels take the softmax in one pass: whenever a higher score turns up, what was summed so far
is rescaled.
"""

import triton
import triton.language as tl

# Triton compiles a kernel again whenever an integer or an address changes in divisibility by 16.
# These change from step to step, and the compiler gains nothing from knowing it.
_VIEW = ["slots", "group", "visible", "position", "slots_stride"]


@triton.jit(do_not_specialize=[*_VIEW, "new_slots"])
def attend_step(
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
    new_slots,  # [queries] where to store the key and the value that follow each query, or None
    HEADS: tl.constexpr,
    HEAD_WIDTH: tl.constexpr,
    LANES: tl.constexpr,  # HEAD_WIDTH, rounded up to a power of two
    KEYS: tl.constexpr,
):
    """A program takes one head of one query, which has its keys to itself.

    So there is no matrix product to be had, and the time goes into reading memory.
    """
    row, head = (tl.program_id(0) // HEADS).to(tl.int64), tl.program_id(0) % HEADS
    lane = tl.arange(0, LANES)
    in_head = lane < HEAD_WIDTH
    column = head * HEAD_WIDTH + lane

    key_count = tl.load(visible + row)
    own_position = tl.load(position + row)
    own_slots = slots + tl.load(group + row).to(tl.int64) * slots_stride
    query += row * query_stride + column
    q = tl.load(query, in_head, 0.0).to(tl.float32) * scale
    if new_slots is not None:
        new_cells = memory + tl.load(new_slots + row) * memory_stride + column
        new_key = tl.load(query + HEADS * HEAD_WIDTH, in_head)
        new_value = tl.load(query + 2 * HEADS * HEAD_WIDTH, in_head)
        tl.store(new_cells, new_key, in_head)
        tl.store(new_cells + HEADS * HEAD_WIDTH, new_value, in_head)
        tl.debug_barrier()  # the threads of this program read each other's part below

    highest = tl.full((), float("-inf"), tl.float32)
    total = tl.zeros((), tl.float32)
    weighted = tl.zeros((LANES,), tl.float32)
    for first in range(0, key_count, KEYS):
        key = first + tl.arange(0, KEYS)
        k, v = _read(
            memory, memory_stride, own_slots, key, key_count, column, in_head, HEADS * HEAD_WIDTH
        )
        score = tl.sum(k * q[None, :], axis=1)
        if bias is not None:
            score += _position_bias(bias, head, reach, key - own_position)
        score = tl.where(key < key_count, score, float("-inf"))

        new_highest = tl.maximum(highest, tl.max(score, axis=0))
        rescale = tl.exp(highest - new_highest)
        weight = tl.exp(score - new_highest)
        total = total * rescale + tl.sum(weight, axis=0)
        weighted = weighted * rescale + tl.sum(weight[:, None] * v, axis=0)
        highest = new_highest

    result = (weighted / total).to(out.dtype.element_ty)
    tl.store(out + row * (HEADS * HEAD_WIDTH) + column, result, in_head)


@triton.jit(do_not_specialize=[*_VIEW, "query_count"])
def attend_sentences(
    query,  # this and those up to `scale` as in `attend_step`
    memory,
    bias,
    out,
    slots,
    group,
    visible,
    position,
    query_stride,
    memory_stride,
    slots_stride,
    reach,
    scale,
    query_count,
    HEADS: tl.constexpr,
    HEAD_WIDTH: tl.constexpr,
    LANES: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    PRECISION: tl.constexpr,  # of the matrix products
):
    """A program takes one head of neighbouring queries, and each of their groups in turn."""
    head = tl.program_id(0) % HEADS
    row = (tl.program_id(0) // HEADS).to(tl.int64) * QUERIES + tl.arange(0, QUERIES)
    row = tl.minimum(row, query_count - 1)  # the last query fills up the last tile
    lane = tl.arange(0, LANES)
    in_head = lane < HEAD_WIDTH
    column = head * HEAD_WIDTH + lane

    own_group, own_position = tl.load(group + row), tl.load(position + row)
    own_visible = tl.load(visible + row)
    q = tl.load(query + row[:, None] * query_stride + column[None, :], in_head[None, :], 0.0)
    out += row[:, None] * (HEADS * HEAD_WIDTH) + column[None, :]

    for each in range(tl.min(own_group, axis=0), tl.max(own_group, axis=0) + 1):
        member = own_group == each
        key_count = tl.max(tl.where(member, own_visible, 0), axis=0)
        own_slots = slots + tl.cast(each, tl.int64) * slots_stride
        highest = tl.full((QUERIES,), float("-inf"), tl.float32)
        total = tl.zeros((QUERIES,), tl.float32)
        weighted = tl.zeros((QUERIES, LANES), tl.float32)
        for first in range(0, key_count, KEYS):
            key = first + tl.arange(0, KEYS)
            k, v = _read(
                memory,
                memory_stride,
                own_slots,
                key,
                key_count,
                column,
                in_head,
                HEADS * HEAD_WIDTH,
            )
            score = tl.dot(q.to(tl.float32), tl.trans(k), input_precision=PRECISION) * scale
            if bias is not None:
                score += _position_bias(bias, head, reach, key[None, :] - own_position[:, None])
            score = tl.where(key[None, :] < own_visible[:, None], score, float("-inf"))

            new_highest = tl.maximum(highest, tl.max(score, axis=1))
            rescale = tl.exp(highest - new_highest)
            weight = tl.exp(score - new_highest[:, None])
            total = total * rescale + tl.sum(weight, axis=1)
            weighted = tl.dot(weight, v, weighted * rescale[:, None], input_precision=PRECISION)
            highest = new_highest
        result = (weighted / total[:, None]).to(out.dtype.element_ty)
        tl.store(out, result, member[:, None] & in_head[None, :])


@triton.jit
def _read(memory, memory_stride, slots, key, key_count, column, in_head, WIDTH: tl.constexpr):
    """One head's keys and values, each [keys, lanes], and zero from `key_count` on."""
    seen = key < key_count
    slot = tl.load(slots + key, seen, 0).to(tl.int64)  # a cache can pass 2^31 values
    cells = memory + slot[:, None] * memory_stride + column[None, :]
    wanted = seen[:, None] & in_head[None, :]
    keys, values = tl.load(cells, wanted, 0.0), tl.load(cells + WIDTH, wanted, 0.0)
    return keys.to(tl.float32), values.to(tl.float32)


@triton.jit
def _position_bias(bias, head, reach, distance):
    nearest = tl.minimum(tl.maximum(distance, -reach), reach)
    return tl.load(bias + head * (2 * reach + 1) + reach + nearest).to(tl.float32)
