// Float vectors as wide as the processor's.
//
// Every sum in these kernels runs in an order that depends on one row alone. That is why a
// sentence gets the same answer in any batch and on any number of threads.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512BW__)
#include <immintrin.h>
#define LANES 16
#define LANE_NUMBERS (ivec){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#define LANE_NUMBERS (ivec){0, 1, 2, 3, 4, 5, 6, 7}
#else
#define LANES 4
#define LANE_NUMBERS (ivec){0, 1, 2, 3}
#endif
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint16_t half;

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec choose(ivec mask, vec a, vec b) { return (vec)((mask & (ivec)a) | (~mask & (ivec)b)); }
INLINE vec vec_abs(vec x) { return (vec)((ivec)x & 0x7fffffff); }

INLINE int32_t four_bytes(const void *from) {
    int32_t quad;
    memcpy(&quad, from, 4);
    return quad;
}

// Up to LANES of the `count` values that are left; zeros fill the rest.
INLINE vec load(const float *from, long count) {
    if (count >= LANES) return *(const vec *)from;
    vec x = {0};
    if (count > 0) memcpy(&x, from, count * sizeof(float));
    return x;
}

INLINE void store(float *to, vec x, long count) {
    if (count >= LANES) *(vec *)to = x;
    else if (count > 0) memcpy(to, &x, count * sizeof(float));
}

#if defined(__AVX512BW__)
INLINE vec widen(const half *h) { return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)h)); }
INLINE void narrow(half *h, vec x) { _mm256_storeu_si256((void *)h, _mm512_cvtps_ph(x, 0)); }
INLINE vec load_bytes(const int8_t *b) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)b)));
}
INLINE vec vec_max(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE float sum_of(vec x) { return _mm512_reduce_add_ps(x); }
INLINE unsigned lanes_above(vec x, float limit) {  // a bit for each lane
    return _mm512_cmp_ps_mask(x, splat(limit), _CMP_GT_OQ);
}
#elif defined(__AVX2__)
INLINE vec widen(const half *h) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)h)); }
INLINE void narrow(half *h, vec x) { _mm_storeu_si128((void *)h, _mm256_cvtps_ph(x, 0)); }
INLINE vec load_bytes(const int8_t *b) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)b)));
}
INLINE vec vec_max(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE float sum_of(vec x) {
    __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
INLINE unsigned lanes_above(vec x, float limit) { return _mm256_movemask_ps((vec)(x > limit)); }
#elif defined(__aarch64__)
INLINE vec widen(const half *h) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(h))); }
INLINE void narrow(half *h, vec x) { vst1_u16(h, vreinterpret_u16_f16(vcvt_f16_f32(x))); }
INLINE vec load_bytes(const int8_t *b) {
    int8x8_t bytes = vreinterpret_s8_s32(vdup_n_s32(four_bytes(b)));
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes))));
}
INLINE vec vec_max(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE float sum_of(vec x) { return vaddvq_f32(x); }
INLINE unsigned lanes_above(vec x, float limit) { return vaddvq_s32((x > limit) & (ivec){1, 2, 4, 8}); }
#else
INLINE vec widen(const half *h) {  // move the bits into place, then mend the exponent's bias
    ivec bits = {h[0], h[1], h[2], h[3]};
    vec magnitude = (vec)((bits & 0x7fff) << 13) * 0x1p112f;
    return choose(bits > 0x7fff, -magnitude, magnitude);
}
INLINE void narrow(half *h, vec x) {
    ivec magnitude = ((ivec)(vec_abs(x) * 0x1p-112f) + 0x1000) >> 13;
    ivec bits = (magnitude & 0x7fff) | ((x < 0) & 0x8000);
    for (int lane = 0; lane < LANES; lane++) h[lane] = bits[lane];
}
INLINE vec load_bytes(const int8_t *b) { return (vec){b[0], b[1], b[2], b[3]}; }
INLINE vec vec_max(vec a, vec b) { return choose(a > b, a, b); }
INLINE float sum_of(vec x) { return (x[0] + x[1]) + (x[2] + x[3]); }
INLINE unsigned lanes_above(vec x, float limit) {
    return (x[0] > limit) | (x[1] > limit) << 1 | (x[2] > limit) << 2 | (x[3] > limit) << 3;
}
#endif

INLINE vec load_half(const half *from, long count) {
    if (count >= LANES) return widen(from);
    half padded[LANES] = {0};
    if (count > 0) memcpy(padded, from, count * sizeof(half));
    return widen(padded);
}

INLINE void store_half(half *to, vec x, long count) {
    x = vec_max(splat(-65504), -vec_max(splat(-65504), -x));  // the range of float16
    half padded[LANES];
    narrow(count >= LANES ? to : padded, x);
    if (count > 0 && count < LANES) memcpy(to, padded, count * sizeof(half));
}

#define EACH_BIT(bit, mask) \
    for (uint64_t rest = mask, bit; rest && (bit = __builtin_ctzll(rest), 1); rest &= rest - 1)

// Lists the places of the bits that are set, from `first` on, and returns their count. It writes
// `at_once` at a time, wanted or not, since a loop's end would often be mispredicted.
INLINE long list_bits(int32_t *places, uint64_t mask, int32_t first, int at_once) {
    long count = __builtin_popcountll(mask);
    do UNROLL for (int i = 0; i < at_once; i++, mask &= mask - 1)
        *places++ = first + __builtin_ctzll(mask | 1ull << 63);
    while (mask);
    return count;
}

// Lane i gets lane from[i] of a and b, laid end to end.
INLINE vec shuffle(vec a, vec b, ivec from) {
#if defined(__clang__)
    vec y;
    UNROLL for (int i = 0; i < LANES; i++) y[i] = (from[i] < LANES ? a : b)[from[i] % LANES];
    return y;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

INLINE vec swapped(vec x, int distance) { return shuffle(x, x, LANE_NUMBERS ^ distance); }

INLINE float max_of(vec x) {
    UNROLL for (int distance = 1; distance < LANES; distance *= 2) x = vec_max(x, swapped(x, distance));
    return x[0];
}

// Lane i gets the sum of x[i]. Each round halves the vectors, so it costs a third of LANES sums.
INLINE vec sums_of(vec x[LANES]) {
    UNROLL for (int distance = LANES / 2; distance > 0; distance /= 2) {
        ivec own = LANE_NUMBERS + (((LANE_NUMBERS & distance) != 0) & LANES);
        UNROLL for (int i = 0; i < distance; i++)
            x[i] = shuffle(x[i], x[i + distance], own) + shuffle(x[i], x[i + distance], own ^ distance);
    }
    return x[0];
}

// Asks for memory that will be needed soon, into the second-level cache.
INLINE void prefetch(const void *from, long bytes) {
    for (long at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)from + at, 0, 2);
}

// Adding this to a small float rounds it to an integer, which lands in the low bits.
#define ROUNDER 0x1.8p23f

// e^x for x <= 0, as 2^n * e^r with a small r. It stops at e^-60, well clear of slow subnormals.
INLINE vec exp_negative(vec x) {
    x = vec_max(splat(-60), x);
    vec shifted = x * 1.44269504f + ROUNDER;
    vec r = x - (shifted - ROUNDER) * 0.693147181f;
    vec taylor = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f)))));
    return taylor * (vec)((((ivec)shifted + 127) & 0xff) << 23);
}

INLINE vec sigmoid(vec x) {
    vec small = exp_negative(-vec_abs(x));
    return choose(x > 0, splat(1), small) / (1 + small);
}
