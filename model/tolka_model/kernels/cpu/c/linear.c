// activation(x W + b)
#include "steps.h"

// The normal distribution's, by formula 7.1.26 of Abramowitz and Stegun.
INLINE vec cumulative_normal(vec x) {
    vec t = 1 / (1 + 0.3275911f * 0.70710678f * vec_abs(x));
    vec series = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f +
                 t * (-1.453152027f + t * 1.061405429f))));
    vec tail = 0.5f * series * exp_negative(-0.5f * x * x);
    return choose(x > 0, 1 - tail, tail);
}

INLINE vec activate(vec x, long activation) {
    switch (activation) {
    case RELU: return vec_max(splat(0), x);
    case GELU: return x * cumulative_normal(x);
    case GELU_TANH: return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x));
    case SILU: return x * sigmoid(x);
    default: return x;
    }
}

INLINE half *memory_row(Sink sink, long row, long columns) {
    return sink.memory + (sink.slots ? sink.slots[row] : row) * columns;
}

// One row of a tile, of which the first `count` columns exist.
INLINE void deliver(Sink sink, long row, long column, long columns, const vec *y, long count) {
    if (sink.mode == TO_MEMORY) {
        half *to = memory_row(sink, row, columns) + column;
        EACH_VECTOR store_half(to + v * LANES, y[v], count - v * LANES);
        return;
    }
    EACH_VECTOR {
        float *to = sink.out + row * columns + column + v * LANES;
        long left = count - v * LANES;
        if (sink.mode == SET) store(to, activate(y[v], sink.activation), left);
        else if (sink.mode == ADD) store(to, load(to, left) + y[v], left);
        else store(to, load(to, left) * y[v], left);
    }
}

static void run_tile(const Rows *rows, long first, const Matrix *matrix, long panel, Sink sink) {
    long end = MIN(rows->count, first + TILE_ROWS), column = panel * PANEL, columns = matrix->columns;
    for (long row = first; row < end; row++)  // it arrives while we multiply
        if (sink.mode == TO_MEMORY) prefetch(memory_row(sink, row, columns) + column, PANEL * sizeof(half));
        else prefetch(sink.out + row * columns + column, PANEL * sizeof(float));

    vec tile[TILE_ROWS][TILE_VECTORS] __attribute__((aligned(64)));
    multiply_tile(rows, first, matrix, panel, tile);
    for (long row = first; row < end; row++)  // a constant count removes the checks for the end
        if (column + PANEL <= columns) deliver(sink, row, column, columns, tile[row - first], PANEL);
        else deliver(sink, row, column, columns, tile[row - first], columns - column);
}

void linear(const Rows *rows, const Matrix *matrix, Sink sink) {
#pragma omp for collapse(2)
    for (long block = 0; block < rows->count; block += BLOCK_ROWS)
        for (long panel = 0; panel < CEIL_DIV(matrix->columns, PANEL); panel++)
            for (long first = block; first < MIN(rows->count, block + BLOCK_ROWS); first += TILE_ROWS)
                run_tile(rows, first, matrix, panel, sink);
}
