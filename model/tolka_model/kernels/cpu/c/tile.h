// The innermost int8 product: up to TILE_ROWS rows of activations times PANEL columns of weights.
// Every version gives the same, exact integers.
#pragma once
#include "simd.h"

#define SPAN 32  // values of the inner dimension that are summed in 16 bits

// A weight w is stored as the unsigned byte w + 128, since x86 multiplies unsigned by signed.
// A panel is [depth / 4][PANEL][4].
typedef struct {
    int8_t values[SPAN];
    int16_t correction[2];  // -128 * the sum of the even pairs of values, and of the odd pairs
} Span;

#if defined(__AVX512BW__)
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define X86(name) _mm512_##name
typedef __m512i bytes;
#elif defined(__AVX2__)
#define TILE_ROWS 5
#define TILE_VECTORS 2
#define X86(name) _mm256_##name
typedef __m256i bytes;
#else
#define TILE_ROWS 4
#define TILE_VECTORS 4
#endif
#define PANEL (TILE_VECTORS * LANES)

typedef ivec Sums[TILE_ROWS][TILE_VECTORS];
#define EACH_ROW UNROLL for (int row = 0; row < rows; row++)
#define EACH_VECTOR UNROLL for (int v = 0; v < TILE_VECTORS; v++)

#if defined(__AVX512BW__) && defined(__AVX512VNNI__)
#define DOT_QUADS _mm512_dpbusd_epi32
#elif !defined(__AVX512BW__) && defined(__AVXVNNI__)
#define DOT_QUADS _mm256_dpbusd_avx_epi32
#endif

#if defined(DOT_QUADS)

// VNNI adds four products straight into 32 bits, so the + 128 is taken back once for each row.
#define CORRECTS_BY_ROW 1
INLINE void add_span(int rows, const Span *spans, const uint8_t *weights, Sums sums) {
    for (int quad = 0; quad < SPAN / 4; quad++) {
        const bytes *w = (const bytes *)weights + quad * TILE_VECTORS;
        EACH_ROW {
            bytes a = X86(set1_epi32)(four_bytes(spans[row].values + 4 * quad));
            EACH_VECTOR sums[row][v] = (ivec)DOT_QUADS((bytes)sums[row][v], w[v], a);
        }
    }
}

#elif defined(X86)

// Without VNNI, products come as 16-bit sums of pairs, and widening each one would be a third of
// the work. So we add a whole span in 16 bits and widen once. The additions may wrap around, but
// the result is exact if the true sum fits, and `quantize_row` sees to that.
INLINE void add_span(int rows, const Span *spans, const uint8_t *weights, Sums sums) {
    bytes narrow[TILE_ROWS][TILE_VECTORS];
    EACH_ROW EACH_VECTOR narrow[row][v] = X86(set1_epi32)(four_bytes(spans[row].correction));
    UNROLL for (int quad = 0; quad < SPAN / 4; quad++) {
        const bytes *w = (const bytes *)weights + quad * TILE_VECTORS;
        EACH_ROW {
            bytes a = X86(set1_epi32)(four_bytes(spans[row].values + 4 * quad));
            EACH_VECTOR {
                narrow[row][v] = X86(add_epi16)(narrow[row][v], X86(maddubs_epi16)(w[v], a));
                __asm__("" : "+v"(narrow[row][v]));  // or the compiler reorders, and spills
            }
        }
    }
    EACH_ROW EACH_VECTOR sums[row][v] += (ivec)X86(madd_epi16)(narrow[row][v], X86(set1_epi16)(1));
    __asm__("" ::: "memory");  // the wide sums stay in memory, to leave the registers free
}

// For weights that allow no such promise. The + 128 is taken back once for each row.
#define SUMS_IN_16_BITS 1
INLINE void add_span_widely(int rows, const Span *spans, const uint8_t *weights, Sums sums) {
    for (int quad = 0; quad < SPAN / 4; quad++) {
        const bytes *w = (const bytes *)weights + quad * TILE_VECTORS;
        EACH_ROW {
            bytes a = X86(set1_epi32)(four_bytes(spans[row].values + 4 * quad));
            EACH_VECTOR sums[row][v] += (ivec)X86(madd_epi16)(X86(maddubs_epi16)(w[v], a), X86(set1_epi16)(1));
        }
    }
}

#elif defined(__aarch64__)

INLINE int32x4_t dot_quads(int32x4_t sums, int8x16_t w, int8x16_t a) {
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sums, w, a);
#else
    int16x8_t low = vmull_s8(vget_low_s8(w), vget_low_s8(a)), high = vmull_high_s8(w, a);
    return vpadalq_s16(sums, vpaddq_s16(low, high));
#endif
}

INLINE void add_span(int rows, const Span *spans, const uint8_t *weights, Sums sums) {
    for (int quad = 0; quad < SPAN / 4; quad++) EACH_VECTOR {
        uint8x16_t stored = vld1q_u8(weights + 16 * (quad * TILE_VECTORS + v));
        int8x16_t w = vreinterpretq_s8_u8(stored ^ 0x80);
        EACH_ROW {
            int32x4_t a = vdupq_n_s32(four_bytes(spans[row].values + 4 * quad));
            sums[row][v] = dot_quads(sums[row][v], w, vreinterpretq_s8_s32(a));
        }
    }
}

#else

INLINE void add_span(int rows, const Span *spans, const uint8_t *weights, Sums sums) {
    for (int column = 0; column < PANEL; column++) {
        int16_t w[SPAN];
        for (int k = 0; k < SPAN; k++) w[k] = weights[(k / 4 * PANEL + column) * 4 + k % 4] - 128;
        EACH_ROW {
            int32_t sum = 0;
            for (int k = 0; k < SPAN; k++) sum += w[k] * spans[row].values[k];
            sums[row][column / LANES][column % LANES] += sum;
        }
    }
}

#endif

#ifndef CORRECTS_BY_ROW
#define CORRECTS_BY_ROW 0
#endif
#ifndef SUMS_IN_16_BITS
#define SUMS_IN_16_BITS 0
#define add_span_widely add_span
#endif
