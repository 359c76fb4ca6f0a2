#include "simd.h"

// LayerNorm, or with no bias RMSNorm. x and out are [count][width].
int norm(const float *x, long count, long width, const float *gain, const float *bias,
         float epsilon, float *out, long threads) {
#pragma omp parallel for num_threads(threads) if (count > 16)
    for (long row = 0; row < count; row++) {
        const float *from = x + row * width;
        vec sum = {0}, squares = {0};
        if (bias)
            for (long k = 0; k < width; k += LANES) sum += load(from + k, width - k);
        float mean = sum_of(sum) / width;

        for (long k = 0; k < width; k += LANES) {
            vec centred = load(from + k, width - k) - mean;
            for (long lane = width - k; lane < LANES; lane++) centred[lane] = 0;
            squares += centred * centred;
        }
        float scale = 1 / sqrtf(sum_of(squares) / width + epsilon);

        for (long k = 0; k < width; k += LANES) {
            vec y = (load(from + k, width - k) - mean) * scale * load(gain + k, width - k);
            store(out + row * width + k, bias ? y + load(bias + k, width - k) : y, width - k);
        }
    }
    return 0;
}
