// The output layer, softmax and top-k, in two passes.
//
// First every token gets a rough logit in int8. Then the likeliest, the candidates, are scored
// again with unrounded states and 16-bit weights. The others count only in softmax's normaliser.
#pragma once
#include "steps.h"

typedef struct {
    Matrix rough;         // its columns fill whole panels
    const half *weights;  // [tokens][width]
    const float *bias;
    long width, candidates;
    float weights_scale;  // not 1 where `weights` are the model's own integers
    // With a screen (screen.py), `rough` reads the states' projection to fewer dimensions, and its
    // logits lack the states' dot product with `mean_weights`.
    Matrix projection;
    const float *mean_weights;
} Output;

long output_scratch_bytes(const Output *output, long count);

// `banned` is [count][max_banned], padded with -1. Both results are [count][wanted].
void best_tokens(const Output *output, const float *x, long count, const int32_t *banned,
                 long max_banned, long wanted, float *log_probabilities, int64_t *tokens,
                 char *scratch, long threads);
