// LayerNorm and RMSNorm, alone or on the way into a product.
#include "steps.h"

INLINE void normalize_row(const Norm *norm, const float *x, long width, float *out) {
    vec sum = {0}, squares = {0};
    if (norm->bias)
        for (long k = 0; k < width; k += LANES) sum += load(x + k, width - k);
    float mean = sum_of(sum) / width;

    for (long k = 0; k < width; k += LANES) {
        vec centred = load(x + k, width - k) - mean;
        if (width - k < LANES) centred = load((float *)&centred, width - k);
        squares += centred * centred;
    }
    float scale = 1 / sqrtf(sum_of(squares) / width + norm->epsilon);

    for (long k = 0; k < width; k += LANES) {
        vec y = (load(x + k, width - k) - mean) * scale * load(norm->gain + k, width - k);
        store(out + k, norm->bias ? y + load(norm->bias + k, width - k) : y, width - k);
    }
}

void normalize(const Norm *norm, float *x, long count, long width) {
    if (!norm->gain) return;
#pragma omp for
    for (long row = 0; row < count; row++) normalize_row(norm, x + row * width, width, x + row * width);
}

void quantize(Rows *rows, const Norm *norm, const float *x, long width) {
    float normed[width] __attribute__((aligned(64)));
#pragma omp for
    for (long row = 0; row < rows->count; row++) {
        if (norm) normalize_row(norm, x + row * width, width, normed);
        quantize_row(rows, row, norm ? normed : x + row * width, width);
    }
}
