#include "layer.h"

typedef struct {
    Rows rows;
    float *queries, *attended, *hidden;
    half *memory;  // keys and values; the decoder puts its cache here
} Scratch;

// Returns the bytes that it takes. The feed-forward's part lies over attention's.
static long lay_out(Scratch *scratch, char *base, const Layer *layer, long count) {
    long attention_width = MAX(layer->self_attention.query.columns, layer->cross_attention.query.columns);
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
    if (!layer->norm_first) normalize(norm, x, count, layer->width);
}

static void self_attend(const Layer *layer, float *x, const Batch *batch, PositionBias bias,
                        Scratch *scratch) {
    const Attention *module = &layer->self_attention;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->query, (Sink){SET, scratch->queries});
    linear(&scratch->rows, &module->key_value,
           (Sink){TO_MEMORY, .memory = scratch->memory, .slots = batch->new_slots});
    attention(module, scratch->queries, batch->count, scratch->memory, &batch->view, bias,
              scratch->attended);
    quantize(&scratch->rows, NULL, scratch->attended, module->output.depth);
    linear(&scratch->rows, &module->output, (Sink){ADD, x});
    norm_after(layer, &module->norm, x, batch->count);
}

// Attention is as wide as x in such a layer, so its scratch memory fits.
static void recur(const Layer *layer, float *x, const Batch *batch, Scratch *scratch) {
    const RecurrentUnit *module = &layer->recurrent_unit;
    float *candidate = scratch->queries, *forget = scratch->attended;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->candidate, (Sink){SET, candidate});
    linear(&scratch->rows, &module->forget, (Sink){SET, forget});
    add_cell(candidate, forget, batch->count, layer->width, scratch->memory, &batch->view,
             batch->new_slots, x);
    norm_after(layer, &module->norm, x, batch->count);
}

static void cross_attend(const Layer *layer, float *x, const Batch *batch, Scratch *scratch) {
    const Attention *module = &layer->cross_attention;
    read_input(layer, &module->norm, x, scratch);
    linear(&scratch->rows, &module->query, (Sink){SET, scratch->queries});
    attention(module, scratch->queries, batch->count, scratch->memory, &batch->source_view,
              (PositionBias){0}, scratch->attended);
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

void run_layer(const Layer *layer, long index, float *x, const Batch *batch, PositionBias bias,
               char *scratch_memory) {
    Scratch scratch;
    lay_out(&scratch, scratch_memory, layer, batch->count);
    if (batch->caches) scratch.memory = batch->caches[index];
    if (layer->recurrent_unit.candidate.columns) recur(layer, x, batch, &scratch);
    else self_attend(layer, x, batch, bias, &scratch);
    if (batch->source_queries)
        scratch.queries = batch->source_queries + index * batch->count * layer->cross_attention.query.columns;
    if (batch->caches) cross_attend(layer, x, batch, &scratch);
    feed_forward(layer, x, batch->count, &scratch);
}
