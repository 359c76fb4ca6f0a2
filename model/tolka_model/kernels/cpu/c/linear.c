// activation(x W + b)
#include "product.h"

enum { IDENTITY, RELU, GELU, GELU_TANH, SILU };  // as in modules.py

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

// x is [count][depth] and out is [count][columns].
int linear(const Matrix *matrix, const float *x, long count, float *out, long activation,
           long threads) {
    long depth = matrix->depth, columns = matrix->columns;
    Rows rows;
    if (allocate_rows(&rows, count, depth)) return 1;

#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (long row = 0; row < count; row++) quantize_row(&rows, row, x + row * depth, depth);

#pragma omp for collapse(2) nowait
        for (long block = 0; block < count; block += BLOCK_ROWS)
            for (long panel = 0; panel < CEIL_DIV(columns, PANEL); panel++)
                for (long first = block; first < MIN(count, block + BLOCK_ROWS); first += TILE_ROWS) {
                    vec tile[TILE_ROWS][TILE_VECTORS] __attribute__((aligned(64)));
                    multiply_tile(&rows, first, matrix, panel, tile);
                    for (long row = first; row < MIN(count, first + TILE_ROWS); row++) EACH_VECTOR {
                        long column = panel * PANEL + v * LANES;
                        vec y = activate(tile[row - first][v], activation);
                        store(out + row * columns + column, y, columns - column);
                    }
                }
    }
    free(rows.spans);
    return 0;
}
