// Lets a processor with AVX2 alone run the VNNI product: the one instruction, done by hand.
#include <immintrin.h>

static inline __m256i emulated_dpbusd(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
    __v8si result = (__v8si)sums;
    for (int i = 0; i < 32; i++)
        result[i / 4] += ((__v32qu)unsigned_bytes)[i] * ((__v32qs)signed_bytes)[i];
    return (__m256i)result;
}
#define DOT_QUADS emulated_dpbusd
