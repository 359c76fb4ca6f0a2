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
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#elif defined(__aarch64__)
#include <arm_neon.h>
#define LANES 4
#else
#define LANES 4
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
INLINE vec vec_max(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE float sum_of(vec x) { return _mm512_reduce_add_ps(x); }
INLINE int any_above(vec x, float limit) { return _mm512_cmp_ps_mask(x, splat(limit), _CMP_GT_OQ); }
#elif defined(__AVX2__)
INLINE vec widen(const half *h) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)h)); }
INLINE vec vec_max(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE float sum_of(vec x) {
    __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
INLINE int any_above(vec x, float limit) { return _mm256_movemask_ps((vec)(x > limit)); }
#elif defined(__aarch64__)
INLINE vec widen(const half *h) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(h))); }
INLINE vec vec_max(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE float sum_of(vec x) { return vaddvq_f32(x); }
INLINE int any_above(vec x, float limit) { return vmaxvq_f32(x) > limit; }
#else
INLINE vec widen(const half *h) {  // move the bits into place, then mend the exponent's bias
    ivec bits = {h[0], h[1], h[2], h[3]};
    vec magnitude = (vec)((bits & 0x7fff) << 13) * 0x1p112f;
    return choose(bits > 0x7fff, -magnitude, magnitude);
}
INLINE vec vec_max(vec a, vec b) { return choose(a > b, a, b); }
INLINE float sum_of(vec x) { return (x[0] + x[1]) + (x[2] + x[3]); }
INLINE int any_above(vec x, float limit) {
    return x[0] > limit || x[1] > limit || x[2] > limit || x[3] > limit;
}
#endif

INLINE vec load_half(const half *from, long count) {
    if (count >= LANES) return widen(from);
    half padded[LANES] = {0};
    if (count > 0) memcpy(padded, from, count * sizeof(half));
    return widen(padded);
}

INLINE float max_of(vec x) {
    float largest = x[0];
    for (int lane = 1; lane < LANES; lane++) largest = MAX(largest, x[lane]);
    return largest;
}

// Adding this to a small float rounds it to an integer, which lands in the low bits.
#define ROUNDER 0x1.8p23f

// e^x for x <= 0, as 2^n * e^r with a small r. It stops at e^-60, well clear of slow subnormals.
INLINE vec exp_negative(vec x) {
    x = vec_max(splat(-60), x);
    vec shifted = x * 1.44269504f + ROUNDER;
    vec r = x - (shifted - ROUNDER) * 0.693147181f;
    vec taylor = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f)))));
    return taylor * (vec)((((ivec)shifted & 0x1ff) + 127 & 0xff) << 23);
}
