// An encoder or decoder layer, as in transformer/model.py.
#pragma once
#include "steps.h"

typedef struct {
    Norm norm;
    Matrix expand, gate, contract;  // those that the model lacks have no columns
    SparseMatrix sparse_contract;
    long activation;
} FeedForward;

typedef struct {
    Norm norm;
    Matrix candidate, forget;
} RecurrentUnit;

typedef struct {
    Attention self_attention, cross_attention;
    RecurrentUnit recurrent_unit;  // if it has columns, it takes self-attention's place
    FeedForward feed_forward;
    long width, norm_first;
} Layer;

typedef struct {
    long count;
    View view;
    // The decoder's only.
    View source_view;
    half *const *caches;  // [layers]
    const int64_t *new_slots;
    float *source_queries;  // if set, cross-attention's queries are left here, layer after layer
} Batch;

// Every thread of a team calls it. x is [count][width], and is changed in place.
void run_layer(const Layer *layer, long index, float *x, const Batch *batch, PositionBias bias,
               char *scratch_memory);
