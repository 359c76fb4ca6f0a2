// out += x W + b, for an x that is mostly zeros.
//
// After a trained ReLU only a few units in a hundred are active, so we read only their rows of W.
// x stays float, which also spares its outliers the rounding.
#include "steps.h"

#define VECTORS (LANES == 16 ? 16 : 8)  // of sums, held in registers

void add_sparse_product(const float *x, long count, const SparseMatrix *matrix, float *out) {
    long depth = matrix->depth, columns = matrix->columns, stride = CEIL_DIV(columns, 256) * 256;
    const int8_t *weights[depth];
    float values[depth];
#pragma omp for schedule(dynamic, count > 64 ? 8 : 1)
    for (long row = 0; row < count; row++) {
        long active = 0;
        for (long k = 0; k < depth; k += LANES)
            EACH_BIT(lane, lanes_above(load(x + row * depth + k, depth - k), 0)) {
                weights[active] = matrix->rows + (k + lane) * stride;
                for (long line = 0; line < stride; line += 64)
                    __builtin_prefetch(weights[active] + line, 0, 2);
                values[active++] = x[row * depth + k + lane] * matrix->row_scales[k + lane];
            }

        for (long start = 0; start < columns; start += VECTORS * LANES) {
            vec sums[VECTORS] = {0};
            for (long i = 0; i < active; i++)
                UNROLL for (int v = 0; v < VECTORS; v++)
                    sums[v] += values[i] * load_bytes(weights[i] + start + v * LANES);
            UNROLL for (int v = 0; v < VECTORS; v++) {
                long column = start + v * LANES, left = columns - column;
                float *to = out + row * columns + column;
                vec y = sums[v] * load(matrix->scales + column, left) + load(matrix->bias + column, left);
                store(to, load(to, left) + y, left);
            }
        }
    }
}
