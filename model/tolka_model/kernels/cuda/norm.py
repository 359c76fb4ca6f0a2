# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""A residual sum and its norm, with one read of each. A program takes one row."""

import triton
import triton.language as tl


@triton.jit
def add_and_norm(
    x,  # [rows, WIDTH]; overwritten with the sum
    update,  # [rows, WIDTH], or None
    weight,  # [WIDTH]
    bias,  # [WIDTH], or None for an RMS norm, which does not subtract the mean either
    out,  # [rows, WIDTH]
    epsilon,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,  # WIDTH, rounded up to a power of two
):
    lane = tl.arange(0, LANES)
    in_row, own = lane < WIDTH, tl.program_id(0).to(tl.int64) * WIDTH + lane
    scale = tl.load(weight + lane, in_row, 0.0).to(tl.float32)
    total = tl.load(x + own, in_row, 0.0).to(tl.float32)
    if update is not None:
        total += tl.load(update + own, in_row, 0.0).to(tl.float32)
        tl.store(x + own, total.to(x.dtype.element_ty), in_row)

    if bias is not None:
        total = tl.where(in_row, total - tl.sum(total, axis=0) / WIDTH, 0.0)
    normed = total * tl.rsqrt(tl.sum(total * total, axis=0) / WIDTH + epsilon) * scale
    if bias is not None:
        normed += tl.load(bias + lane, in_row, 0.0).to(tl.float32)
    tl.store(out + own, normed.to(out.dtype.element_ty), in_row)
