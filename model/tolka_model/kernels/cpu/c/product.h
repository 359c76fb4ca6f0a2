// Rows of floats times an int8 matrix, with one scale for each row and one for each column.
#pragma once
#include "tile.h"

typedef struct {
    const uint8_t *panels;  // aligned to 64 bytes
    const float *scales;    // [columns], padded to whole panels
    const float *bias;      // likewise
    long columns, depth;
    long needs_wide_sums;  // its integers came with the model, and may overflow a sum in 16 bits
} Matrix;

typedef struct {
    Span *spans;  // [rows / TILE_ROWS][depth / SPAN][TILE_ROWS]
    float *scales;
    int32_t *totals;  // the sum of each row's integers
    long count;
} Rows;

// Rows that meet each panel while it is in the cache.
#define BLOCK_ROWS (132 / TILE_ROWS * TILE_ROWS)

long rows_bytes(long count, long depth);
Rows make_rows(void *memory, long count);
void quantize_row(Rows *rows, long row, const float *x, long depth);

// Up to TILE_ROWS rows from `first` on, times one panel, scaled and with the bias added.
void multiply_tile(const Rows *rows, long first, const Matrix *matrix, long panel,
                   vec out[TILE_ROWS][TILE_VECTORS]);
