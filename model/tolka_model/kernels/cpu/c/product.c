#include "product.h"

// By Cauchy-Schwarz, a 16-bit lane's sum is at most the length of its 16 activations times the
// length of its 16 weights, and 181 * 181 < 2^15. Rounding can add 2 to a length.
#define MAX_LENGTH 179.f

long panel_width(void) { return PANEL; }

long rows_bytes(long count, long depth) {
    long spans = CEIL_DIV(count, TILE_ROWS) * TILE_ROWS * CEIL_DIV(depth, SPAN);
    return count * (sizeof(float) + sizeof(int32_t)) + spans * sizeof(Span);
}

Rows make_rows(void *memory, long count) {
    float *scales = memory;
    int32_t *totals = (int32_t *)(scales + count);
    return (Rows){(Span *)(totals + count), scales, totals, count};
}

// Lane 0 gets the sum over the even pairs of lanes, and lane 2 that over the odd pairs.
INLINE vec sum_by_pair_parity(vec x) {
    x += swapped(x, 1);
    UNROLL for (int distance = 4; distance < LANES; distance *= 2) x += swapped(x, distance);
    return x;
}

// The smallest step that keeps values in 8 bits and lanes in 16. For activations it also keeps
// a pair's sum within 127, as x86 saturates when it adds a pair's products with weights of 255.
INLINE float choose_scale(const float *x, long depth, int limit_pairs) {
    vec largest = {0}, longest = {0};
    for (long start = 0; start < depth; start += SPAN) {
        vec squares = {0};
        UNROLL for (long k = start; k < start + SPAN; k += LANES) {
            vec value = load(x + k, depth - k);
            largest = vec_max(largest, vec_abs(value));
            if (limit_pairs) largest = vec_max(largest, vec_abs(value + swapped(value, 1)));
            squares += value * value;
        }
        longest = vec_max(longest, sum_by_pair_parity(squares));
    }
    float scale = MAX(max_of(largest) / 127, sqrtf(max_of(longest)) / MAX_LENGTH);
    return MAX(scale, 1e-15f);
}

INLINE void store_bytes(int8_t *to, ivec x) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)x),
                                    _mm256_extracti128_si256((__m256i)x, 1));
    _mm_storel_epi64((void *)to, _mm_packs_epi16(words, words));
#else
    typedef int8_t narrow __attribute__((vector_size(LANES), aligned(1), may_alias));
    *(narrow *)to = __builtin_convertvector(x, narrow);
#endif
}

// Returns the span's integers, summed into one vector.
INLINE vec quantize_span(Span *span, const float *x, long count, float inverse_scale) {
    vec sums = {0};
    UNROLL for (int k = 0; k < SPAN; k += LANES) {
        vec rounded = load(x + k, count - k) * inverse_scale + ROUNDER - ROUNDER;
        store_bytes(span->values + k, __builtin_convertvector(rounded, ivec));
        sums += rounded;
    }
    if (!CORRECTS_BY_ROW) {
        vec by_parity = sum_by_pair_parity(sums);
        span->correction[0] = (int16_t)(int32_t)(-128 * by_parity[0]);
        span->correction[1] = (int16_t)(int32_t)(-128 * by_parity[2]);
    }
    return sums;
}

void quantize_row(Rows *rows, long row, const float *x, long depth) {
    Span *span = rows->spans + row / TILE_ROWS * TILE_ROWS * CEIL_DIV(depth, SPAN) + row % TILE_ROWS;
    float scale = choose_scale(x, depth, 1);
    vec sums = {0};
    for (long k = 0; k < depth; k += SPAN, span += TILE_ROWS)
        sums += quantize_span(span, x + k, depth - k, 1 / scale);
    float total = sum_of(sums);
    rows->scales[row] = isnan(total) ? NAN : scale;  // an overflow upstream must stay visible
    rows->totals[row] = total;
}

// `weights` is [columns][depth], as torch keeps it. A column's scale is chosen here if it is 0.
// Returns the matrix's `needs_wide_sums`.
long pack_weights(const float *weights, long columns, long depth, uint8_t *panels, float *scales) {
    long quads = CEIL_DIV(depth, SPAN) * SPAN / 4, needs_wide_sums = 0;
    for (long column = 0; column < columns; column++) {
        const float *w = weights + column * depth;
        uint8_t *to = panels + (column / PANEL * quads * PANEL + column % PANEL) * 4;
        float smallest = choose_scale(w, depth, 0);
        if (!scales[column]) scales[column] = smallest;
        needs_wide_sums |= smallest > 1.001f * scales[column];
        for (long k = 0; k < depth; k += SPAN) {
            Span span;
            quantize_span(&span, w + k, depth - k, 1 / scales[column]);
            for (int quad = 0; quad < SPAN / 4; quad++, to += PANEL * 4) {
                uint32_t shifted = four_bytes(span.values + 4 * quad) ^ 0x80808080;
                memcpy(to, &shifted, 4);
            }
        }
    }
    return needs_wide_sums;
}

// While we multiply, each tile of a block fetches its share of the next panel from memory.
INLINE void sum_tile(int rows, int wide, const Span *spans, long span_count, const uint8_t *weights,
                     const uint8_t *ahead, long ahead_lines, Sums sums) {
    EACH_ROW EACH_VECTOR sums[row][v] = (ivec){0};
    for (long span = 0; span < span_count; span++) {
        for (long line = 0; line < ahead_lines; line++, ahead += 64) __builtin_prefetch(ahead, 0, 2);
        if (wide) add_span_widely(rows, spans + span * TILE_ROWS, weights + span * SPAN * PANEL, sums);
        else add_span(rows, spans + span * TILE_ROWS, weights + span * SPAN * PANEL, sums);
    }
}

void multiply_tile(const Rows *rows, long first, const Matrix *matrix, long panel,
                   vec out[TILE_ROWS][TILE_VECTORS]) {
    long span_count = CEIL_DIV(matrix->depth, SPAN), panel_bytes = span_count * SPAN * PANEL;
    const uint8_t *weights = matrix->panels + panel * panel_bytes;
    const Span *spans = rows->spans + first * span_count;

    unsigned tile = first % BLOCK_ROWS / TILE_ROWS, lines = SPAN * PANEL / 64;
    unsigned tiles = CEIL_DIV(MIN(BLOCK_ROWS, rows->count - first + tile * TILE_ROWS), TILE_ROWS);
    unsigned from = lines * tile / tiles, to = lines * (tile + 1) / tiles;
    const uint8_t *ahead = weights + panel_bytes + from * span_count * 64;

    Sums sums __attribute__((aligned(64)));
    int count = MIN(TILE_ROWS, rows->count - first), wide = SUMS_IN_16_BITS && matrix->needs_wide_sums;
    // A constant count of rows lets the compiler keep the tile in registers.
    UNROLL for (int constant = 1; constant <= TILE_ROWS; constant++) {
        if (count != constant) continue;
        if (wide) sum_tile(constant, 1, spans, span_count, weights, ahead, to - from, sums);
        else sum_tile(constant, 0, spans, span_count, weights, ahead, to - from, sums);
    }

    const vec *scales = (const vec *)(matrix->scales + panel * PANEL);
    const vec *bias = (const vec *)(matrix->bias + panel * PANEL);
    for (int row = 0; row < count; row++) {
        int32_t correction = CORRECTS_BY_ROW || wide ? -128 * rows->totals[first + row] : 0;
        float scale = rows->scales[first + row];
        EACH_VECTOR {
            vec sum = __builtin_convertvector(sums[row][v] + correction, vec);
            out[row][v] = sum * (scale * scales[v]) + bias[v];
        }
    }
}
