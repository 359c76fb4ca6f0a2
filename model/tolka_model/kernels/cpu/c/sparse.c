// out += x W + b, for an x that is mostly zeros.
//
// After a trained ReLU only a few units in a hundred are active, so we read only their rows of W.
// x keeps at least 16 bits, which also spares its outliers the rounding.
#include "steps.h"

#define VECTORS 8  // of columns, whose sums are held in registers

// A row's active units. Both lists go on with zeros to a multiple of 4.
typedef struct {
    const int8_t **weights;
    float *values;
    long count;
} Active;

static void find_active(const float *x, const SparseMatrix *matrix, Active *active) {
    long depth = matrix->depth, stride = CEIL_DIV(matrix->columns, 256) * 256, count = 0;
    int32_t units[depth + 64];
    for (long first = 0; first < depth; first += 64) {
        uint64_t positive = 0;
        UNROLL for (long k = 0; k < 64; k += LANES) {
            __builtin_prefetch(x + first + k + 512);
            positive |= (uint64_t)lanes_above(load(x + first + k, depth - first - k), 0) << k;
        }
        count += list_bits(units + count, positive, first, 8);
    }
    for (long i = 0; i < count; i++) {
        active->weights[i] = matrix->rows + units[i] * stride;
        active->values[i] = x[units[i]] * matrix->row_scales[units[i]];
    }
    for (; count % 4; count++) active->weights[count] = matrix->rows, active->values[count] = 0;
    store(active->values + count, splat(0), LANES);
    active->count = count;
}

#if defined(DOT_QUADS)

// With more units active than this, the dense product is the faster.
long sparse_percent(void) { return 13; }

// VNNI multiplies bytes, so each value becomes a high and a low one.
static void sum_rows(const Active *active, long columns, float *sums) {
    long count = active->count;
    uint8_t digits[2][count + 1];
    vec largest = {0};
    for (long i = 0; i < count; i += LANES) largest = vec_max(largest, load(active->values + i, LANES));
    float step = MAX(1e-20f, max_of(largest) * (1.f / 65535));
    for (long i = 0; i < count; i++) {
        int32_t steps = active->values[i] * (1 / step) + 0.5f;
        digits[0][i] = steps >> 8, digits[1][i] = steps;
    }

    for (long start = 0; start < columns; start += VECTORS * LANES) {
        bytes totals[2][VECTORS] = {0};
        for (long i = 0; i < count; i += 4) UNROLL for (int v = 0; v < VECTORS; v += 4) {
            bytes w[4], quads[4];  // four units' rows, and the same with a column's four side by side
            UNROLL for (int unit = 0; unit < 4; unit++) {
                const int8_t *at = active->weights[i + unit] + start + v * LANES;
                w[unit] = *(const bytes *)at;
                __builtin_prefetch(at + VECTORS * LANES, 0, LANES == 16 ? 3 : 2);
            }
            bytes low[] = {X86(unpacklo_epi8)(w[0], w[1]), X86(unpacklo_epi8)(w[2], w[3])};
            bytes high[] = {X86(unpackhi_epi8)(w[0], w[1]), X86(unpackhi_epi8)(w[2], w[3])};
            quads[0] = X86(unpacklo_epi16)(low[0], low[1]), quads[1] = X86(unpackhi_epi16)(low[0], low[1]);
            quads[2] = X86(unpacklo_epi16)(high[0], high[1]), quads[3] = X86(unpackhi_epi16)(high[0], high[1]);
            UNROLL for (int digit = 0; digit < 2; digit++) {
                bytes values = X86(set1_epi32)(four_bytes(digits[digit] + i));
                UNROLL for (int q = 0; q < 4; q++)
                    totals[digit][v + q] = DOT_QUADS(totals[digit][v + q], values, quads[q]);
            }
        }
        UNROLL for (int v = 0; v < VECTORS; v++) {
            vec sum = (256 * X86(cvtepi32_ps)(totals[0][v]) + X86(cvtepi32_ps)(totals[1][v])) * step;
            // x86 interleaves each 16 bytes apart, so a vector has four columns out of every 16.
            float *to = sums + start + v / 4 * 4 * LANES + v % 4 * 4;
            UNROLL for (int lane = 0; lane < LANES; lane += 4) memcpy(to + 4 * lane, (float *)&sum + lane, 16);
        }
    }
}

#else

long sparse_percent(void) { return 25; }

static void sum_rows(const Active *active, long columns, float *sums) {
    for (long i = 0; i < active->count; i++) prefetch(active->weights[i], columns);
    for (long start = 0; start < columns; start += VECTORS * LANES) {
        vec totals[VECTORS] = {0};
        for (long i = 0; i < active->count; i++)
            UNROLL for (int v = 0; v < VECTORS; v++)
                totals[v] += active->values[i] * load_bytes(active->weights[i] + start + v * LANES);
        memcpy(sums + start, totals, sizeof(totals));
    }
}

#endif

void add_sparse_product(const float *x, long count, const SparseMatrix *matrix, float *out) {
    long depth = matrix->depth, columns = matrix->columns;
    const int8_t *weights[depth + 3];
    float values[depth + 3 + LANES], sums[columns + VECTORS * LANES] __attribute__((aligned(64)));
    Active active = {weights, values};
#pragma omp for schedule(dynamic, count > 64 ? 8 : 1)
    for (long row = 0; row < count; row++) {
        find_active(x + row * depth, matrix, &active);
        sum_rows(&active, columns, sums);
        for (long k = 0; k < columns; k += LANES) {
            long left = columns - k;
            float *to = out + row * columns + k;
            vec y = load(sums + k, LANES) * load(matrix->scales + k, left) + load(matrix->bias + k, left);
            store(to, load(to, left) + y, left);
        }
    }
}
