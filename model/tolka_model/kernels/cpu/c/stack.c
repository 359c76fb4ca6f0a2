// A whole encoder or decoder in one call. The weights push the interpreter out of the processor's
// caches, so with few rows each return to Python would cost a quarter as much as a layer.
#include "layer.h"

typedef struct {
    const half *tokens;      // [token_count][width]
    const float *positions;  // [position_count][width], or none
    long token_count, position_count, embed_first;
    float scale;
    Norm norm;
} Embedding;

typedef struct {
    Embedding embedding;
    const Layer *layers;
    long layer_count, width;
    Norm final_norm;
    float output_scale;
    PositionBias position_bias;
} Stack;

static int can_embed(const Embedding *module, long token, long position) {
    return 0 <= token && token < module->token_count &&
           (!module->positions || position < module->position_count);
}

static void embed(const Embedding *module, const int32_t *tokens, const Batch *batch, long width,
                  float *x) {
#pragma omp for
    for (long row = 0; row < batch->count; row++) {
        float scale = module->embed_first || batch->view.position[row] ? module->scale : 0;
        for (long k = 0; k < width; k += LANES) {
            vec y = load_half(module->tokens + tokens[row] * width + k, width - k) * scale;
            if (module->positions)
                y += load(module->positions + batch->view.position[row] * width + k, width - k);
            store(x + row * width + k, y, width - k);
        }
    }
    normalize(&module->norm, x, batch->count, width);
}

// Writes the states to x, [count][width]. Returns 1 if a token or a position is out of range.
int run_stack(const Stack *stack, const int32_t *tokens, const Batch *batch, float *x, char *scratch,
              long threads) {
    for (long row = 0; row < batch->count; row++)
        if (!can_embed(&stack->embedding, tokens[row], batch->view.position[row])) return 1;
#pragma omp parallel num_threads(threads)
    {
        embed(&stack->embedding, tokens, batch, stack->width, x);
        for (long i = 0; i < stack->layer_count; i++)
            run_layer(stack->layers + i, i, x, batch, stack->position_bias, scratch);
        normalize(&stack->final_norm, x, batch->count, stack->width);
#pragma omp for nowait
        for (long i = 0; i < batch->count * stack->width; i++) x[i] *= stack->output_scale;
    }
    return 0;
}

void remember_source(const Stack *stack, const float *states, long count, half *const *caches,
                     const int64_t *slots, char *scratch, long threads) {
    Rows rows = make_rows(scratch, count);
#pragma omp parallel num_threads(threads)
    {
        quantize(&rows, NULL, states, stack->width);
        for (long i = 0; i < stack->layer_count; i++)
            linear(&rows, &stack->layers[i].cross_attention.key_value,
                   (Sink){TO_MEMORY, .memory = caches[i], .slots = slots});
    }
}
