# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""One step of the recurrent cell, with its state in the paged cache. A program takes one row."""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["slots", "group", "position", "new_slots", "slots_stride"])
def step_cell(
    candidate,  # [rows, WIDTH]
    forget,  # [rows, WIDTH]
    cache,  # [slots, 2 * WIDTH]: a state, and what rounding it lost
    out,  # [rows, WIDTH]
    slots,  # this and the next two are of a `View`
    group,
    position,
    new_slots,
    cache_stride,
    slots_stride,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,  # WIDTH, rounded up to a power of two
):
    row, lane = tl.program_id(0).to(tl.int64), tl.arange(0, LANES)
    in_row, own = lane < WIDTH, row * WIDTH + lane

    own_position = tl.load(position + row)
    follows = own_position > 0
    history = slots + tl.load(group + row).to(tl.int64) * slots_stride
    cells = cache + tl.load(history + own_position - 1, follows, 0).to(tl.int64) * cache_stride
    last = tl.load(cells + lane, in_row & follows, 0.0).to(tl.float32)
    last += tl.load(cells + WIDTH + lane, in_row & follows, 0.0).to(tl.float32)

    kept = tl.sigmoid(tl.load(forget + own, in_row, 0.0).to(tl.float32))
    state = (1 - kept) * tl.load(candidate + own, in_row, 0.0).to(tl.float32) + kept * last

    cells = cache + tl.load(new_slots + row) * cache_stride
    rounded = state.to(cache.dtype.element_ty)
    tl.store(cells + lane, rounded, in_row)
    tl.store(cells + WIDTH + lane, (state - rounded.to(tl.float32)).to(rounded.dtype), in_row)
    # `maximum` would hide a NaN, and an overflow must stay visible.
    tl.store(out + own, tl.where(state < 0, 0.0, state).to(out.dtype.element_ty), in_row)
