// The steps of a layer. Every thread of a team calls each step, and they share its loop.
// The structures are mirrored in library.py.
#pragma once
#include "product.h"

enum { IDENTITY, RELU, GELU, GELU_TANH, SILU };

typedef struct {
    const float *gain;  // none where the model has no norm
    const float *bias;  // LayerNorm has one, and RMSNorm none
    float epsilon;
} Norm;

typedef struct {
    const int32_t *slots, *group, *visible, *position;
    long slots_stride;
} View;

typedef struct {
    const float *table;  // [heads][2 * reach + 1], or none
    long reach;
} PositionBias;

typedef struct {
    Norm norm;
    Matrix query, key_value, output;
    long heads, head_width;
    float scale;
} Attention;

typedef struct {
    const int8_t *rows;          // [depth][columns], with columns padded to a multiple of 256
    const float *row_scales;     // [depth], positive
    const float *scales, *bias;  // [columns]
    long columns, depth;
} SparseMatrix;

// Where a product's result goes.
typedef struct {
    enum { SET, ADD, MULTIPLY, TO_MEMORY } mode;
    float *out;
    long activation;  // with SET
    half *memory;     // with TO_MEMORY; a row goes to its slot, or with no slots to its own number
    const int64_t *slots;
} Sink;

void normalize(const Norm *norm, float *x, long count, long width);
void quantize(Rows *rows, const Norm *norm_or_null, const float *x, long width);
void linear(const Rows *rows, const Matrix *matrix, Sink sink);
void add_sparse_product(const float *x, long count, const SparseMatrix *matrix, float *out);
void add_cell(const float *candidate, const float *forget, long count, long width, half *cache,
              const View *view, const int64_t *new_slots, float *out);
void attention(const Attention *module, const float *queries, long count, const half *memory,
               const View *view, PositionBias bias, float *out);
