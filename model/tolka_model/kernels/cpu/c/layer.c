// A whole encoder or decoder layer in one call, as in transformer/model.py.
// With few rows, a call from Python for each step would cost as much as the steps.
#include "steps.h"

typedef struct {
    Norm norm;
    Matrix expand, gate, contract;  // those that the model lacks have no columns
    SparseMatrix sparse_contract;
    long activation;
} FeedForward;

typedef struct {
    Attention self_attention, cross_attention;
    FeedForward feed_forward;
    long width, norm_first;
} Layer;

typedef struct {
    long count;
    View view;
    const float *bias;
    long reach;
    // The decoder's only.
    View source_view;
    half *cache;
    const int64_t *new_slots;
    float *source_queries;  // if set, cross-attention's queries are left here
} Batch;

typedef struct {
    Rows rows;
    float *queries, *attended, *hidden;
    half *memory;
} Scratch;

// Returns the bytes that it takes. The feed-forward's part lies over attention's.
static long lay_out(Scratch *scratch, char *base, const Layer *layer, long count) {
    long attention_width = layer->self_attention.query.columns;
    long hidden_width = layer->feed_forward.expand.columns;
    long depth = MAX(layer->width, MAX(attention_width, hidden_width));
    long quantized = CEIL_DIV(rows_bytes(count, depth), 64) * 64;
    if (scratch) {
        float *floats = (float *)(base + quantized);
        scratch->rows = make_rows(base, count);
        scratch->hidden = scratch->queries = floats;
        scratch->attended = floats + count * attention_width;
        scratch->memory = (half *)(floats + 2 * count * attention_width);
    }
    return quantized + count * MAX(3 * attention_width, hidden_width) * sizeof(float);
}

long scratch_bytes(const Layer *layer, long count) { return lay_out(NULL, NULL, layer, count); }

// A sublayer opens with this, adds its result to x, and closes with `norm_after`.
static void read_input(const Layer *layer, const Norm *norm, const float *x, Scratch *scratch) {
    quantize(&scratch->rows, layer->norm_first ? norm : NULL, x, layer->width);
}

static void norm_after(const Layer *layer, const Norm *norm, float *x, long count) {
    if (!layer->norm_first) normalize(norm, x, count, layer->width, x);
}

static void self_attend(const Layer *layer, float *x, const Batch *batch, Scratch *scratch) {
    const Attention *module = &layer->self_attention;
    half *memory = batch->cache ? batch->cache : scratch->memory;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->query, (Sink){SET, scratch->queries});
    linear(&scratch->rows, &module->key_value,
           (Sink){TO_MEMORY, .memory = memory, .slots = batch->new_slots});
    attention(module, scratch->queries, batch->count, memory, &batch->view, batch->bias,
              batch->reach, scratch->attended);
    quantize(&scratch->rows, NULL, scratch->attended, module->output.depth);
    linear(&scratch->rows, &module->output, (Sink){ADD, x});
    norm_after(layer, &module->norm, x, batch->count);
}

static void cross_attend(const Layer *layer, float *x, const Batch *batch, Scratch *scratch) {
    const Attention *module = &layer->cross_attention;
    float *queries = batch->source_queries ? batch->source_queries : scratch->queries;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->query, (Sink){SET, queries});
    attention(module, queries, batch->count, batch->cache, &batch->source_view, NULL, 0,
              scratch->attended);
    quantize(&scratch->rows, NULL, scratch->attended, module->output.depth);
    linear(&scratch->rows, &module->output, (Sink){ADD, x});
    norm_after(layer, &module->norm, x, batch->count);
}

static void feed_forward(const Layer *layer, float *x, long count, Scratch *scratch) {
    const FeedForward *module = &layer->feed_forward;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->expand, (Sink){SET, scratch->hidden, module->activation});
    if (module->gate.columns)
        linear(&scratch->rows, &module->gate, (Sink){MULTIPLY, scratch->hidden});
    if (module->sparse_contract.columns) {
        add_sparse_product(scratch->hidden, count, &module->sparse_contract, x);
    } else {
        quantize(&scratch->rows, NULL, scratch->hidden, module->contract.depth);
        linear(&scratch->rows, &module->contract, (Sink){ADD, x});
    }
    norm_after(layer, &module->norm, x, count);
}

// x is [count][width], and is changed in place.
void run_layer(const Layer *layer, float *x, const Batch *batch, char *memory, long threads) {
    Scratch scratch;
    lay_out(&scratch, memory, layer, batch->count);
#pragma omp parallel num_threads(threads)
    {
        self_attend(layer, x, batch, &scratch);
        if (batch->cache) cross_attend(layer, x, batch, &scratch);
        feed_forward(layer, x, batch->count, &scratch);
    }
}

void remember_source(const Layer *layer, const float *states, long count, half *cache,
                     const int64_t *slots, char *memory, long threads) {
    Rows rows = make_rows(memory, count);
    Sink sink = {TO_MEMORY, .memory = cache, .slots = slots};
#pragma omp parallel num_threads(threads)
    {
        quantize(&rows, NULL, states, layer->width);
        linear(&rows, &layer->cross_attention.key_value, sink);
    }
}
