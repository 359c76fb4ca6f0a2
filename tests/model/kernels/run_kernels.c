// Runs a seeded decoder layer and the output layer, and prints the results, one number a line.
// It needs no Python, so it can be compiled for another processor and run in an emulator.
#include <stdio.h>

#include "best_tokens.h"
#include "layer.h"

enum { WIDTH = 72, HEADS = 2, HEAD_WIDTH = 36, HIDDEN = 200, VOCABULARY = 500, ROWS = 9 };

long pack_weights(const float *, long, long, uint8_t *, float *);

static float *noise(long count, float size) {
    static uint32_t state = 1;
    float *values = calloc(count + PANEL, sizeof(float));
    for (long i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = ((int32_t)state >> 8) * 0x1p-23f * size;
    }
    return values;
}

static Matrix matrix(const float *weights, long columns, long depth) {
    uint8_t *panels = aligned_alloc(64, 1 << 20);
    float *scales = calloc(columns + PANEL, sizeof(float)), *bias = noise(columns, 0.1f);
    for (long i = 0; i < PANEL; i++) bias[columns + i] = -INFINITY;
    pack_weights(weights, columns, depth, panels, scales);
    return (Matrix){panels, scales, bias, columns, depth};
}

static Matrix projection(long columns) { return matrix(noise(columns * WIDTH, 0.2f), columns, WIDTH); }

static Norm norm(void) {
    float *gain = noise(WIDTH, 2);
    return (Norm){gain, noise(WIDTH, 0.1f), 1e-5f};
}

static void fill(Attention *module) {
    *module = (Attention){norm(), .heads = HEADS, .head_width = HEAD_WIDTH, .scale = 0.2f};
    module->query = projection(WIDTH);
    module->key_value = projection(2 * WIDTH);
    module->output = projection(WIDTH);
}

int main(void) {
    Layer layer = {.width = WIDTH, .feed_forward = {norm(), .activation = RELU}};
    fill(&layer.self_attention);
    fill(&layer.cross_attention);
    layer.feed_forward.expand = projection(HIDDEN);
    static int8_t sparse[HIDDEN * 256] __attribute__((aligned(64)));
    for (long i = 0; i < HIDDEN * 256; i++) sparse[i] = i * i % 251 - 125;
    float *row_scales = noise(HIDDEN, 0.002f), *scales = noise(WIDTH, 1);
    for (long i = 0; i < HIDDEN; i++) row_scales[i] = fabsf(row_scales[i]);
    layer.feed_forward.sparse_contract =
        (SparseMatrix){sparse, row_scales, scales, noise(WIDTH, 0.1f), WIDTH, HIDDEN};

    int32_t slots[ROWS], group[ROWS] = {0}, visible[ROWS];
    for (int i = 0; i < ROWS; i++) slots[i] = i, visible[i] = i + 1;
    View view = {slots, group, visible, slots, ROWS};
    static half cache[ROWS * 2 * WIDTH], table[VOCABULARY * WIDTH];
    half *caches[] = {cache};
    Batch batch = {ROWS, view, view, caches};
    PositionBias bias = {noise(HEADS * 7, 1), 3};
    float *x = noise(ROWS * WIDTH, 1), *weights = noise(VOCABULARY * WIDTH, 0.2f);
    run_layer(&layer, 0, x, &batch, bias, aligned_alloc(64, 1 << 20));

    for (long i = 0; i < VOCABULARY * WIDTH; i += LANES)
        store_half(table + i, load(weights + i, LANES), LANES);
    Matrix rough = matrix(weights, VOCABULARY, WIDTH);
    rough.columns = CEIL_DIV(VOCABULARY, PANEL) * PANEL;
    Output output = {rough, table, rough.bias, WIDTH, 32, 1};
    float scores[ROWS * 16];
    int64_t tokens[ROWS * 16];
    best_tokens(&output, x, ROWS, NULL, 0, 16, scores, tokens, aligned_alloc(64, 1 << 20), 1);
    for (long i = 0; i < ROWS * WIDTH; i++) printf("%f\n", x[i]);
    for (long i = 0; i < ROWS * 16; i++) printf("%f\n", scores[i]);
}
