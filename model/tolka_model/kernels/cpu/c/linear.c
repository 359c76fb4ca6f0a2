// activation(x W + b)
#include "steps.h"

INLINE vec sigmoid(vec x) {
    vec small = exp_negative(-vec_abs(x));
    return choose(x > 0, splat(1), small) / (1 + small);
}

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

INLINE void deliver(Sink sink, long row, long column, long columns, vec y) {
    long left = columns - column;
    if (sink.mode == TO_MEMORY) {
        long slot = sink.slots ? sink.slots[row] : row;
        return store_half(sink.memory + slot * columns + column, y, left);
    }
    float *to = sink.out + row * columns + column;
    if (sink.mode == SET) y = activate(y, sink.activation);
    else if (sink.mode == ADD) y += load(to, left);
    else y *= load(to, left);
    store(to, y, left);
}

void linear(const Rows *rows, const Matrix *matrix, Sink sink) {
    long count = rows->count, columns = matrix->columns;
#pragma omp for collapse(2)
    for (long block = 0; block < count; block += BLOCK_ROWS)
        for (long panel = 0; panel < CEIL_DIV(columns, PANEL); panel++)
            for (long first = block; first < MIN(count, block + BLOCK_ROWS); first += TILE_ROWS) {
                vec tile[TILE_ROWS][TILE_VECTORS] __attribute__((aligned(64)));
                multiply_tile(rows, first, matrix, panel, tile);
                for (long row = first; row < MIN(count, first + TILE_ROWS); row++)
                    EACH_VECTOR deliver(sink, row, panel * PANEL + v * LANES, columns, tile[row - first][v]);
            }
}
