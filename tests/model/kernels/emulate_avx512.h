// Lets a processor with AVX2 alone run the kernels for AVX-512 with VNNI, one lane at a time.
#include <immintrin.h>

#define __AVX512BW__ 1
#define __AVX512VNNI__ 1

// A vector of `type` whose lane i is `value`, which may read the vectors a, b and c.
#define LANEWISE(name, type, parameters, value)                             \
    static inline type emulated_##name parameters {                         \
        type y;                                                             \
        for (int i = 0; i < sizeof(y) / sizeof(y[0]); i++) y[i] = (value);  \
        return y;                                                           \
    }
// x86 interleaves within each 16 bytes, which hold n lanes, from lane `first` of those on.
#define INTERLEAVED(n, first) (i % 2 ? b : a)[i / n * n + first + i % n / 2]
#define PRODUCT(k) (b[4 * i + k] * c[4 * i + k])

LANEWISE(cvtph_ps, __v16sf, (__v16hu a), _cvtsh_ss(a[i]))
LANEWISE(cvtps_ph, __v16hu, (__v16sf a), _cvtss_sh(a[i], 0))
LANEWISE(cvtepi32_ps, __v16sf, (__v16si a), a[i])
LANEWISE(cvtepi8_epi32, __v16si, (__v16qi a), a[i])
LANEWISE(max_ps, __v16sf, (__v16sf a, __v16sf b), a[i] > b[i] ? a[i] : b[i])
LANEWISE(set1_epi32, __v16si, (int a), a)
LANEWISE(unpack_epi8, __v64qi, (__v64qi a, __v64qi b, int first), INTERLEAVED(16, first))
LANEWISE(unpack_epi16, __v32hi, (__v32hi a, __v32hi b, int first), INTERLEAVED(8, first))
LANEWISE(dpbusd, __v16si, (__v16si a, __v64qu b, __v64qi c),
         a[i] + PRODUCT(0) + PRODUCT(1) + PRODUCT(2) + PRODUCT(3))

static inline float emulated_sum(__v16sf a) {
    float sum = 0;
    for (int i = 0; i < 16; i++) sum += a[i];
    return sum;
}

static inline unsigned emulated_greater(__v16sf a, __v16sf b) {
    unsigned mask = 0;
    for (int i = 0; i < 16; i++) mask |= (a[i] > b[i]) << i;
    return mask;
}

#undef _mm512_cvtps_ph
#undef _mm512_cmp_ps_mask
#define _mm512_cvtph_ps(a) emulated_cvtph_ps((__v16hu)(a))
#define _mm512_cvtps_ph(a, rounding) (__m256i) emulated_cvtps_ph(a)
#define _mm512_cvtepi32_ps(a) emulated_cvtepi32_ps((__v16si)(a))
#define _mm512_cvtepi8_epi32(a) emulated_cvtepi8_epi32((__v16qi)(a))
#define _mm512_max_ps emulated_max_ps
#define _mm512_reduce_add_ps emulated_sum
#define _mm512_cmp_ps_mask(a, b, comparison) emulated_greater(a, b)
#define _mm512_set1_epi32(a) (__m512i) emulated_set1_epi32(a)
#define _mm512_unpacklo_epi8(a, b) (__m512i) emulated_unpack_epi8((__v64qi)(a), (__v64qi)(b), 0)
#define _mm512_unpackhi_epi8(a, b) (__m512i) emulated_unpack_epi8((__v64qi)(a), (__v64qi)(b), 8)
#define _mm512_unpacklo_epi16(a, b) (__m512i) emulated_unpack_epi16((__v32hi)(a), (__v32hi)(b), 0)
#define _mm512_unpackhi_epi16(a, b) (__m512i) emulated_unpack_epi16((__v32hi)(a), (__v32hi)(b), 4)
#define _mm512_dpbusd_epi32(a, b, c) (__m512i) emulated_dpbusd((__v16si)(a), (__v64qu)(b), (__v64qi)(c))
